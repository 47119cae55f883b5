# The rows of each id; see docs/gather.md.
op: segment_group
source: ../kernels/group.cu
always_right: true

shape:
  index: {values: [i64, i32], key: false}
  rows: {up_to: [2**18, 2**21], max: 2**31 - 1}
  groups: {at: "rows // 15", max: 2**31 - 1}

params:
  blocks_per_sm: [2, 1]
  least_rows: [512, 2048] # of a block

let:
  blocks: "max(min(ceil_div(max(rows, groups // 4), least_rows), blocks_per_sm * gpu.sms, 512), 1)"

baseline:
  - {blocks_per_sm: 1}

args:
  ids: {in: index, shape: [rows]}
  order: {out: i32, count: rows}
  offsets: {out: i32, shape: ["groups + 1"]}
  status: {inout: i32, count: 1, optional: true}

scratch:
  counters: {type: u64, count: 2}
  keys: {type: u32, count: "2 * rows"}
  other_order: {type: u32, count: rows}
  counts: {type: u32, count: "1024 * (blocks + 1)"}
  # The reference's:
  pairs: {type: u64, count: rows}
  other_pairs: {type: u64, count: rows}

launch:
  - zero: counters
  - kernel: group_rows
    args: [ids, "index == i64", rows, groups, order, offsets, status, counters, keys, other_order, counts]
    block: 256
    grid: blocks
    shared: 44 * 1024

reference:
  source: ../kernels/group_reference.cu
  launch:
    - &each_row
      kernel: "make_pairs<{index}>"
      args: [ids, rows, groups, pairs, status]
      block: 256
      grid: "ceil_div(rows, 256)"
    - &merge {<<: *each_row, kernel: merge_runs, args: [pairs, rows, 1, other_pairs]}
    - {<<: *merge, args: [other_pairs, rows, 16, pairs]}
    - {<<: *merge, args: [pairs, rows, 16**2, other_pairs]}
    - {<<: *merge, args: [other_pairs, rows, 16**3, pairs]}
    - {<<: *merge, args: [pairs, rows, 16**4, other_pairs]}
    - {<<: *merge, args: [other_pairs, rows, 16**5, pairs]}
    - {<<: *merge, when: "rows > 16**6", args: [pairs, rows, 16**6, other_pairs]}
    - {<<: *merge, when: "rows > 16**6", args: [other_pairs, rows, 16**7, pairs]}
    - kernel: split_pairs
      args: [pairs, rows, groups, order, offsets]
      block: 256
      grid: "max(rows, groups) // 256 + 1"

data:
  even: {ids: {uniform: [0, "max(groups, 1)"]}}
  skewed: {ids: {zipf: "max(groups, 1)"}}
  # These are only checked.
  few: {timed: false, shape: {groups: 8}, ids: {uniform: [-1, 10]}}
  many: {timed: false, shape: {groups: 2**21}, ids: {uniform: [-1000, 2**21 + 1000]}}
