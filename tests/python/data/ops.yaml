source: ops.cu
params:
  block_size: [64, 128]
ops:
  shift:
    shape:
      dtype: [f32, i64]
      sign: [plus, minus]
      n: {up_to: [1024]}
    args:
      y: {out: dtype, count: n}
      x: {in: dtype, count: n}
      by: {scalar: dtype, value: 1}
    launch:
      - kernel: "shift<{dtype}, {sign == 'minus'}>"
        args: [n, x, by, y]
        block: block_size
        grid: "ceil_div(n, block_size)"
  firsts:
    shape:
      arrays: 4
      total: 64
    args:
      xs: {list: i64, items: arrays, total: total, repeat: 2}
      out: {out: i64, count: arrays}
    launch:
      - kernel: firsts
        args: [xs, out]
        batch: 2
        block: block_size
        grid: 1
  pairs:
    shape:
      rows: {at: 8, min: 1}
      width: 4
    args:
      x: {in: f32, shape: [rows, width]}
      sums: {out: f32, shape: [rows - 1, width]}
      last: {out: i64, shape: []}
      calls: {inout: i32, count: 1, optional: true}
    launch:
      - kernel: pairs
        args: [rows, width, x, sums, last, calls]
        block: block_size
        grid: "ceil_div(rows * width + 1, block_size)"
