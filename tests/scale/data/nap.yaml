# Six buckets, in each of which way 2 wins at 2 ms. The grid tells the buckets apart in a trace.
op: nap
source: nap.cu
always_right: true
shape:
  n: {up_to: [64, 128, 192, 256, 320, 384]}
params:
  way: [0, 1, 2, 3]
let:
  ms: "2 if way == 2 else 8 - way"
  error: "0"
constraints:
  - "way >= 0"
args:
  x: {in: i32, count: n}
  y: {out: i32, count: n}
launch:
  - {kernel: nap, args: [n, ms * 10**6, error, x, y], block: 32, grid: "ceil_div(n, 64)"}
