op: guess
source: guess.cu
shape:
  n: 64
params:
  way: [0, 1, 2]
args:
  add: {scalar: i32, value: 1}
  x: {in: i32, count: n}
  y: {out: i32, count: n}
launch:
  - {kernel: guess, args: [n, way, add, x, y], block: 256, grid: 1}
