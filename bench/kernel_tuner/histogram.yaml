# The space that compare.py gives both tuners: 156 configurations in each of 4 buckets.
op: histogram
source: histogram.cu
macros: bare
shape:
  n: {up_to: [2**18, 2**20, 2**22, 2**24], max: 2**30}
params:
  block_size: [128, 256, 512, 1024]
  items: [1, 2, 4, 8, 16]
  copies: [1, 2, 0]
  blocks_per_sm: [2, 4, 8]
constraints:
  - "block_size * blocks_per_sm <= 4096"
  - "block_size * items <= 8192"
  - "block_size * items * blocks_per_sm >= 512"
defaults: [{block_size: 256, items: 4, copies: 1, blocks_per_sm: 4}]
args:
  x: {in: i32, count: n}
  counts: {inout: u32, count: 2048}
launch:
  - kernel: histogram
    args: [n, 2048, x, counts]
    block: block_size
    grid: gpu.sms * blocks_per_sm
    shared: 4 * 2048 * copies
reference:
  source: reference.cu
  launch:
    - {kernel: plain_histogram, args: [n, x, counts], block: 256, grid: "ceil_div(n, 256)"}
data:
  uniform: {x: {uniform: [0, 2048]}, counts: {constant: 0}}
