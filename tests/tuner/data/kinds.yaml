source: kinds.cu
params:
  us: [300, 100]
ops:
  in_place:
    shape: {n: 64}
    args:
      factor: {scalar: f32, value: 2.5}
      y: {inout: f32, count: n}
    launch: {kernel: scale, args: [n, factor, y, us], block: 64, grid: 1}
    reference:
      launch: {kernel: scale, args: [n, 2.5, y, 0], block: 64, grid: 1}

  constant:
    args:
      table: {constant: i32, count: 4, symbol: weights}
      y: {out: i32, count: 32}
    launch: {kernel: weigh, args: [y, us], block: 32, grid: 1}
    reference:
      launch: {kernel: plain_weigh, args: [table, y], block: 32, grid: 1}

  cube:
    shape: {side: 8}
    args:
      y: {out: i32, count: side**3}
    launch:
      kernel: number_cells
      args: [side, y, us]
      block: [4, 2, 3]
      grid: ["ceil_div(side, 4)", "ceil_div(side, 2)", "ceil_div(side, 3)"]
    reference:
      launch: {kernel: plain_number_cells, args: [side**3, y], block: 32, grid: 1}

  halves:
    shape: {dtype: [f16], n: 64}
    args:
      x: {in: dtype, count: n}
      y: {out: dtype, count: n}
    launch: {kernel: "twice<{dtype}, {us}>", args: [n, x, y], block: 64, grid: 1}
    reference:
      launch: {kernel: plain_twice, args: [n, x, y], block: 64, grid: 1}
    data:
      normal_numbers: {x: {uniform: [1, 100]}}

  # 2000 launches of at most 2 us keep the GPU less busy than 10 of 440 us.
  launches:
    params:
      each: [1, 200]
    args:
      items: {list: i32, items: 2000, total: 2000}
      y: {out: i32, count: 2000}
    launch:
      - {kernel: gather_one, args: [items, y], batch: 1, block: 1, grid: 1, when: each == 1}
      - {kernel: gather_many, args: [items, y, 440], batch: 200, block: 32, grid: 1, when: each > 1}
    data:
      single: {items: {uniform: [0, 100], lengths: equal}}

  # The first takes 400 us, and a 32nd of that on the small input.
  screened:
    shape: {n: 3 * 2**20}
    params:
      cost: [steady, hopeless, fixed]
    let:
      us: "240 if cost == 'fixed' else n // (7864 if cost == 'steady' else 16)"
    args:
      x: {in: i64, count: n}
      y: {out: i64, count: 1}
    launch: {kernel: copy_last, args: [n, x, y, us], block: 1, grid: 1}
    data:
      sevens: {x: {constant: 7}}
