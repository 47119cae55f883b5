op: twice
source: twice.cu
shape:
  dtype: [i32]
  by: {values: [2], key: false}
  n: {up_to: [256, 1024]}
params:
  way: [0, 1]
args:
  x: {in: dtype, count: n}
  y: {out: dtype, count: n}
launch:
  - {kernel: "twice<{dtype}>", args: [n, by, x, y], block: 32, grid: 1}
