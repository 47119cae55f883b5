op: flawed
source: flawed.cu
shape:
  n: {up_to: [256, 1024]}
  offset: {values: [1, 5], key: false}
tune_if: n > 256
params:
  flaw: range(18) # see flaws.h
let:
  has_typo: flaw == 2
args:
  x: {in: f32, count: n}
  y: {out: f32, count: n}
scratch:
  sums: {type: f32, count: n}
launch:
  - {kernel: flawed, args: [flaw, n, offset, x, y, sums], block: 64, grid: "ceil_div(n, 64)"}
reference:
  launch:
    - {kernel: plain, args: [n, offset, x, y], block: 64, grid: "ceil_div(n, 64)"}
data:
  positive: {x: {uniform: [1, 2]}}
  negative: {x: {uniform: [-2, -1]}, timed: false}
