# Top-k accuracy from scores. See docs/accuracy.md.
op: accuracy_of_scores
source: ../kernels/scores.cu
always_right: true

shape:
  dtype: {values: [f32, bf16, f16, f64], tune: [f32, bf16]}
  label_type: {values: [i64, i32], key: false}
  rows: {at: "bytes // row_bytes", max: 2**36}
  # Rows seldom start on a word, so these do not.
  classes: {at: "row_bytes // sizeof(dtype) - 1", max: 2**40 - 1}
  row_bytes: {from: "max(classes, 1) * sizeof(dtype)", up_to: [64, 512, 2**12, 2**16]}
  bytes: {from: "rows * row_bytes", up_to: [2**21, 2**28]}

params:
  block_size: [256, 128, 512, 1024]
  blocks_per_sm: [32, 4, 8, 16, 128]
  unroll: [4, 2, 8]
  # Fewer threads share a row if each takes several rounds of loads over it.
  rounds: {values: [1, 2, 4], when: "row_bytes <= 2**12"}
  vectors: {values: [1, 0], when: "row_bytes <= 512"}
  # Rows are cut into parts until there are about this many warps.
  warps_per_sm: {values: [32, 16, 64, 128], when: "row_bytes > 2**12"}

let:
  per_word: "16 // sizeof(dtype) if vectors else 1"
  words: "max(classes // per_word, 1)"
  lanes: "min(next_pow2(ceil_div(words, unroll * rounds)), 32)"
  # One block needs no tallies, which saves a launch.
  alone: "bytes <= 2**15 and rows * lanes <= 2048"
  wanted_parts: "1 if alone else min(gpu.sms * warps_per_sm // max(rows, 1), words // (32 * unroll))"
  part_words: "min(round_up(ceil_div(words, max(wanted_parts, 1)), lanes * unroll), 2**24)"
  parts: "ceil_div(words, part_words)"
  threads: "1024 if alone else block_size"
  blocks: >-
    1 if alone else
    max(min(ceil_div(rows * parts * lanes, threads), gpu.sms * blocks_per_sm),
        ceil_div(parts * lanes, threads), rows >> 30, 2)
  split_rows: "rows if parts > 1 else 0"

try_if:
  - "block_size * blocks_per_sm >= 1024"

defaults:
  - {vectors: 0, unroll: 8, rounds: 2, when: "row_bytes <= 64"}
  - {rounds: 2, when: "row_bytes <= 2**12 and bytes > 2**21"}
  - {}
baseline:
  - {block_size: 1024, blocks_per_sm: 4, unroll: 2}
budget: 24

args:
  scores: {in: dtype, shape: [rows, classes]}
  labels: {in: label_type, shape: [rows]}
  # With random labels, half of the rows are then right, and the others are read nearly to the end.
  k: {scalar: i64, value: "classes // 2 + 1"}
  ignores: {scalar: i32, value: 0} # whether ignore_index applies
  ignore_index: {scalar: i64, value: 1}
  counts: {out: i64, shape: [2]}
  ratio: {out: f32, shape: []}
  status: {inout: i32, count: 1, optional: true}
scratch:
  row_tallies: {type: u64, count: split_rows}

launch:
  - kernel: clear_tallies
    when: not alone
    args: [counts, row_tallies, split_rows]
    block: 256
    grid: "split_rows // 256 + 1"
  - kernel: "rank_labels<{dtype}, {label_type}, {per_word}, {lanes}, {unroll}, {parts > 1}>"
    args: [scores, labels, rows, classes, k, ignores, ignore_index, parts, part_words,
           row_tallies, counts, ratio, status]
    block: threads
    grid: blocks
    overlap: not alone

reference:
  source: ../kernels/scores_reference.cu
  launch:
    - zero: counts
    - kernel: "rank_rows<{dtype}, {label_type}>"
      args: [scores, labels, rows, classes, k, ignores, ignore_index, counts, status]
      block: 64
      grid: "ceil_div(rows, 64)"
    - {kernel: divide, args: [counts, ratio], block: 1, grid: 1}
tolerance: {rel: 0, abs: 0}

x-values: &values
  scores: {normal: [0, 1]}
  labels: {uniform: [0, "max(classes, 1)"]}
data:
  long_rows: *values
  short_rows:
    <<: *values
    shape: {classes: "ceil_div(classes * 5, 8)"}
  special:
    timed: false
    scores: {uniform: [-1, 1], run: 3, special: 0.2}
    labels: {uniform: [-1, classes + 1]}
    ignores: {constant: 1}
