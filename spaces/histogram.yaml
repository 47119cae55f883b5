# bincount and histc. docs/histogram.md explains the strategies, and where each one wins.
source: ../kernels/histogram.cu
always_right: true
budget: 40

# ---- What the ops share -------------------------------------------------------------------------

x-integers: &integers [u8, i8, i16, i32, i64]
x-n: &n {up_to: [2**14, 2**17, 2**20, 2**23, 2**26]}
x-status: &status {inout: i32, count: 1, optional: true}

x-params: &params
  strategy: [smem, packed, cached, atomic]
  block_size: [1024, 512, 256]
  blocks_per_sm: [1, 2, 4]
  items_per_thread: [4, 1, 2, 8] # 16-byte loads
  prefetch: {values: [0, 1], when: "n > 2**20"}
  streaming: {values: [1, 0], when: "n > 2**20"}
  launch_bounds: [1, 0]
  # One block or cluster that clears the output itself saves a launch.
  alone: {values: [0, 1], when: "n <= 2**17 and bins <= 2048"}
  copies: {values: [1, 4, 16], when: "strategy == 'smem' and bins <= 2048"}
  max_slots: {values: [8192, 2048, 16384], when: "strategy == 'cached'"}
  # The share of L2 that one pass over the input gives to the output; 0 makes one pass.
  l2_percent: {values: [0, 20, 16], when: "strategy == 'cached' and bins > 2**21 and n > 2**20"}

x-sizes: &sizes
  # The dynamic shared memory that a block may have.
  room: "min(gpu.shared_per_block, gpu.shared_per_sm // blocks_per_sm - 1024) - 1024"
  passes_wanted: "ceil_div(800 * bins, l2_percent * gpu.l2_bytes) if l2_percent else 1"
  passes: "passes_wanted if 1 < passes_wanted <= 128 // widest else 1"
  tile: "block_size * items_per_thread * 16 // widest"
  cluster: "1 if not alone or gpu.cc < 90 else min(8, next_pow2(max(1, ceil_div(n, tile))))"
  bounds: "1024 if launch_bounds else 0"
  clear_blocks: "max(1, min(ceil_div(bins, 256), 8 * gpu.sms))"

x-grid: &grid
  part_bins: "round_up(ceil_div(bins, parts), 4)"
  resident: "max(1, gpu.sms * blocks_per_sm // (1 if strategy == 'cached' else parts))"
  blocks: >-
    cluster if alone else
    parts * max(1, min(ceil_div(n, tile), resident), ceil_div(n, most_per_block))

x-counting: &counting
  widest: sizeof(dtype)
  <<: *sizes
  most_per_block: 2**31 # so that no counter wraps
  bin_type: "u32 if bins < 2**31 else u64"
  by_value: "strategy == 'smem' and widest == 1"
  slot_bytes: "sizeof(bin_type) + 4"
  slots: "min(max_slots, prev_pow2(room // slot_bytes), next_pow2(max(2 * bins, 64)))"
  hot_bytes: 8 * 1024 + 16 + 128 # hot bins and spare words
  # The most bins in a part.
  capacity: "room - hot_bytes - 4 if strategy == 'packed' else room // (4 * copies) - 36"
  parts: >-
    passes if strategy == 'cached' else 1 if strategy == 'atomic' or by_value else
    max(1, ceil_div(bins, capacity))
  <<: *grid
  table_bytes: >-
    256 * 33 * 4 if by_value else
    4 * copies * round_up(part_bins + 1, 32) if strategy == 'smem' else
    hot_bytes + part_bins if strategy == 'packed' else
    slot_bytes * slots if strategy == 'cached' else 0

constraints:
  - "block_size * blocks_per_sm <= gpu.threads_per_sm"
  - "table_bytes <= room"
  - "strategy == 'cached' or parts <= 10" # each part reads all of x, so no call may get more
  - "strategy != 'packed' or not weighted"
  - "not alone or (parts == 1 and n * widest <= 2**17)"
# Their limits are bucket edges.
try_if:
  - "n <= 2**20 or block_size * blocks_per_sm * items_per_thread * (1 + prefetch) >= 2048"
  - "n > 2**17 or items_per_thread <= 2"
  - "not prefetch or items_per_thread <= 4"
  - "not alone or blocks_per_sm == 1"
  - "strategy != 'atomic' or (n <= 2**17 and bins > (1024 if weighted else 256))"
  - "strategy != 'packed' or (bins > 2**15 and widest > 1)"
  - "strategy == 'smem' or items_per_thread * 16 // widest <= 32"
  - "not (weighted and l2_percent)"
  # These rule out what would win on skewed data by giving up uniform data: a cache where shared
  # memory can hold the bins, and one pass where each atomic would go to DRAM.
  - >-
    strategy != 'cached' or weighted or gpu.shared_per_block < 160000 or
    bins > (2**20 if n > 2**23 else 2**18 if n > 2**20 else 2048)
  - "strategy != 'cached' or weighted or l2_percent or bins <= 2**21 or n <= 2**23"

x-defaults: &defaults
  - {strategy: smem, items_per_thread: 1, alone: 1, when: "bins <= 2048"}
  - {strategy: smem, items_per_thread: 1, when: "n <= 2**18 and bins <= 2**13"}
  - {strategy: smem, prefetch: 1, when: "sizeof(dtype) == 1 or bins <= max(2**13, min(n // 64, 2**14))"}
  - {strategy: smem, prefetch: 1, when: "n > 2**20 and 4 * bins <= 5 * gpu.shared_per_block"}
  - {strategy: packed, streaming: 0, when: "2**17 < bins <= min(n // 16, 7 * gpu.shared_per_block)"}
  - {strategy: atomic, block_size: 256, blocks_per_sm: 4, items_per_thread: 1, when: "n <= 2**16"}
  - {strategy: cached, items_per_thread: 1, max_slots: 2048, when: "n <= 2**20"}
  - {strategy: cached, items_per_thread: 2, l2_percent: 20, when: "n >= bins or n > 2**23"}
  - {strategy: packed, streaming: 0, when: "n > 2**20 and bins <= (2**20 if n > 2**23 else 2**18)"}
  - {strategy: cached, items_per_thread: 2}

# The common fixed rule, 1024 threads and at most one block for each SM, with the plainest strategy.
baseline:
  - {strategy: smem, items_per_thread: 2, streaming: 0}
  - {strategy: cached, items_per_thread: 2, streaming: 0}
  - {strategy: cached, items_per_thread: 2, streaming: 0, l2_percent: 20}
  - {strategy: packed, items_per_thread: 2, streaming: 0}

x-clear: &clear
  kernel: "clear<u64>"
  args: [counts, bins]
  block: 256
  grid: clear_blocks
  when: not alone

x-main: &main
  block: block_size
  grid: blocks
  cluster: cluster
  shared: "round_up(table_bytes, 16)"
  overlap: not alone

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
        up_to: [16, 256, 2048, 2**14, "gpu.shared_per_block * 6 // 25", 2**18, 2**20, 2**21, 10**7]
        max: 2**40
    tune_if: "sizeof(dtype) > 1 or bins == 256"
    params: *params
    let:
      weighted: 0
      <<: *counting
    defaults: *defaults
    args:
      x: {in: dtype, shape: [n]}
      counts: {out: i64, shape: [bins]}
      status: *status
    launch:
      - *clear
      - <<: *main
        kernel: "bincount<{dtype}, {bin_type}, {strategy}, Reading<{items_per_thread}, {prefetch}, {streaming}>, {bounds}>"
        args: [x, n, bins, counts, status, copies, slots, parts, part_bins, alone]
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
      weighted: 0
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
    launch:
      - {<<: *clear, when: "range == 'given' and not alone"}
      - &count
        <<: *main
        kernel: "histc<{dtype}, {bin_type}, {strategy}, Reading<{items_per_thread}, {prefetch}, {streaming}>, {bounds}>"
        args: [x, n, bins, lo, hi, 0, 0, counts, copies, slots, parts, part_bins, alone]
        when: "range == 'given'"
      - kernel: "find_ranges<{dtype}>"
        args: [x, n, ranges, counts, bins]
        block: 512
        grid: range_count
        when: "range == 'found'"
      - <<: *count
        args: [x, n, bins, lo, hi, ranges, range_count, counts, copies, slots, parts, part_bins, alone]
        overlap: true
        when: "range == 'found'"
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
      n: {up_to: [2**14, 2**17, 2**20, 2**26]}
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
      most_slots: "min(prev_pow2((room - 3 * 128) // slot_bytes), max_slots if strategy == 'cached' else 2**15)"
      slots: "min(most_slots, next_pow2(max(4 * bins, 64)))"
      parts: >-
        passes if strategy == 'cached' else 1 if strategy == 'atomic' else
        max(1, ceil_div(bins, most_slots * 7 // 8))
      <<: *grid
      table_bytes: "0 if strategy == 'atomic' else slot_bytes * slots + 3 * 128"
    defaults:
      - {strategy: smem, items_per_thread: 1, alone: 1, when: "n <= 2**14 and bins <= 1024"}
      - {strategy: smem, items_per_thread: 1, when: "n <= 2**20 and bins <= 1024"}
      - {strategy: atomic, block_size: 256, blocks_per_sm: 4, items_per_thread: 1, when: "n <= 2**16"}
      - {strategy: cached, items_per_thread: 1, max_slots: 2048, when: "n <= 2**20"}
      - {strategy: smem, copies: 4, when: "bins <= 1024"}
      - {strategy: smem, when: "bins <= gpu.shared_per_block // 16"}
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
        kernel: "bincount_weighted<{dtype}, {weight_type}, {bin_type}, {strategy}, Reading<{items_per_thread}, {prefetch}, {streaming}>, {bounds}>"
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
