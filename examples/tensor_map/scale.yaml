op: scale
source: scale.cu
shape:
  rows: {up_to: [4096], min: 1}
  columns: {up_to: [4096], min: 4, multiple_of: 4} # a tensor map's rows are multiples of 16 bytes
params:
  tile_rows: [32, 8, 16, 64]
  tile_columns: [32, 64, 128, 256]
  threads: [256, 128]
args:
  a: {scalar: f32, value: 1.5}
  x: {in: f32, shape: [rows, columns]}
  y: {out: f32, shape: [rows, columns]}
launch:
  - kernel: "scale_tiles<{tile_rows}, {tile_columns}>"
    args:
      - {tensor_map: x, dims: [columns, rows], box: [tile_columns, tile_rows]}
      - a
      - rows
      - columns
      - y
    block: threads
    grid: ["ceil_div(columns, tile_columns)", "ceil_div(rows, tile_rows)"]
reference:
  launch:
    - {kernel: scale_plainly, args: [x, a, rows * columns, y], block: 256, grid: "ceil_div(rows * columns, 256)"}
