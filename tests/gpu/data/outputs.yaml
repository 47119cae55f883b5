source: outputs.cu
shape: {n: 100}
x-one: &one {block: 32, grid: 1}
ops:
  padded:
    params: {flaw: range(4)}
    args:
      x: {in: f32, shape: [3, n]}
      y: {out: f32, shape: [3, 128], valid: [3, n]}
    require: n <= 128
    launch: {<<: *one, kernel: padded, args: [3, n, 128, x, y, flaw]}
  pitched:
    params: {tile: [16, 64], flaw: [0, 2, 3]}
    let: {pitch: "round_up(n, tile)"}
    args:
      x: {in: f32, shape: [3, n]}
      y: {out: f32, shape: [3, pitch], valid: [3, n]}
    launch: {<<: *one, kernel: padded, args: [3, n, pitch, x, y, flaw]}
    reference:
      launch: {<<: *one, kernel: padded, args: [3, n, n, x, y, 0]}
  partial:
    params: {parts: [4, 16], flaw: [0, 1]}
    args:
      x: {in: f32, count: n}
      sums: {out: f32, count: parts}
    launch: {<<: *one, kernel: partial_sums, args: [n, parts, x, sums, flaw]}
    compare:
      outputs: {total: {out: f32, count: 1}}
      launch: {<<: *one, kernel: partial_sums, args: [parts, 1, sums, total, 0]}
    reference:
      launch: {<<: *one, kernel: partial_sums, args: [n, 1, x, total, 0]}
  tolerances:
    params: {flaw: range(4)}
    args:
      x: {in: f32, count: n}
      exact: {out: f32, count: n}
      rough: {out: f32, count: n}
    launch: {<<: *one, kernel: two_outputs, args: [n, x, exact, rough, flaw]}
    tolerance: {rough: {rel: 0.05}}
  steps:
    params: {count: [1, 2, 4, 8]}
    work: count
    flops: 1e6
    args: {y: {inout: f32, count: n}}
    launch: {<<: *one, kernel: steps, args: [n, y, count]}
    reference:
      launch:
        - {<<: *one, kernel: steps, args: [n, y, count - 1]}
        - {<<: *one, kernel: steps, args: [n, y, 1]}
  small_types:
    params: {flaw: [0, 1, 4]}
    args:
      x: {in: f8e4m3, count: n}
      is_chosen: {in: bool, count: n}
      unused: {in: float4, count: n}
      y: {out: f8e4m3, count: n}
      is_valid: {out: bool, count: n}
    launch: {<<: *one, kernel: small_types, args: [n, x, is_chosen, unused, y, is_valid, flaw]}
    data: {normal: {x: {uniform: [1, 100]}}}
