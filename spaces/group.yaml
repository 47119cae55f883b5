# The rows of each id; see docs/gather.md.
op: segment_group
source: ../kernels/group.cu
always_right: true

shape:
  index: {values: [i64, i32], key: false}
  rows: {up_to: [2**18, 2**21], max: 2**31 - 1}
  groups: {at: "rows // 15", max: 2**31 - 1}

params:
  items: [16, 8, 4]

let:
  tiles: "ceil_div(rows, 256 * items)"
  key_bits: "log2(max(groups, 1)) + 1"
  passes: "ceil_div(key_bits, 10) if rows else 0"
  bits: "ceil_div(key_bits, max(passes, 1))"
  digits: "2**min(bits, 10)"

defaults:
  - {items: 4, when: "rows <= 2**18"}
  - {}
baseline:
  - {items: 8}

args:
  ids: {in: index, shape: [rows]}
  order: {out: i32, count: rows}
  offsets: {out: i32, shape: ["groups + 1"]}
  status: {inout: i32, count: 1, optional: true}

scratch:
  keys: {type: u32, count: rows}
  other_keys: {type: u32, count: "rows if passes > 1 else 0"}
  other_order: {type: i32, count: "rows if passes > 1 else 0"}
  counts: {type: u32, count: "digits * tiles"}
  totals: {type: u32, count: digits}
  # The reference's:
  pairs: {type: u64, count: rows}
  other_pairs: {type: u64, count: rows}

# Passes are named by how many are left, so that the last always writes `keys` and `order`.
x-passes:
  - &all {ids: ids, wide: "index == i64", keys: keys, order: order, rows: rows, groups: groups,
          tiles: tiles, shift: 0, bits: bits}
  - &other {<<: *all, keys: other_keys, order: other_order}
  - &four {struct: Pass, fields: *all}
  - &three {struct: Pass, fields: {<<: *other, shift: "(passes - 3) * bits"}}
  - &two {struct: Pass, fields: {<<: *all, shift: "(passes - 2) * bits"}}
  - &one {struct: Pass, fields: {<<: *other, shift: "(passes - 1) * bits"}}

x-steps:
  - &count {kernel: "count_digits<{items}>", block: 256, grid: tiles}
  - &scan {kernel: scan_counts, args: [tiles, counts, totals], block: 256, grid: digits, overlap: true}
  - &place
    kernel: "place_rows<{items}>"
    block: 256
    grid: tiles
    shared: "2048 * items + 20 * digits"
    overlap: true

launch:
  - {<<: *count, when: "passes >= 4", args: [*four, counts, status]}
  - {<<: *scan, when: "passes >= 4"}
  - {<<: *place, when: "passes >= 4", args: [*four, counts, totals, other_keys, other_order]}
  - {<<: *count, when: "passes >= 3", args: [*three, counts, status], overlap: "passes > 3"}
  - {<<: *scan, when: "passes >= 3"}
  - {<<: *place, when: "passes >= 3", args: [*three, counts, totals, keys, order]}
  - {<<: *count, when: "passes >= 2", args: [*two, counts, status], overlap: "passes > 2"}
  - {<<: *scan, when: "passes >= 2"}
  - {<<: *place, when: "passes >= 2", args: [*two, counts, totals, other_keys, other_order]}
  - {<<: *count, when: "passes >= 1", args: [*one, counts, status], overlap: "passes > 1"}
  - {<<: *scan, when: "passes >= 1"}
  - {<<: *place, when: "passes >= 1", args: [*one, counts, totals, keys, order]}
  - kernel: find_offsets
    args: [keys, rows, groups, offsets]
    block: 256
    grid: "groups // 256 + 1"
    overlap: "passes > 0"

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
