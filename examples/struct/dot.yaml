op: dot
source: dot.cu
shape:
  n: {up_to: [2**16, 2**24]}
params:
  threads: [256, 128, 512, 1024]
  blocks_per_sm: [1, 2, 4, 8, 16]
let:
  blocks: gpu.sms * blocks_per_sm
flops: 2 * n
args:
  x: {in: f32, shape: [2, n]} # the two vectors, one after the other
  partial_sums: {out: f32, count: blocks}
launch:
  - kernel: dot
    args:
      - struct: Dot
        fields:
          a: {data: x, stride: 1}
          b: {data: x + n, stride: 1}
          length: n
          partial_sums: partial_sums
    block: threads
    grid: blocks
compare:
  outputs:
    total: {out: f32, count: 1}
  launch:
    - {kernel: add_up, args: [blocks, partial_sums, total], block: 1, grid: 1}
