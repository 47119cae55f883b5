op: saxpy
source: saxpy.cu
shape:
  n: {up_to: [2**16, 2**20, 2**24]}
params:
  block_size: [128, 256, 512, 1024]
  items: [1, 2, 4, 8]
args:
  a: {scalar: f32, value: 2.5}
  x: {in: f32, shape: [n]}
  y: {inout: f32, shape: [n]}
launch:
  - kernel: saxpy
    args: [n, a, x, y]
    block: block_size
    grid: "ceil_div(n, block_size * items)"
