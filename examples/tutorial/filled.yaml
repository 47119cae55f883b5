op: saxpy
source: "saxpy.cu"
shape:
  n: {up_to: [2**16, 2**20, 2**24]}
params:
  items: [1, 2, 4, 8]
  block_size: [64, 128, 256, 512, 1024]
defaults:
  - {items: 1, block_size: 256}
args:
  a: {scalar: f32, value: 2}
  x: {in: f32, count: n}
  y: {inout: f32, count: n}
launch:
  - kernel: "saxpy"
    args: [n, a, x, y]
    block: block_size
    grid: "ceil_div(n, block_size * items)"
