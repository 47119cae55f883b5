# Segment softmax and its gradient; see docs/softmax.md.
source: ../kernels/softmax.cu
always_right: true
budget: 20

shape:
  dtype: {values: [f32, bf16, f16, f64], tune: [f32, bf16]}
  by_ids: {values: [0, 1], key: false}
  index: {values: [i64, i32], key: false}
  rows: {at: "elements // width", max: 2**36}
  width: {up_to: [1, 16, 128], at: "8 if width == 16 else width", max: 2**31 - 1}
  segments: {at: "min(elements // width, 1000)"}
  elements: {from: "rows * width", up_to: [2**18, 2**24]}

params:
  block_size: [256, 128, 512]
  rows_per_thread: [23, 7, 15, 31]
  max_columns: {values: [32, 16], when: "width > 16"}
  # The tiles for each SM by which a fetch into L2 runs ahead.
  prefetch: {values: [0, 2, 4, 8], when: "width <= 16 and elements > 2**18"}
  cut_block_size: [128, 64, 256]

x-let: &let
  row_bytes: "width * sizeof(dtype)"
  columns: "max(min(width, max_columns), 1)"
  known_columns: "columns if columns == prev_pow2(columns) else 0"
  column_tiles: "ceil_div(width, columns)"
  is_narrow: "column_tiles == 1"
  # More would not fit in registers, or would find no rows.
  items: >-
    7 if sizeof(dtype) == 8 or rows <= 7 * (32 // columns)
    else min(rows_per_thread, 31 if known_columns else 15)
  warp_rows: "32 // columns * items"
  # Tiles of 16-bit values start on a word if they have 8 warps, or an even width.
  most_warps: "max(block_size // 32, 8 if row_bytes % 4 else 4)"
  warps: "max(min(most_warps, ceil_div(rows, warp_rows)), 1)"
  tile_rows: "warps * warp_rows"
  tile_bytes: "round_up(tile_rows * columns, 8) * sizeof(dtype)"
  tiles: "ceil_div(rows, tile_rows)"
  is_cut: "tiles > 1"
  run: "max(ceil_div(tiles, 512), 1)"
  runs: "round_up(ceil_div(tiles, run), 4)" # so that no two columns share a sector
  ahead: "prefetch * gpu.sms"
  index_count: "rows if by_ids else segments + 1"
  row_type: "u64 if by_ids and rows >= 2**32 else u32"
  key_type: "u64 if segments >= 2**31 else row_type"
  sorting_blocks: "min(ceil_div(rows, 512), 2 * gpu.sms, 512) if by_ids else 0"
  sum_type: "f64 if sizeof(dtype) == 8 else f32"

defaults:
  - {block_size: 128, rows_per_thread: 7, when: "elements <= 2**18 and width <= 16"}
  - {}
baseline:
  - {block_size: 512, rows_per_thread: 7}

x-args:
  - &input {in: dtype, shape: [rows, width]}
  - &indices {in: index, shape: ["rows if by_ids else segments + 1"]}
  - &output {out: dtype, shape: [rows, width]}
  - &status {inout: i32, count: 1, optional: true}

scratch:
  marks: {type: u32, count: "32 + tiles * tile_rows // 32 + 8"}
  orders: {type: row_type, count: "2 * rows if by_ids else 0"}
  keys: {type: key_type, count: "2 * rows if by_ids else 0"}
  counts: {type: row_type, count: "1024 * (sorting_blocks + 1) if by_ids else 0"}
  spans: {type: u32, count: "run * runs if is_cut else 0"}
  pieces: {type: sum_type, count: "run * runs * width * (2 if backward else 4) if is_cut else 0"}
  # The reference's:
  maxima: {type: u64, count: "min(segments, 2**28) * width"}
  sums: {type: f64, count: "min(segments, 2**28) * width"}

x-tiling: &tiling
  struct: Tiling
  fields: {rows: rows, width: width, tiles: tiles, column_tiles: column_tiles, tile_rows: tile_rows,
           columns: columns, run: run, runs: runs}

x-steps:
  - &clear {zero: marks}
  - &mark
    kernel: "mark_starts<{index}, {by_ids == 1}>"
    args: [indices, rows, segments, marks, status]
    block: 256
    grid: "min(ceil_div(index_count, 1024), 4 * gpu.sms)"
  - &sort
    when: by_ids and rows > 0
    kernel: "sort_rows<{row_type}, {key_type}>"
    args: [indices, "index == i64", rows, segments, marks, keys, orders, counts]
    block: 256
    grid: sorting_blocks
    shared: 44 * 1024
    overlap: true
  - &whole
    kernel: "whole_segments<{dtype}, {backward == 1}, {items}, Tile<{by_ids == 1}, {row_type}, {known_columns}, {is_narrow}>>"
    block: "warps * 32"
    grid: "tiles * column_tiles"
    shared: "tile_bytes * (1 + backward + (2 if sizeof(dtype) == 2 else 0))"
    overlap: true
  - &join
    when: is_cut
    kernel: "join_tiles<{dtype}, {backward == 1}>"
    args: [*tiling, spans, pieces]
    block: "round_up(runs, 32)"
    grid: width
    overlap: true
  - &cut
    <<: *whole
    when: is_cut
    kernel: "cut_segments<{dtype}, {backward == 1}, Tile<{by_ids == 1}, {row_type}, {known_columns}, {is_narrow}>>"
    block: cut_block_size
    shared: "tile_bytes * (1 + backward)"

x-reference:
  - &flag_strays
    kernel: "flag_strays<{index}>"
    args:
      - &problem
        struct: "Problem<{index}>"
        fields: {indices: indices, by_ids: by_ids, rows: rows, width: width, segments: segments}
      - status
    block: 256
    grid: "ceil_div(index_count, 256)"
  - &find_sums
    kernel: "find_sums<{dtype}, {index}>"
    block: 128
    grid: "ceil_div(ceil_div(rows, 64) * width, 128)"
  - &write_results
    kernel: "write_results<{dtype}, {index}>"
    block: 256
    grid: "ceil_div(rows * width, 256)"

x-data:
  - &sorted {ramp: [0, "max(segments - 1, 0) if by_ids else rows"], jitter: true}
  - &short
    shape: {segments: "ceil_div(rows, 24)"}
    indices: *sorted
  - &skewed
    shape: {segments: "ceil_div(rows, 64)"}
    indices: {<<: *sorted, power: 12}
  - &giant
    shape: {segments: 1}
    indices: *sorted
  # These are only checked.
  - &loose
    timed: false
    shape: {segments: "2 * rows // max(width, 1)", by_ids: 0}
    indices: {ramp: ["rows // 5", "rows + 9"], power: 3}
  - &scattered
    timed: false
    shape: {by_ids: 1, rows: "min(rows, 2**18 + 999)", segments: "ceil_div(min(rows, 2**18), 7)"}
    indices: {uniform: ["-1 - segments // 8", "segments + segments // 8 + 1"]}

ops:
  segment_softmax:
    let: {<<: *let, backward: 0}
    args: {x: *input, indices: *indices, out: *output, status: *status}
    launch:
      - *clear
      - *mark
      - *sort
      - {<<: *whole, args: [x, 0, out, *tiling, ahead, marks, orders, spans, pieces]}
      - *join
      - {<<: *cut, args: [x, 0, out, *tiling, marks, orders, spans, pieces]}
    reference:
      source: ../kernels/softmax_reference.cu
      launch:
        - *flag_strays
        - zero: maxima
        - zero: sums
        - {<<: *write_results, kernel: "find_maxima<{dtype}, {index}>", args: [*problem, x, maxima]}
        - {<<: *find_sums, args: [*problem, x, 0, maxima, sums]}
        - {<<: *write_results, args: [*problem, x, 0, maxima, sums, out]}
    tolerance:
      rel: &rel "1e-2 if dtype == bf16 else 2e-3 if dtype == f16 else 2e-5 if dtype == f32 else 1e-10"
      abs: "1e-7 if dtype == f16 else 0"
    data:
      short: {<<: *short, x: &scores {uniform: [-8, 8]}}
      skewed: {<<: *skewed, x: *scores}
      giant: {<<: *giant, x: *scores}
      loose: {<<: *loose, x: {uniform: [-8, 8], special: 0.001}, expect_nan: true}
      scattered: {<<: *scattered, x: *scores}

  segment_softmax_backward:
    let: {<<: *let, backward: 1}
    args: {grad: *input, out: *input, indices: *indices, grad_x: *output, status: *status}
    launch:
      - *clear
      - *mark
      - *sort
      - {<<: *whole, args: [out, grad, grad_x, *tiling, ahead, marks, orders, spans, pieces]}
      - *join
      - {<<: *cut, args: [out, grad, grad_x, *tiling, marks, orders, spans, pieces]}
    reference:
      source: ../kernels/softmax_reference.cu
      launch:
        - *flag_strays
        - zero: sums
        - {<<: *find_sums, args: [*problem, out, grad, 0, sums]}
        - {<<: *write_results, args: [*problem, out, grad, 0, sums, grad_x]}
    tolerance: {rel: *rel, abs: "1e-15 if dtype == f64 else 2e-7"}
    data:
      short: {<<: *short, out: &shares {uniform: [0, 0.04]}}
      skewed: {<<: *skewed, out: *shares}
      giant: {<<: *giant, out: *shares}
      loose: {<<: *loose, out: *shares}
      scattered: {<<: *scattered, out: *shares}
