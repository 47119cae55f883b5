# Top-k accuracy. See docs/accuracy.md.
op: accuracy
source: ../kernels/accuracy.cu
always_right: true

shape:
  index_type: [i32, i64]
  label_type: {values: [i64, i32], key: false}
  rows: {at: "elements // k", max: 2**40 - 1}
  k: {up_to: [1, 3, 8, 32, 256]}
  elements: {from: "rows * max(k, 1)", up_to: [2**13, 2**16, 2**20, 2**24]}

params:
  reduce: [atomic, shared, single]
  block_size: [256, 512, 1024]
  items: [1, 2, 4, 8]
  unroll: {values: [1, 3, 5], when: "k > 1"}
  # Fewer threads share a row if each takes several rounds of loads over it.
  rounds: {values: [1, 2, 4], when: "k > 3"}
  blocks_per_sm: {values: [32, 8, 128], when: "reduce != 'single'"}

let:
  lanes: "max(1, min(32, ceil_div(k, unroll * rounds)))"
  tiles: "ceil_div(rows, block_size // 32 * (32 // lanes) * items)"
  blocks: "1 if reduce == 'single' else max(1, min(tiles, gpu.sms * blocks_per_sm))"
  short_k: "max(2, k * 5 // 8)"

constraints:
  - "reduce != 'atomic' or rows // blocks < 2**31" # a block's atomic sum has 32 bits
try_if:
  - "items * unroll <= 12"
  - "reduce != 'single' or block_size == 1024"

defaults:
  - {reduce: single, block_size: 1024, items: 2, unroll: 3, when: "elements <= 2**13"}
  - {reduce: atomic, items: 4, when: "k <= 1 and index_type == i32"}
  - {reduce: atomic, items: 2, unroll: 3, when: "k <= 3"}
  - {reduce: atomic, items: 1, unroll: 5, when: "index_type == i64"}
  - {reduce: atomic, items: 2, unroll: 3, rounds: 2}
baseline:
  - {reduce: single, block_size: 1024, items: 4}
budget: 32

args:
  indices: {in: index_type, shape: [rows, k]}
  labels: {in: label_type, shape: [rows]}
  counts: {out: i64, shape: [2]}
  ratio: {out: f32, shape: []}
scratch:
  partials: {type: u64, count: blocks}

x-count: &count
  kernel: "accuracy<{index_type}, {label_type}, {reduce}, {block_size}, {items}, {unroll}>"
  block: block_size
  grid: blocks
launch:
  - {kernel: clear_tally, args: [counts], block: 1, grid: 1, when: "reduce == 'atomic'"}
  - <<: *count
    when: "reduce != 'shared'"
    args: [indices, labels, rows, k, lanes, 0, counts, ratio]
    overlap: "reduce == 'atomic'"
  - <<: *count
    when: "reduce == 'shared'"
    args: [indices, labels, rows, k, lanes, partials, counts, ratio]
  - kernel: add_partials<1024>
    when: "reduce == 'shared'"
    args: [partials, blocks, rows, counts, ratio]
    block: 1024
    grid: 1
    overlap: true

reference:
  source: ../kernels/accuracy_reference.cu
  launch:
    - zero: counts
    - kernel: "count_rows<{index_type}, {label_type}>"
      args: [indices, labels, rows, k, counts]
      block: 256
      grid: "min(ceil_div(rows, 256), 1024)"
    - {kernel: divide, args: [rows, counts, ratio], block: 1, grid: 1}
tolerance: {rel: 0, abs: 0}

x-values: &values
  indices: {uniform: [-1, k + 1]}
  labels: {uniform: [-1, k + 1]}
data:
  long_rows: *values
  short_rows: {<<: *values, when: "k > 1", shape: {k: short_k, rows: elements // short_k}}
