# A tiled matrix product: a templated kernel on a 2-D grid, checked against a plain one.
op: matmul
source: matmul.cu
shape:
  dtype: [f32, f16]
  m: 2048
  n: 2048
  k: 2048
params:
  tile_m: "[2**i for i in range(5, 8)]"
  tile_n: "[2**i for i in range(5, 8)]"
  tile_k: [8, 16, 32]
  each_m: [2, 4, 8]
  each_n: [2, 4, 8]
constraints:
  - "64 <= (tile_m // each_m) * (tile_n // each_n) <= 1024"
args:
  a: {in: dtype, shape: [m, k]}
  b: {in: dtype, shape: [k, n]}
  c: {out: dtype, shape: [m, n]}
launch:
  - kernel: "matmul<{dtype}, {tile_m}, {tile_n}, {tile_k}, {each_m}, {each_n}>"
    args: [m, n, k, a, b, c]
    block: [tile_n // each_n, tile_m // each_m]
    grid: ["ceil_div(n, tile_n)", "ceil_div(m, tile_m)"]
reference:
  launch:
    - kernel: "plain_matmul<{dtype}>"
      args: [m, n, k, a, b, c]
      block: 128
      grid: ["ceil_div(n, 128)", m]
tolerance: {rel: "2e-3 if dtype == f16 else 1e-5"}
