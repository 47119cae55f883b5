# bincount and histc. docs/histogram.md explains the strategies, and where each one wins.
source: ../kernels/histogram.cu
always_right: true
budget: 40

# ---- What the ops share -------------------------------------------------------------------------

x-integers: &integers [u8, i8, i16, i32, i64]
x-n: &n {up_to: [2**12, 2**14, 2**17, 2**20, 2**23, 2**26]}
x-status: &status {inout: i32, count: 1, optional: true}

x-params: &params
  strategy: [smem, packed, partition, cached]
  block_size: {values: [1024, 512, 256], when: "strategy != 'partition'"}
  blocks_per_sm: {values: [1, 2, 4], when: "strategy != 'partition'"}
  items_per_thread: {values: [4, 1, 2], when: "strategy != 'partition'"} # 16-byte loads
  prefetch: {values: [0, 1], when: "strategy in ['smem', 'packed'] and n > 2**20"}
  # Blocks that clear the output themselves save a launch.
  alone: {values: [0, 1], when: "n <= 2**17 and (strategy == 'cached' or strategy == 'smem' and bins <= 2048)"}
  copies: {values: [1, 4], when: "strategy == 'smem' and bins <= 2048"}
  merge: {values: [0, 1], when: "strategy in ['smem', 'packed'] and bins > 2048 and n > 2**17"}
  max_slots: {values: [2048, 16384], when: "strategy == 'cached'"}

x-sizes: &sizes
  # The dynamic shared memory that a block may have.
  room: "min(gpu.shared_per_block, gpu.shared_per_sm // blocks_per_sm - 1024) - 1024"
  tile: "block_size * items_per_thread * 16 // widest"
  has_cache: "strategy not in ['smem', 'packed']"
  # Alone, `smem` is one cluster. With a cache, each block has a part and reads all of x.
  cluster: "1 if not alone or has_cache or gpu.cc < 90 else min(8, next_pow2(max(1, ceil_div(n, tile))))"
  cache_parts: "max(1, min(gpu.sms, ceil_div(bins, 80))) if alone else 1"
  clear_blocks: "max(1, min(ceil_div(bins, 1024), 4 * gpu.sms))"

x-grid: &grid
  part_bins: "round_up(ceil_div(bins, parts), 80)"
  resident: "max(1, gpu.sms * blocks_per_sm // parts)"
  blocks: >-
    parts * cluster if alone else
    parts * max(1, min(ceil_div(n, tile), resident), ceil_div(n, most_per_block))
  streaming: "parts == 1" # else the other parts need the input in L2

x-counting: &counting
  weighted: 0
  widest: sizeof(dtype)
  <<: *sizes
  most_per_block: 2**31 # so that no counter wraps
  bin_type: "u32 if bins < 2**31 else u64"
  by_value: "strategy == 'smem' and widest == 1"
  slot_bytes: "sizeof(bin_type) + 4"
  slots: "min(max_slots, prev_pow2(room // slot_bytes), next_pow2(max(2 * bins // cache_parts, 64)))"
  hot_bytes: 16 * 1024 + 16 + 128 # hot bins and spare words
  # The most bins in a part, and the bins in four bytes of a table that is merged.
  capacity: "((room - hot_bytes) // 4 * 5 if strategy == 'packed' else room // (4 * copies) - 32) // 80 * 80"
  per_word: "5 if strategy == 'packed' else 4"
  half_input: n * widest // 2 // 256 * 256
  # More parts make smaller tables, which helps them fit in scratch.
  parts_to_merge: "min(4, ceil_div(gpu.sms * blocks_per_sm * (bins + 320) * 4 // per_word, half_input)) if merge else 1"
  parts: "cache_parts if has_cache else 1 if by_value else max(parts_to_merge, ceil_div(bins, capacity))"
  <<: *grid
  table_bytes: >-
    slot_bytes * slots if has_cache else 256 * 33 * 4 if by_value else
    4 * copies * round_up(part_bins + 1, 32) if strategy == 'smem' else hot_bytes + part_bins // 5 * 4
  merged_bytes: part_bins // per_word * 4
  merges: "merge and not by_value and blocks * merged_bytes <= half_input"
  # The partition: see kernels/histogram/pieces.cuh. Each SM gets the same number of parts.
  partitions: "strategy == 'partition'"
  sorters: "1024 if room >= 128 * 1024 else 512"
  rows: bins // 32 + 1
  sorted_parts: "round_up(max(2, ceil_div(rows, (room - 8 * sorters - 16) // 128)), gpu.sms)"
  reciprocal: "ceil_div(2**32, sorted_parts)"
  sorted_bins: "32 * ceil_div(rows, sorted_parts)"
  sort_copies: "min(32, prev_pow2(max(1, 12 * sorters // (sorted_parts + 1))))"
  sort_bytes: "max(112 * sorters + 8 * sorted_parts + 4, 4 * sorted_bins + 16 + 8 * sorters)"
  one_piece: "384 + 64 * sorted_parts + n // (32 * sorters) * (64 * sorters + 2 * sorted_parts + 2)"
  work_bytes: >-
    min(half_input, one_piece, max(2**30, one_piece // 8)) if partitions else
    blocks * merged_bytes if merges else 0
  can_partition: "sort_copies >= 4 and sort_bytes <= room and rows <= 2**32 // sorted_parts - 1"

constraints:
  - "block_size * blocks_per_sm <= gpu.threads_per_sm"
  - "table_bytes <= room"
  - "parts <= 10 or alone" # each part reads all of x, so no large call may get more
  - "not weighted or (strategy not in ['packed', 'partition'] and not merge)"
  - "not alone or (n * widest <= 2**17 and (has_cache or parts == 1))"
  - "strategy != 'partition' or can_partition"
# These only save trials. Their limits are bucket edges.
try_if:
  - "n <= 2**17 or (block_size == 1024 and (n <= 2**20 or items_per_thread > 1))"
  - "n > 2**20 or items_per_thread <= 2 or (alone and has_cache)"
  - "blocks_per_sm == 1 if alone else n > 2**17 or block_size * blocks_per_sm == 1024"
  - "strategy == 'smem' or (widest > 1 and bins > 256)"
  - "strategy != 'packed' or (n > 2**20 and bins > gpu.shared_per_block // 4 and blocks_per_sm == 1)"
  - "strategy != 'partition' or (n > 2**20 and bins > gpu.shared_per_block // 4)"
  - "strategy != 'cached' or weighted or n <= 2**20 or not can_partition"

x-defaults: &defaults
  - {strategy: smem, items_per_thread: 1, alone: 1, when: "n <= 2**14 and bins <= 2048"}
  - strategy: smem
    items_per_thread: 2
    prefetch: 1
    merge: 1
    when: "sizeof(dtype) == 1 or bins <= max(2**13, min(n // 16, gpu.shared_per_block // 4))"
  - {strategy: packed, items_per_thread: 2, prefetch: 1, merge: 1, when: "n > 2**20 and 7 * bins <= 8 * gpu.shared_per_block"}
  - {strategy: partition, when: "n > 2**20"}
  - {strategy: cached, items_per_thread: 1}

# The common fixed rule, 1024 threads and at most one block for each SM, with the plainest strategy.
baseline:
  - {strategy: smem, items_per_thread: 2}
  - {strategy: cached, items_per_thread: 2, max_slots: 16384}

x-clear: &clear
  kernel: "clear<u64>"
  args: [counts, bins]
  block: 256
  grid: clear_blocks

x-main: &main
  block: block_size
  grid: blocks
  cluster: cluster
  shared: "round_up(table_bytes, 16)"
  overlap: not alone

x-clear-for-partition: &clear_for_partition
  kernel: "clear_for_partition<{sorters}>"
  args: [counts, bins, n, sorted_parts, work]
  block: 256
  grid: gpu.sms
  when: partitions

x-partition: &partition
  block: sorters
  grid: "max(gpu.sms, ceil_div(n, most_per_block))"
  shared: sort_bytes
  overlap: true

x-merge: &merge
  kernel: "merge_tables<{32 // per_word}>"
  args: [work, blocks, parts, merged_bytes, bins, counts]
  block: 256
  grid: "ceil_div(bins, 32 * per_word)"
  overlap: true
  when: merges

x-work: &work {type: u8, count: work_bytes, optional: true}

x-plain: &plain {block: 256, grid: "ceil_div(n, 256)"}

x-values: &values
  wide: {x: {uniform: [0, bins]}}
  narrow: {x: {uniform: [0, "max(2, bins // 100)"]}}
  skewed: {x: {zipf: bins}}
  sorted: {x: {ramp: [0, bins - 1]}}
  runs: {x: {normal: [bins // 2, bins / 16], run: 700}}
  stray: {x: {uniform: [-9, bins + 9]}, timed: false, when: "is_signed(dtype)"}

# ---- The ops ------------------------------------------------------------------------------------

ops:
  bincount:
    shape:
      dtype: {values: *integers, tune: [u8, i32, i64]}
      n: *n
      bins:
        up_to: [16, 256, 2048, 2**14, "gpu.shared_per_block * 6 // 25", 2**18, 2**20, 10**7]
        max: 2**40
    tune_if: "sizeof(dtype) > 1 or bins == 256"
    params: *params
    let: *counting
    defaults: *defaults
    args:
      x: {in: dtype, shape: [n]}
      counts: {out: i64, shape: [bins]}
      status: *status
    scratch:
      work: *work
    launch:
      - {<<: *clear, when: not (alone or partitions)}
      - <<: *main
        kernel: "bincount<{dtype}, {bin_type}, {strategy}, Reading<{items_per_thread}, {prefetch}, {streaming}>>"
        args: [x, n, bins, counts, status, copies, slots, parts, part_bins, alone, work]
        when: not partitions
      - *merge
      - *clear_for_partition
      - <<: *partition
        kernel: "bincount_partitioned<{dtype}, {sorters}>"
        args: [x, n, bins, counts, status, sort_copies, slots, sorted_parts, reciprocal, sorted_bins, work]
        when: partitions
    reference:
      source: ../kernels/histogram_reference.cu
      launch:
        - zero: counts
        - {<<: *plain, kernel: "plain_bincount<{dtype}>", args: [x, n, bins, counts, status]}
    data: *values

  histc:
    shape:
      dtype: {values: [f32, f16, bf16, f64, u8, i8, i16, i32, i64], tune: [f32, i64]}
      n: *n
      bins:
        up_to: [256, 2048, "gpu.shared_per_block * 6 // 25", 2**18, 2**20, 10**7]
        min: 1
        max: 2**40
      range: {values: [given, found], key: false}
    params: *params
    let:
      <<: *counting
      bound: "f64 if is_float(dtype) else i64"
      range_count: "min(ceil_div(n * widest + 8 * bins, 2**15), 2 * gpu.sms)"
    defaults: *defaults
    args:
      x: {in: dtype, shape: [n]}
      lo: {scalar: bound, value: 0}
      hi: {scalar: bound, value: bins}
      counts: {out: i64, shape: [bins]}
    scratch:
      ranges: {type: bound, count: 2 * range_count}
      work: *work
    launch:
      - {<<: *clear, when: "range == 'given' and not (alone or partitions)"}
      - *clear_for_partition
      - &count
        <<: *main
        kernel: "histc<{dtype}, {bin_type}, {strategy}, Reading<{items_per_thread}, {prefetch}, {streaming}>>"
        args: [x, n, bins, lo, hi, 0, 0, counts, copies, slots, parts, part_bins, alone, work]
        when: "range == 'given' and not partitions"
      - &count_partitioned
        <<: *partition
        kernel: "histc_partitioned<{dtype}, {sorters}>"
        args: [x, n, bins, lo, hi, 0, 0, counts, sort_copies, slots, sorted_parts, reciprocal, sorted_bins, work]
        when: "range == 'given' and partitions"
      - kernel: "find_ranges<{dtype}>"
        args: [x, n, ranges, counts, 0 if partitions else bins]
        block: 512
        grid: range_count
        when: "range == 'found'"
      - <<: *count
        args: [x, n, bins, lo, hi, ranges, range_count, counts, copies, slots, parts, part_bins, alone, work]
        overlap: true
        when: "range == 'found' and not partitions"
      - <<: *count_partitioned
        args: [x, n, bins, lo, hi, ranges, range_count, counts, sort_copies, slots, sorted_parts, reciprocal, sorted_bins, work]
        when: "range == 'found' and partitions"
      - *merge
    reference:
      source: ../kernels/histogram_reference.cu
      launch:
        - zero: counts
        - zero: ranges
        - {<<: *plain, kernel: "plain_range<{dtype}, {bound}>", args: [x, n, ranges], when: "range == 'found'"}
        - <<: *plain
          kernel: "plain_histc<{dtype}, {bound}>"
          args: [x, n, bins, lo, hi, "int(range == 'found')", ranges, counts]
    data:
      <<: *values
      special: {x: {uniform: [0, bins], special: 0.01}, timed: false, when: "is_float(dtype)"}

  bincount_weighted:
    shape:
      dtype: {values: *integers, tune: [i32, i64]}
      n: {up_to: [2**12, 2**14, 2**17, 2**20, 2**26]}
      bins: {up_to: [1024, 2**13, 2**16, 2**20], max: 2**40}
      weight_type: {values: [f32, f64, f16, bf16, u8, i8, u16, i16, u32, i32, u64, i64], tune: [f32]}
    params: *params
    let:
      weighted: 1
      widest: "max(sizeof(dtype), sizeof(weight_type))"
      <<: *sizes
      most_per_block: 2**22 # so that no fixed-point sum overflows
      rounds: weight_type == f32
      tiny: "n <= 2**12 and 0 < bins <= 2**19 // max(n, 256)"
      bin_type: "u32 if bins <= 2**24 else u64"
      slot_bytes: "sizeof(bin_type) + copies * (8 if rounds else 12)"
      most_slots: "min(prev_pow2((room - 3 * 128) // slot_bytes), max_slots if has_cache else 2**15)"
      slots: "min(most_slots, next_pow2(max(4 * bins // cache_parts, 64)))"
      parts: "cache_parts if has_cache else max(1, ceil_div(bins, most_slots * 7 // 8))"
      <<: *grid
      table_bytes: slot_bytes * slots + 3 * 128
      can_partition: 0
    defaults:
      - {strategy: smem, items_per_thread: 1, alone: 1, when: "n <= 2**14 and bins <= 1024"}
      - {strategy: smem, items_per_thread: 2, copies: 4, when: "bins <= max(1024, min(n // 256, gpu.shared_per_block // 16))"}
      - {strategy: cached, items_per_thread: 1, when: "n <= 2**20"}
      - {strategy: cached, items_per_thread: 2, max_slots: 16384}
    args:
      x: {in: dtype, shape: [n]}
      weights: {in: weight_type, shape: [n]}
      out: {out: "f32 if weight_type == f32 else f64", shape: [bins]}
      status: *status
    scratch:
      sums: {type: f64, count: bins}
    launch:
      - kernel: "sum_one_bin<{dtype}, {weight_type}, {f32 if rounds else f64}>"
        args: [x, weights, n, out, status]
        block: 256
        grid: bins
        when: tiny
      - {<<: *clear, args: [out, bins], when: "not (tiny or rounds or alone)"}
      - &sum
        <<: *main
        kernel: "bincount_weighted<{dtype}, {weight_type}, {bin_type}, {strategy}, Reading<{items_per_thread}, {prefetch}, {streaming}>>"
        args: [x, weights, n, bins, out, 0, status, copies, slots, parts, part_bins, alone]
        when: "not (tiny or rounds)"
      - {<<: *clear, args: [sums, bins], when: "rounds and not (tiny or alone)"}
      - <<: *sum
        args: [x, weights, n, bins, sums, out, status, copies, slots, parts, part_bins, alone]
        when: rounds and not tiny
      - {<<: *clear, kernel: "round_to<f32>", args: [sums, bins, out], overlap: true, when: "rounds and not (tiny or alone)"}
    reference:
      source: ../kernels/histogram_reference.cu
      launch:
        - zero: sums
        - {<<: *plain, kernel: "plain_weighted<{dtype}, {weight_type}>", args: [x, weights, n, bins, sums, status]}
        - kernel: "plain_convert<{f32 if weight_type == f32 else f64}>"
          args: [sums, bins, out]
          block: 256
          grid: "ceil_div(bins, 256)"
    data: *values

  bincount_largest:
    shape:
      dtype: {values: *integers, tune: [u8, i32, i64]}
      n: {up_to: [2**14, 2**20, 2**26]}
    budget: 12
    params:
      block_size: [512, 256, 1024]
      blocks_per_sm: [4, 2, 16, 64]
      items_per_thread: [4, 2, 8]
    constraints: []
    try_if: []
    baseline: [{block_size: 1024, blocks_per_sm: 2}]
    let:
      blocks: >-
        1 if n * sizeof(dtype) <= 2**16 else
        min(ceil_div(n * sizeof(dtype), block_size * items_per_thread * 16), gpu.sms * blocks_per_sm)
    args:
      x: {in: dtype, shape: [n]}
      largest: {out: i64, shape: []}
    launch:
      - {kernel: "clear<u64>", args: [largest, 1], block: 32, grid: 1, when: "blocks > 1"}
      - kernel: "find_largest<{dtype}, {items_per_thread}>"
        args: [x, n, largest]
        block: block_size
        grid: blocks
        overlap: "blocks > 1"
    reference:
      source: ../kernels/histogram_reference.cu
      launch:
        - zero: largest
        - {<<: *plain, kernel: "plain_largest<{dtype}>", args: [x, n, largest]}
    data:
      bell: {x: {normal: [100, 9]}}
      any: {x: {bits: true}, timed: false}
