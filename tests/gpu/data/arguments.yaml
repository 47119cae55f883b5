source: arguments.cu
ops:
  once:
    args: &args {gain: {constant: i32, count: 1}, y: {out: i32, count: 1}}
    launch: &late {kernel: late_gain, args: [100000, y], block: 1, grid: 1}
  twice:
    args: *args
    launch: [*late, {kernel: add_gain, args: [y], block: 1, grid: 1}]
  convert:
    shape: {n: 3}
    args:
      a: {scalar: i32, value: 1}
      b: {scalar: f32, value: 1}
      c: {scalar: f64, value: 1}
      y: {out: f64, count: 4}
    launch: [{zero: y}, {kernel: show, args: [a, b, c, n, y], block: 1, grid: 1}]
