# A real GPU gets larger arrays than the test double.
source: rounding.cu
always_right: true # spares the checks at other sizes

x-signed: &signed {normal: [0, 1]}
x-rows: &rows {block: 64, grid: "ceil_div(rows, 64)"}
x-each: &each {block: 128, grid: "ceil_div(n, 128)"}
x-n: &n {at: "2**22 if gpu.sms > 16 else 2**13"}

x-dots: &dots
  shape: {dtype: [f32], rows: &many {at: "2**15 if gpu.sms > 16 else 128"}, k: 1024}
  let: {ratio: 1.0, sentinel: 0.0, order: 0}
  params: {v: [0, 1, 2, 3, 10, 11, 12, 13]}
  args: {a: {in: dtype, count: rows * k}, b: {in: dtype, count: rows * k}, y: {out: dtype, count: rows}}
  launch: {<<: *rows, kernel: "row_dots<{dtype}>", args: [v, rows, k, ratio, sentinel, a, b, y]}
  reference:
    launch: {<<: *rows, kernel: "row_dots<{dtype}>", args: [order, rows, k, ratio, sentinel, a, b, y]}
  data: {signed: {a: *signed, b: *signed}}

x-long: &long
  <<: *dots
  shape: {dtype: [f32], rows: 1, k: 2**20}
  params: {v: [1, 2, 3, 10, 11, 12]}

x-softmax: &softmax
  shape: {dtype: [f32, f16, bf16], rows: {at: "2**11 if gpu.sms > 16 else 16"}, k: 1024}
  params: {v: [0, 1, 2, 3, 4, 10, 11, 12]}
  args: {x: {in: dtype, count: rows * k}, y: {out: dtype, count: rows * k}}
  launch: {<<: *rows, kernel: "softmax<{dtype}>", args: [v, rows, k, x, y]}
  reference: {launch: {<<: *rows, kernel: "softmax<{dtype}>", args: [0, rows, k, x, y]}}

x-shrink: &shrink
  params: {v: [0, 1, 10, 11, 12]}
  args: {x: {in: dtype, count: n}, y: {out: dtype, count: n}}
  launch: {<<: *each, kernel: "shrink<{dtype}>", args: [v, n, factor, x, y]}
  reference: {launch: {<<: *each, kernel: "shrink<{dtype}>", args: [0, n, factor, x, y]}}

ops:
  signed_dots:
    <<: *dots
    shape: {dtype: [f32, f16, bf16, f64], rows: *many, k: 1024}
  not_through_bf16:
    <<: *dots
    shape: {dtype: [f32, f16], rows: *many, k: 64}
    params: {v: [0, 1, 14]}
    data: {positive: {}}
  not_through_f32:
    <<: *dots
    shape: {dtype: [f64], rows: *many, k: 64}
    params: {v: [0, 1, 15]}
  rows_of_four_scales:
    <<: *dots
    let: {ratio: 1e-6, sentinel: 0.0, order: 0}
  beside_sentinels:
    <<: *dots
    let: {ratio: 1e-3, sentinel: -1e30, order: 0}
  exact_reference:
    <<: *dots
    let: {ratio: 1.0, sentinel: 0.0, order: 3}
    params: {v: [0, 1, 2, 10, 11, 12, 13, 16]}
  long_dot:
    <<: *long
    data: {positive: {}, signed: {a: *signed, b: *signed}}
  long_sum_of_squares:
    <<: *long
    params: {v: [1, 12]}
    args: {a: {in: dtype, count: k}, y: {out: dtype, count: 1}}
    launch: {<<: *rows, kernel: "row_dots<{dtype}>", args: [v, rows, k, ratio, sentinel, a, a, y]}
    reference:
      launch: {<<: *rows, kernel: "row_dots<{dtype}>", args: [0, rows, k, ratio, sentinel, a, a, y]}
    data: {positive: {}}
  sums_in_f16:
    shape: {rows: *many, k: 256}
    params: {v: [0, 1, 2, 10]}
    args: {x: {in: f16, count: rows * k}, y: {out: f16, count: rows}}
    launch: {<<: *rows, kernel: half_sums, args: [v, rows, k, x, y]}
    reference: {launch: {<<: *rows, kernel: half_sums, args: [0, rows, k, x, y]}}
    data: {positive: {}, signed: {x: *signed}}
  long_constant_sum:
    <<: *long
    shape: {dtype: [f32], rows: 1, k: 2**18}
    data: {tenths: {a: {constant: 0.1}, b: {constant: 1}}}
  cancelling_sum:
    <<: *dots
    shape: {dtype: [f32], rows: 1, k: 4096}
    data: {ramp: {a: {ramp: [-1, 1.0001]}, b: {constant: 1}}}
  noise_on_one_data_set:
    <<: *dots
    shape: {dtype: [f32], rows: 1, k: 4096}
    data: {positive: {}, ramp: {a: {ramp: [-1, 1]}, b: {constant: 0.3}}}
  atomics:
    shape: {n: 2**17}
    params: {v: [0, 1, 3, 11, 12]}
    args: {a: {in: f32, count: n}, b: {in: f32, count: n}, y: {out: f32, count: 1}}
    launch:
      - {zero: y}
      - {<<: *each, kernel: atomic_dot, args: [n, a, b, y], when: v == 0}
      - {kernel: "row_dots<float>", args: [v, 1, n, 1.0, 0.0, a, b, y], block: 1, grid: 1, when: v > 0}
    reference:
      launch: [{zero: y}, {<<: *each, kernel: atomic_dot, args: [n, a, b, y]}]
  integer_sums:
    shape: {rows: *many, k: 512}
    params: {v: [0, 1, 2, 3, 10]}
    args: {x: {in: i32, count: rows * k}, y: {out: f32, count: rows}}
    launch: {<<: *rows, kernel: integer_sums, args: [v, rows, k, x, y]}
    reference: {launch: {<<: *rows, kernel: integer_sums, args: [0, rows, k, x, y]}}
    data: {signed: {x: {uniform: [-9, 10]}}}
  softmax:
    <<: *softmax
    data: {mild: {x: {normal: [0, 2]}}}
  peaked_softmax:
    <<: *softmax
    shape: {dtype: [f32, bf16], rows: {at: "2**11 if gpu.sms > 16 else 16"}, k: 1024}
    data: {peaked: {x: {normal: [0, 12]}}}
  long_softmax:
    <<: *softmax
    shape: {dtype: [f32], rows: 2, k: 2**17}
    params: {v: [1, 3, 10, 12]}
    data: {logits: {x: {normal: [0, 3]}}}
  layer_norm:
    shape: {rows: {at: "2**12 if gpu.sms > 16 else 16"}, k: 1024}
    params: {v: [0, 1, 2, 3, 10, 11]}
    args: {x: {in: f32, count: rows * k}, y: {out: f32, count: rows * k}}
    launch: {<<: *rows, kernel: layer_norm, args: [v, rows, k, x, y]}
    reference: {launch: {<<: *rows, kernel: layer_norm, args: [0, rows, k, x, y]}}
    data: {signed: {x: *signed}, offset: {x: {normal: [100, 1]}}}
  product:
    shape: {dtype: [f32, f16, bf16], n: {at: "1024 if gpu.sms > 16 else 64"}}
    params: {v: [0, 1, 2, 3, 4, 10, 11]}
    args: {a: {in: dtype, count: n * n}, b: {in: dtype, count: n * n}, c: {out: dtype, count: n * n}}
    launch: {kernel: "product<{dtype}>", args: [v, n, a, b, c], block: 128, grid: "ceil_div(n * n, 128)"}
    reference:
      launch: {kernel: "product<{dtype}>", args: [0, n, a, b, c], block: 128, grid: "ceil_div(n * n, 128)"}
    data: {signed: {a: *signed, b: *signed}}
  scan:
    shape: {n: 2**16}
    params: {v: [0, 1, 3, 10, 11]}
    args: {x: {in: f32, count: n}, y: {out: f32, count: n}}
    launch: {kernel: scan, args: [v, n, x, y], block: 1, grid: 1}
    reference: {launch: {kernel: scan, args: [0, n, x, y], block: 1, grid: 1}}
    data: {positive: {}, signed: {x: *signed}}
  adam:
    shape: {n: *n}
    params: {v: [0, 1, 10, 11, 12]}
    args:
      g: {in: f32, count: n}
      m: {inout: f32, count: n}
      s: {inout: f32, count: n}
      p: {inout: f32, count: n}
    launch: {<<: *each, kernel: adam, args: [v, n, 3e-6, g, m, s, p]}
    reference: {launch: {<<: *each, kernel: adam, args: [0, n, 3e-6, g, m, s, p]}}
    data: {training: {g: *signed, m: *signed, s: {uniform: [0.5, 2]}, p: {uniform: [1, 2]}}}
  gelu:
    shape: {n: *n}
    params: {v: [0, 1, 10, 11]}
    args: {x: {in: f32, count: n}, y: {out: f32, count: n}}
    launch: {<<: *each, kernel: gelu, args: [v, n, x, y]}
    reference: {launch: {<<: *each, kernel: gelu, args: [0, n, x, y]}}
    data: {wide: {x: {normal: [0, 3]}}}
  interleaved:
    shape: {n: *n}
    params: {v: [0, 10, 11, 12]}
    args: {x: {in: f32, count: n}, y: {out: f32, count: n}}
    launch: {<<: *each, kernel: interleaved, args: [v, n, x, y]}
    reference: {launch: {<<: *each, kernel: interleaved, args: [0, n, x, y]}}
  tanh_in_place:
    shape: {n: *n}
    params: {v: [0, 1, 10]}
    args: {y: {inout: f32, count: n}}
    launch: {<<: *each, kernel: tanh_in_place, args: [v, n, y]}
    reference: {launch: {<<: *each, kernel: tanh_in_place, args: [0, n, y]}}
  tiny:
    <<: *shrink
    shape: {dtype: [f32, f16, bf16], n: *n}
    let: {factor: "3e-7 if dtype == f16 else 1e-30"}
    data: {ones: {x: {uniform: [1, 2]}}}
  infinite:
    <<: *shrink
    shape: {dtype: [f32], n: *n}
    let: {factor: 1e-9}
    params: {v: [0, 1, 10, 11, 12, 13]}
    data: {special: {x: {uniform: [1, 2], special: 0.1}, expect_nan: true}}
