source: reads.cu
shape: {n: 256}
params: {beyond: [0, 1, -1]}

x-once: &once {block: 1, grid: 1}
x-to-one: &to_one {x: {in: f32, count: n}, y: {out: f32, count: 1}}

ops:
  fold:
    shape: {dtype: [f32, i32, u32], use: [0, 1, 2, 3, 4], n: 256}
    tune_if: "use < 4 or dtype == f32"
    args: {x: {in: dtype, count: n}, y: {out: dtype, count: 1}}
    launch: {<<: *once, kernel: "fold<{dtype}>", args: [use, n, beyond, x, y]}
    reference: {launch: {<<: *once, kernel: "fold<{dtype}>", args: [use, n, 0, x, y]}}
    data: {positive: {x: {uniform: [3, 99]}}}
  look_ahead:
    params: {beyond: [0, 20000]}
    args: {x: {in: f32, count: n}, y: {out: f32, count: n}}
    launch: {kernel: look_ahead, args: [n, beyond, x, y], block: 256, grid: "ceil_div(n, 256)"}
  smooth:
    params: {beyond: [0, 1]}
    args: {x: {in: f32, count: n}, y: {inout: f32, count: n}}
    launch: {<<: *once, kernel: smooth, args: [n, beyond, x, y]}
  gather:
    params: {beyond: [0, 1]}
    args: {at: {in: i64, count: n}, x: {in: f32, count: n}, y: {out: f32, count: n}}
    launch: {<<: *once, kernel: gather, args: [n, beyond, at, x, y]}
  item_maxima:
    args: {x: {list: f32, items: 4, total: n}, y: {out: f32, count: 4}}
    launch: {kernel: item_maxima, args: [x, beyond, y], batch: 4, block: 4, grid: 1}
  by_vectors:
    shape: {n: 258}
    params: {beyond: [0, 1]}
    args: *to_one
    launch: {<<: *once, kernel: by_vectors, args: [n, beyond, x, y]}
