# Small ops for the runtime's tests.
source: ops.cu
always_right: true
ops:
  # y = x + mark, so the result shows which configuration ran.
  stamp:
    version: 2
    shape:
      dtype: [u8, i32, u32, i64]
      n: {up_to: [100, 1000, 10000, 100000, 1000000, 10000000]}
    params:
      mark: "range(100)"
      block_size: [32, 128, 1024]
      shared_per_item: [0, 1, 64]
    constraints:
      - "mark != 13 or n <= 2000"
      - "block_size < 1024 or dtype != u8"
    try_if: "mark != 77 or n <= 2000"
    defaults:
      - {mark: 1, when: "n <= 100"}
      - {mark: 2, block_size: 128}
    args:
      x: {in: dtype, count: n}
      y: {out: dtype, count: n}
    launch:
      - kernel: "add_mark<{dtype}>"
        args: [n, mark, x, y]
        block: block_size
        grid: "min(ceil_div(n, block_size), gpu.sms)"
        shared: "n * shared_per_item"

  # Three steps and scratch.
  total:
    shape:
      n: 1000
    params:
      block_size: [64, 128]
    args:
      x: {in: i32, count: n}
      scale: {scalar: i32, value: 1}
      sum: {out: i32, count: 1}
    scratch:
      parts: {type: i32, count: 100}
    launch:
      - zero: parts
      - {kernel: sum_parts, args: [n, x, parts], block: block_size, grid: "min(n, 1)"}
      - {kernel: finish_sum, args: [parts, scale, sum], block: 1, grid: 1}

  hungry:
    params:
      block_size: [32, 512, 1024]
    args:
      x: {inout: i32, count: 96}
    launch:
      - {kernel: hungry, args: [x], block: block_size, grid: 1}

  look_up:
    shape:
      words: {at: 4, min: 4}
    params:
      threads: [4]
    args:
      table: {constant: i32, count: 4, symbol: table}
      y: {out: i32, count: 4}
    launch:
      - {kernel: look_up, args: [words, y], block: threads, grid: 1, shared: "4 * words"}

  join:
    shape:
      items: 4
      n: 100
    params:
      block_size: [32]
    args:
      xs: {list: i32, items: items, total: n}
      y: {out: i32, count: n}
    launch:
      - {kernel: join, args: [xs, y], batch: 3, block: block_size, grid: batch.count}
