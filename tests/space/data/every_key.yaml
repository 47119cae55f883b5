# Every key of the format. Stored fingerprints are pinned to this file.
x-plain: &plain {block: 256, grid: "ceil_div(n, 256)"}
source: every_key.cu
options: [-DFAST=1]
ops:
  count:
    version: 3
    budget: 20
    shape:
      dtype: {values: [u8, i8, i32], tune: [u8, i32]}
      how: {values: [sum, max], key: false}
      n: {up_to: [2**14, 2**20], min: 1, max: 2**40}
      d: {at: "row_bytes // sizeof(dtype)", multiple_of: 2}
      row_bytes: {from: row, up_to: [64, gpu.shared_per_block // 4]}
    let:
      row: d * sizeof(dtype)
      tile: block_size * items
      wide: "i64 if n > 2**31 else i32"
    require:
      - {that: d > 0, else: rows cannot be empty}
    tune_if: n * d < 2**30
    params:
      block_size: "range(128, 513, 128)"
      items: "[2**i for i in range(3)] + [24]"
      strategy: [smem, atomic]
      copies: {values: [1, 2, 4], when: "strategy == 'smem'"}
    constraints:
      - tile <= 8192
    defaults:
      - {block_size: 256, copies: 2, when: d <= 4096}
      - {block_size: 512, items: 4, strategy: atomic}
    baseline: {block_size: 384}
    args:
      in: {in: dtype, count: n * d, align: 16}
      scale: {scalar: f32, value: 2.5}
      taps: {constant: f32, count: 9, symbol: filter}
      counts: {out: i64, count: d}
      status: {inout: i32, count: 1, optional: true, when: "how == 'sum'"}
    scratch:
      partial: {type: wide, count: copies * d}
    launch:
      - zero: counts
      - kernel: "count<{dtype}, {strategy == 'smem'}>"
        args: [in, n, scale, partial, counts, status]
        block: [block_size, 1]
        grid: "min(ceil_div(n, tile), gpu.sms)"
        cluster: 2
        shared: "4 * d if strategy == 'smem' else 0"
        overlap: true
        when: n > 0
    reference:
      launch:
        - {<<: *plain, kernel: plain, args: [in, n, counts]}
    tolerance: {rel: 1e-5, abs: 0}
    data:
      sorted: {in: {ramp: [0, d - 1], power: 2, jitter: true, run: 4}, scale: {constant: 1}}
      stray:
        in: {zipf: d, scale: 2, special: 0.01}
        taps: {file: taps.npy}
        timed: false
        expect_nan: true
        when: d > 2
        shape: {n: n - 1}
        setup:
          - {<<: *plain, kernel: shuffle, args: [in]}
  join:
    shape: {n: 4096, inputs: {at: 10}}
    args:
      xs: {list: b128, items: inputs, total: n, repeat: 2, equal: false}
      y: {out: b128, count: 2 * n}
    launch:
      - {kernel: join, batch: 64, args: [xs, y, batch.start], block: 128, grid: batch.total}
    reference: {files: {y: y.npy}}
    data:
      skewed: {xs: {bits: true, lengths: skewed}}
