source: passing.cu
shape: {n: 64}
args:
  a: {scalar: f32, value: 1}
  x: {in: f32, count: 64}
  y: {inout: f32, count: 16}
x-one: &one {block: 1, grid: 1}
ops:
  by_struct:
    let: {size_type: i64}
    launch:
      - <<: *one
        kernel: "by_struct<{size_type}>"
        args:
          - struct: "Outer<{size_type}>"
            fields:
              tag: 7
              inner: [{}, {flag: -2, scale: a, x: x + n // 2}]
              sizes: [1, 2, n]
              pair.y: 0.5
              is_set: true
              y: y
          - [n, a]
  by_bytes:
    launch:
      - {<<: *one, kernel: by_bytes, args: [{bytes: "0000c03f ffffffff ffffffff ffffffff", pointers: {8: x + 2}}, y]}
  too_few_bytes:
    launch:
      - {<<: *one, kernel: by_bytes, args: [{bytes: "0000c03f"}, y]}
  by_macros:
    options: ["-DFROM_OPTION={n // 16}"]
    launch:
      - {<<: *one, kernel: by_macros, args: [y], defines: {STEP: 1}}
      - {<<: *one, kernel: by_macros, args: [y], defines: {STEP: 2}}
  cooperative:
    launch:
      - {kernel: count_blocks, args: [y], block: 256, grid: gpu.sms * gpu.occupancy + n - 64, cooperative: true}
  by_map:
    launch:
      - <<: *one
        kernel: by_map
        args: [{tensor_map: x + 4, dims: [12, 3], strides: [16], box: [8, 2], swizzle: 64}, x, y]
