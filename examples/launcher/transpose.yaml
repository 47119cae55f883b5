op: transpose
source: transpose.cu
libraries: [cublas]
shape:
  rows: {up_to: [4096], min: 1}
  columns: {up_to: [4096], min: 1}
params:
  tile: [32, 16, 64]
  rows_at_once: [8, 2, 4, 16, 32] # 64 x 32 threads cannot launch, which the call reports
args:
  x: {in: f32, shape: [rows, columns]}
  y: {out: f32, shape: [columns, rows]}
launch:
  - call: "transpose<{tile}, {rows_at_once}>"
    args: [rows, columns, x, y, stream]
reference:
  launch:
    - {call: transpose_by_cublas, args: [rows, columns, x, y]}
