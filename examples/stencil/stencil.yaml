# A 2-D stencil with a scalar, constant memory and a header of its own. It has no reference, so
# candidates are checked against the default.
op: stencil
source: stencil.cu
shape:
  height: {up_to: [512, 4096], max: 65535}
  width: 4096
params:
  block_x: "range(32, 257, 32)"
  block_y: [1, 2, 4]
  rows: [1, 2, 4, 8, 16]
defaults:
  - {block_x: 32, block_y: 4, rows: 1}
args:
  gain: {scalar: f32, value: 0.5}
  weights: {constant: f32, count: 25, symbol: stencil_weights}
  image: {in: f32, shape: [height, width]}
  result: {out: f32, shape: [height, width]}
launch:
  - kernel: stencil
    args: [height, width, gain, image, result]
    block: [block_x, block_y]
    grid: ["ceil_div(width, block_x)", "ceil_div(height, block_y * rows)"]
