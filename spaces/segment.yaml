# Segment reduce and its gradients; see docs/segment.md.
source: ../kernels/segment.cu
always_right: true
budget: 40

x-layout: &layout
  by_ids: {values: [0, 1], key: false}
  index: {values: [i64, i32], key: false}
  align: {values: [16, 8, 4, 2], key: false} # of all the arrays of dtype
  rows: {at: "min(length, 2**28 // (words * (16 if aligned else sizeof(dtype))))"}
  width:
    at: >-
      (4 if words == 8 else words) * 16 // sizeof(dtype) if aligned
      else 1 if words == 2 else 3 if words == 8 else 11 if words == 16 else 17 if words == 32 else 301
  segments: {at: "min(length, 1000)"}
  length: # only narrow rows tell a few million from more
    from: "max(rows, segments) if width * sizeof(dtype) <= 32 else min(max(rows, segments), 2**22)"
    up_to: [2**11, 2**14, 2**18, 2**22, 2**26]
  # Whether rows are made of 16-byte words, and how many of the widest possible words make one.
  aligned: {from: "int(gcd(width * sizeof(dtype), align) == 16)", values: [1, 0]}
  words:
    from: "width * sizeof(dtype) // max(gcd(width * sizeof(dtype), align), sizeof(dtype))"
    up_to: [2, 8, 16, 32, 128]

x-geometry: &geometry
  row_bytes: "width * sizeof(dtype)"
  word_bytes: "max(gcd(row_bytes, min(align, vector_bytes)), sizeof(dtype))"
  per_word: "word_bytes // sizeof(dtype)"
  vectors: "width // per_word"
  total_bytes: "per_word * max(sizeof(dtype), 4)"
  wide: "index == i64"
  exact_type: "f64 if is_float(dtype) else i64"
  path_items: "rows + segments + 1"
  # For unsorted ids:
  row_type: "u64 if by_ids and max(rows, 2 * segments) >= 2**32 else u32"
  sorted_rows: "rows if by_ids else 0"
  sorting_blocks: "min(ceil_div(path_items * max(vectors, 1), 1024), 2 * gpu.sms, 512) if sorted_rows else 0"
  sorting_bytes: "44 * 1024 if by_ids else 0" # also enough for a chunk of sorted rows

x-sort-scratch: &sort_scratch
  pairs: {type: row_type, count: "(4 if segments >= 1024 else 2) * sorted_rows"} # a second pass needs more
  counts: {type: row_type, count: "1024 * (min(sorting_blocks, rows // 512 + 1) + 1) if sorted_rows else 0"}

x-scratch: &scratch
  # The reference's:
  sizes: {type: u64, count: segments}
  members: {type: u64, count: segments}

x-reference:
  - &flag_ids
    when: by_ids
    kernel: flag_ids
    args: [indices, wide, rows, segments, status]
    block: 256
    grid: "ceil_div(rows, 256)"
  - &zero_sizes {zero: sizes, when: by_ids}
  - &count_ids {<<: *flag_ids, kernel: count_ids, args: [indices, wide, rows, segments, sizes, members]}

x-data: &indices
  ramp: [0, "max(segments - 1, 0) if by_ids else rows"]
  jitter: true

# Only checked, and on few of a large bucket's rows.
x-unsorted:
  - &scattered
    timed: false
    shape: &few_ids
      by_ids: 1
      rows: "min(rows, 2**18 + 999)"
      segments: "ceil_div(min(rows, 2**18), 7)"
    indices: {uniform: ["-1 - segments // 8", "segments + segments // 8 + 1"]}
  - &hot
    timed: false
    indices: {zipf: "max(segments, 1)"}

ops:
  segment_reduce:
    shape:
      dtype: {values: [f32, bf16, f64, f16, i32, i64], tune: [f32, bf16, f64]}
      how: {values: [sum, mean, min, max], key: false}
      by_ids: {values: [0, 1, 2], key: false} # 2 lets unsorted rows be added in any order
      <<: *layout
    require:
      - {that: "how != 'mean' or is_float(dtype)", else: "a mean needs a floating-point type"}
    tune_if: "words <= 8 if length > 2**22 else words <= 32 if length > 2**18 else dtype != f64"
    params:
      strategy: [direct, staged, local]
      block_size: [256, 64, 128, 512, 1024]
      blocks_per_sm: [4, 1, 2, 8, 16, 32]
      rows_per_thread: [4, 8, 16, 32]
      vector_bytes: {values: [16, 8], when: "aligned and strategy == 'direct'"}
      max_lanes: {values: [32, 2, 4, 8, 128], when: "strategy != 'staged' and words > 2"}
      columns: {values: [1, 2, 4], when: "strategy == 'direct' and not aligned and words > 32"}
      join_lanes: {values: [4, 1, 8], when: "strategy != 'local' and words > 2"}
    let:
      <<: *geometry
      staged: "strategy == 'staged'"
      thread_columns: "min(columns, max(16 // total_bytes, 1))"
      items: >-
        min(rows_per_thread, 256 // total_bytes) - 1 if staged
        else min(rows_per_thread, 128 // (max(word_bytes, 4) * thread_columns), 16)
      # Narrow tiles of direct must be whole cache lines.
      most_lanes: "max(max_lanes, 32) if strategy == 'direct' and row_bytes % 128 else max_lanes"
      # A row that is a little too wide for one tile is not worth a second.
      across: "max(ceil_div(vectors, thread_columns), 1)"
      one_tile: "staged or strategy == 'direct' and across <= min(most_lanes * 3 // 2, block_size)"
      tiles: "1 if one_tile else ceil_div(across, most_lanes)"
      lanes: "across if tiles == 1 else most_lanes"
      workers: "block_size // 32 * (32 // lanes) if staged else block_size // lanes"
      blocks_per_tile: "max(gpu.sms * blocks_per_sm // tiles, 1)"
      # A chunk is short enough for its map to be small, and for no thread to add long runs...
      round: "workers * items if staged else 1"
      longest: "max(min(2**15, 128 * block_size, 512 * workers) // round, 1) * round - 63"
      waves: "ceil_div(path_items, blocks_per_tile * longest)"
      # ...but long enough to keep scratch under 2% of x plus 1 MiB.
      most_chunks: "max((rows * row_bytes // 50 + 2**20 - 512) // (2 * vectors * total_bytes + 16), 1)"
      wanted: "ceil_div(path_items, min(blocks_per_tile * waves, most_chunks))"
      capacity: "min(round_up(wanted + 63, round), 2**15) // 64 * 64"
      map_words: &map_words "capacity // 32 + 2" # a bit for each item
      map_bytes: &map_bytes "8 * map_words" # each word has a rank
      chunks: "ceil_div(path_items, capacity)"
      # Each block of local reads all ids, so many ids get fewer and larger blocks.
      many_ids: "by_ids and rows > 2**12"
      local_threads: "max(block_size, 512) if many_ids else block_size"
      local_blocks: "max(gpu.sms // tiles, 1) if many_ids else blocks_per_tile"
      owned: "min(max(ceil_div(segments, local_blocks), 1), 1024 if by_ids else 256)"
      check: "'ids' if by_ids else 'all_offsets' if segments <= 4 * block_size else 'own_offsets'"
      piece_bytes: "total_bytes + max(word_bytes, 8)"
      workspace: >-
        max(capacity, block_size * thread_columns * piece_bytes,
            block_size * ((items + 1) * total_bytes + 1) if staged else 0)
      # Short odd rows share sectors, which must stay in the caches for the next row.
      streaming: "staged or aligned or row_bytes >= 1024"
      eager_blocks: "0 if by_ids or 16 * segments > rows else gpu.sms * 1024 // block_size"
      seam_lanes: "max(min(join_lanes, vectors), 1)"
      joining_warps: "ceil_div(chunks, 32 // seam_lanes) * ceil_div(vectors, seam_lanes) if chunks > 1 else 0"
      # Unsorted rows go by atomics where that beats a sort: if they are narrow, or few.
      row_total_bytes: "vectors * total_bytes"
      scatters: >-
        by_ids == 2 and 0 < rows < 2**28 and segments <= 4 * rows and 0 < width <= 2**14
        and (row_total_bytes <= 128 or max(rows, segments) * row_total_bytes <= 2**26)
      samples: "rows // 128 if scatters else 0"
      # Otherwise they are sorted, and cut into chunks again.
      sorted_tiles: "max(ceil_div(vectors, 64), 1)"
      sorted_lanes: "max(ceil_div(vectors, sorted_tiles), 1)"
      sorted_blocks: "max(sorting_blocks // sorted_tiles, 1)"
      sorted_waves: "ceil_div(path_items, sorted_blocks * min(256 // sorted_lanes * 512, 8192))"
      sorted_capacity: "min(round_up(ceil_div(path_items, min(sorted_blocks * sorted_waves, most_chunks)), 64), 8192)"
      sorted_chunks: "ceil_div(path_items, sorted_capacity) if sorted_rows else 0"
      sorted_words: "sorted_capacity // 32 + 2"
      seam_count: "max(chunks, sorted_chunks) if max(chunks, sorted_chunks) > 1 else 0"
      join_threads: "256 if by_ids else 128"
    constraints:
      - "not staged or 0 < words <= 32"
      # One block of local may get all rows, so they are few and it has many in flight.
      - >-
        strategy != 'local' or length <= 2**14
        and block_size * rows_per_thread >= min(max_lanes, words) * (128 if length <= 2**11 else 1024)
    try_if:
      # With so few rows, scratch and a second launch cost callers more than they save on skewed data.
      - "strategy == 'local' or not (2**11 < length <= 2**14 and 8 < words <= 32 and gpu.shared_per_block > 2**17)"
      - "strategy != 'direct' or words > 2 or block_size * blocks_per_sm == 1024"
      - "strategy == 'direct' or block_size <= 512"
      - "staged or block_size >= 128"
      - "strategy != 'local' or max_lanes <= 8 or words <= 2"
      - "strategy != 'local' or block_size * blocks_per_sm <= (512 if words <= 16 else 1024)"
      - "256 <= block_size * blocks_per_sm <= (4096 if staged else 2048)"
      - >-
        rows_per_thread in [4, 8] if strategy == 'local' or columns > 1 or aligned and not staged
        else rows_per_thread in [8, 16] if aligned or not staged
        else rows_per_thread >= 16
      - >-
        strategy != 'direct' or max_lanes == 32 or max_lanes == 8 and aligned and words > 8
        or max_lanes == 128 and words > 32
    defaults:
      - {strategy: local, max_lanes: 8, blocks_per_sm: 2, when: "length <= 2**11"}
      - {strategy: local, max_lanes: 4, block_size: 512, blocks_per_sm: 1, rows_per_thread: 8, when: "words <= 32"}
      - {strategy: staged, block_size: 128, blocks_per_sm: 32, rows_per_thread: 32, when: "not aligned and words <= 2"}
      - {strategy: staged, rows_per_thread: 32, join_lanes: 1, when: "not aligned and words <= 16"}
      - {strategy: staged, blocks_per_sm: 2, rows_per_thread: 8, when: "words <= 2 or words <= 8 and sizeof(dtype) > 2"}
      - {columns: 4, join_lanes: 8, when: "not aligned and words > 32"}
      - {rows_per_thread: 16, when: "not aligned"}
      - {}
    baseline:
      - {block_size: 1024, blocks_per_sm: 1, rows_per_thread: 8}
    args:
      x: &x {in: dtype, shape: [rows, width], align: align}
      indices: &indices_arg {in: index, shape: ["rows if by_ids else segments + 1"]}
      fill: {scalar: "f32 if sizeof(dtype) == 2 else dtype", value: 3}
      out: {out: dtype, shape: [segments, width], align: align}
      status: &status {inout: i32, count: 1, optional: true}
    scratch:
      <<: [*scratch, *sort_scratch]
      handover: {type: i64, count: "3 if by_ids or chunks > 1 else 0"}
      seams: {type: b128, count: seam_count}
      partials: {type: u8, count: "2 * seam_count * row_total_bytes"}
      tallies: {type: u32, count: "4 + 3 * segments + 2 * samples if scatters else 0"}
      spares: {type: u8, count: "samples * row_total_bytes"}
      wide_totals: {type: u8, count: "segments * row_total_bytes if scatters and sizeof(dtype) == 2 else 0"}
      runs: &runs {type: exact_type, count: "rows // 1024 * width"}
      totals: &totals {type: exact_type, count: "segments * width"}
    launch:
      - when: "strategy == 'local'"
        kernel: "reduce_local<{dtype}, How::{how}, {per_word}, {items}, Check::{check}>"
        args: [x, indices, wide, rows, segments, vectors, fill, out, status, owned, lanes, tiles]
        block: local_threads
        grid: "max(ceil_div(segments, owned), 1) * tiles"
        shared: "local_threads * piece_bytes + 4 * (owned + 1) + (16 * owned + 5 * rows + 8 if by_ids else 0)"
      - when: "strategy != 'local'"
        kernel: "reduce<{dtype}, How::{how}, {per_word}, {strategy}, {items}, {thread_columns}, {streaming}>"
        args: [x, indices, "by_ids > 0", wide, rows, segments, vectors, fill, out, status,
               capacity, map_words, lanes, tiles, seams, partials, eager_blocks, handover]
        block: block_size
        grid: "chunks * tiles"
        shared: "map_bytes + workspace"
      - when: "strategy != 'local'"
        kernel: "join<{dtype}, How::{how}, {per_word}, {by_ids > 0}, {row_type}>"
        args: [x, indices, "by_ids > 0", wide, rows, segments, vectors, fill, out, status, chunks, seam_lanes,
               seams, partials, handover, sorting_blocks, pairs, counts, scatters, tallies, spares, wide_totals,
               sorted_chunks, sorted_capacity, sorted_words, sorted_lanes, sorted_tiles]
        block: join_threads
        grid: "max(ceil_div(32 * joining_warps, join_threads), sorting_blocks)"
        shared: sorting_bytes
        overlap: true
    reference:
      source: ../kernels/segment_reference.cu
      launch:
        - *flag_ids
        - *zero_sizes
        - *count_ids
        - &start_totals
          when: by_ids
          kernel: "start_totals<{dtype}>"
          args: [x, width, segments, sizes, members, 3, totals]
          block: 128
          grid: "ceil_div(segments * width, 128)"
        - &add_to_totals
          <<: *start_totals
          kernel: "add_to_totals<{dtype}, How::{how}>"
          args: [x, indices, wide, rows, width, segments, members, totals]
          grid: "ceil_div(rows * width, 128)"
        - &finish_totals
          <<: *start_totals
          kernel: "finish_totals<{dtype}, How::{how}>"
          args: [totals, width, segments, sizes, out]
        - &reduce_runs
          when: not by_ids
          kernel: "reduce_runs<{dtype}, How::{how}>"
          args: [x, rows, width, runs]
          block: 64
          grid: "ceil_div(rows // 1024 * width, 64)"
        - &reduce_segments
          when: not by_ids
          kernel: "reduce_segments<{dtype}, How::{how}>"
          args: [x, indices, wide, rows, width, segments, runs, 3, out]
          block: 128
          grid: "ceil_div(segments * width, 128)"
    data:
      short:
        shape: {segments: "ceil_div(rows, 12)"}
        indices: *indices
      skewed:
        shape:
          segments: "ceil_div(rows, 64)"
          how: "'mean' if is_float(dtype) else 'sum'"
          width: "width * 25 // 32 if aligned and words == 32 else width"
        indices: {<<: *indices, power: 12}
      # With few rows, launches cost more than any layout does, and looking up ids matters.
      giant:
        when: "length > 2**14 or words > 32"
        shape: {segments: 1}
        indices: *indices
      ids:
        when: "length <= 2**14"
        shape: {segments: "ceil_div(rows, 8)", by_ids: 1}
        indices: *indices
      special:
        timed: false
        expect_nan: true
        shape: {segments: "ceil_div(rows, 5)", how: "'max'", by_ids: 1}
        x: {uniform: [-9, 9], special: 0.01}
        indices: {<<: *indices, power: 3}
      scattered:
        <<: *scattered
        expect_nan: true
        shape: {<<: *few_ids, how: "'max'"}
        x: {uniform: [-9, 9], special: 0.01}
      hot:
        <<: *hot
        shape: {<<: *few_ids, how: "'sum'", by_ids: 2}

  # The gradient of sum and mean.
  segment_spread:
    shape:
      dtype: &floats {values: [f32, bf16, f64, f16], tune: [f32, bf16]}
      how: {values: [sum, mean], key: false}
      <<: *layout
    budget: 24
    tune_if: &large_or_small >-
      rows * width > 2**22 and (words <= 32) == (length > 2**18) and (words <= 8 or length <= 2**22)
      or 2**11 < length <= 2**14 and dtype == f32
    params:
      strategy: [direct, staged, flat]
      gather: [0, 1] # whether a sum by ids does without a map
      block_size: [128, 256, 512, 1024]
      blocks_per_sm: [64, 1, 2, 4, 8, 16, 32]
      max_lanes: {values: [32, 128], when: "strategy == 'direct' and words > 32"}
    let:
      vector_bytes: 16
      <<: *geometry
      gathers: "gather and by_ids and how == 'sum'"
      staged: "strategy == 'staged'"
      # Few wide rows are cut into tiles after all, to fill the GPU.
      flat: >-
        strategy == 'flat' and not gathers
        and (words <= 64 or words <= 2**14 and path_items >= 128 * gpu.sms)
      method: "'staged' if staged else 'flat' if flat else 'direct'"
      items: "min(32, 128 // word_bytes) - 1 if staged else 8"
      lanes: "max(min(vectors, max_lanes), 1)"
      tiles: "1 if flat else max(ceil_div(vectors, lanes), 1)"
      workers: "block_size // 32 * (32 // lanes) if staged else block_size // lanes"
      blocks_per_tile: "max(gpu.sms * blocks_per_sm // tiles, 1)"
      round: "1 if flat else workers * items"
      longest: "max(min(2**15, 64 * block_size) // round, 1) * round - 63"
      waves: "ceil_div(path_items, blocks_per_tile * max(longest, 1))"
      wanted: "ceil_div(path_items, blocks_per_tile * waves)"
      capacity: "min(round_up(wanted + 63, round), 2**15) // 64 * 64"
      map_words: *map_words
      map_bytes: *map_bytes
      blocks: "ceil_div(path_items, capacity) * tiles"
      few_offsets: "segments <= 24 * (block_size - 64) and blocks * segments <= 2**20"
      check: "'ids' if by_ids else 'all_offsets' if few_offsets else 'own_offsets'"
      table_bytes: &table_bytes "2 * capacity + 16" # where each part of a chunk starts
      held: "40 * block_size // max(row_bytes, 1) if how == 'mean' else 0" # rows of shares
      stage_bytes: >-
        block_size * ((items + 1) * word_bytes + 1) if staged
        else table_bytes + held * row_bytes if flat else 0
    constraints:
      - "not staged or 0 < words <= 32"
    try_if:
      - "strategy != 'flat' or not aligned and words > 8"
      - "(256 if length <= 2**18 else 1024) <= block_size * blocks_per_sm <= 16384"
    defaults:
      - {gather: 1, blocks_per_sm: 8, when: "rows * words <= 2**18"}
      - {strategy: staged, blocks_per_sm: 32, when: "words <= (2 if aligned else 8)"}
      - {strategy: flat, block_size: 256, blocks_per_sm: 16}
      - {}
    baseline:
      - {block_size: 1024, blocks_per_sm: 1}
    args:
      grad: &grad {in: dtype, shape: [segments, width], align: align}
      indices: *indices_arg
      grad_x: &grad_x {out: dtype, shape: [rows, width], align: align}
      status: *status
    scratch:
      <<: *scratch
      handover: {type: i64, count: "3 if by_ids else 0"}
      segment_sizes: {type: row_type, count: "segments if by_ids and how == 'mean' else 0"}
    launch:
      - when: gathers
        kernel: "gather<{word_bytes}, 2>"
        args: [grad, indices, by_ids, wide, rows, segments, vectors, grad_x, status, lanes, tiles]
        block: block_size
        grid: "ceil_div(rows, block_size // lanes * 2) * tiles"
      - when: "not gathers"
        kernel: "spread<{dtype}, {how == 'mean'}, {per_word}, {method}, {items}, Check::{check}>"
        args: [grad, indices, wide, rows, segments, vectors, grad_x, status,
               capacity, map_words, table_bytes, held, lanes, tiles, handover]
        block: block_size
        grid: blocks
        shared: "map_bytes + max(capacity, table_bytes * (how == 'mean') + stage_bytes)"
      - when: "by_ids and not gathers"
        kernel: "respread<{dtype}, {how == 'mean'}, {per_word}, {row_type}>"
        args: [grad, indices, by_ids, wide, rows, segments, vectors, grad_x, status, handover, segment_sizes]
        block: 256
        grid: "min(ceil_div(sorted_rows * max(vectors, 1), 2048), 4 * gpu.sms)"
        overlap: true
    reference:
      source: ../kernels/segment_reference.cu
      launch:
        - *flag_ids
        - *zero_sizes
        - *count_ids
        - kernel: "spread_gradient<{dtype}>"
          args: [grad, indices, by_ids, wide, rows, width, segments, sizes, "how == 'mean'", grad_x]
          block: 256
          grid: "ceil_div(rows * width, 256)"
    data:
      short:
        shape: {segments: "ceil_div(rows, 12)"}
        indices: *indices
      skewed:
        shape: {segments: "ceil_div(rows, 64)", how: "'mean'", by_ids: 1}
        indices: {<<: *indices, power: 12}
      ids:
        shape: {segments: "ceil_div(rows, 12)", by_ids: 1}
        indices: *indices
      scattered: *scattered
      hot:
        <<: *hot
        shape: {<<: *few_ids, how: "'mean'"}

  # The gradient of min and max.
  segment_route:
    shape:
      dtype: *floats
      how: {values: [max], key: false} # a minimum is no different
      <<: *layout
    budget: 20
    tune_if: *large_or_small
    params:
      strategy: [runs, rows]
      block_size: [256, 128, 512, 1024]
      blocks_per_sm: [8, 1, 2, 4, 16, 32]
      vector_bytes: {values: [16, 8], when: "aligned and sizeof(dtype) == 2"}
    let:
      <<: *geometry
      by_rows: "strategy == 'rows'"
      items: "min(4 if aligned else 8, 128 // max(2 * word_bytes, total_bytes * 2))"
      lanes: "max(min(vectors, 32), 1)"
      tiles: "max(ceil_div(vectors, lanes), 1)"
      blocks_per_tile: "max(gpu.sms * blocks_per_sm // tiles, 1)"
      # Shared memory takes two bits an element, and 18 an item, or by rows 34.
      longest: "min(2**15, min(block_size, 512) * 720 // (lanes * per_word + 9 + 8 * by_rows))"
      waves: "ceil_div(path_items, blocks_per_tile * longest)"
      most_chunks: "max((path_items * row_bytes // 50 + 2**19) // (12 * width + 64), 1)"
      wanted: "ceil_div(path_items, min(blocks_per_tile * waves, most_chunks))"
      capacity: "min(round_up(wanted, 64), 2**15)"
      chunks: "ceil_div(path_items, capacity)"
      map_words: *map_words
      map_bytes: *map_bytes
      table_bytes: *table_bytes
      tie_words: "capacity // 32 + 1" # for each column
      correcting: "chunks * tiles if chunks > 1 else 0"
      batch_bits: "max(log2(max(rows, 1)) // 2 - 1, 7)" # batches of about the root of the rows
    constraints:
      - "not by_rows or row_bytes < 2**32"
    try_if:
      - "1024 <= block_size * blocks_per_sm <= 4096"
      - "by_rows or words > 8"
    defaults:
      - {strategy: rows, when: "sizeof(dtype) > 2 or words <= 8 or not aligned"}
      - {}
    baseline:
      - {block_size: 1024, blocks_per_sm: 1}
    args:
      grad: *grad
      x: *x
      out: {in: dtype, shape: [segments, width], align: align}
      indices: *indices_arg
      grad_x: *grad_x
      status: *status
    scratch:
      <<: [*scratch, *sort_scratch]
      handover: {type: i64, count: "3 if by_ids or chunks > 1 else 0"}
      batch_takers: {type: row_type, count: "(sorted_rows >> batch_bits) * width"}
      outer_parts: {type: i64, count: "8 * chunks if chunks > 1 else 0"}
      own_ties: {type: u16, count: "2 * chunks * width if chunks > 1 else 0"}
      total_ties: {type: u64, count: "chunks * width if chunks > 1 else 0"}
      runs: *runs
      totals: *totals
      tie_counts: {type: u64, count: "segments * width"}
    launch:
      - {zero: total_ties, when: "chunks > 1"}
      - kernel: "route<{dtype}, {per_word}, {items}, {by_rows}>"
        args: [grad, x, out, indices, by_ids, wide, rows, segments, vectors, grad_x, status,
               capacity, map_words, table_bytes, tie_words, lanes, tiles,
               outer_parts, own_ties, total_ties, handover]
        block: block_size
        grid: "chunks * tiles"
        shared: "map_bytes + (1 + by_rows) * table_bytes + 8 * tie_words * lanes * per_word + 4"
      - kernel: "reroute<{dtype}, {per_word}, {by_ids > 0}, {row_type}>"
        args: [grad, x, out, indices, by_ids, wide, rows, segments, vectors, grad_x, status,
               lanes, tiles, "2 * correcting", outer_parts, own_ties, total_ties,
               handover, sorting_blocks, pairs, counts, batch_bits, batch_takers]
        block: 256
        grid: "max(min(correcting, (2 if by_ids else 4) * gpu.sms), sorting_blocks)"
        shared: sorting_bytes
        overlap: true
    reference:
      source: ../kernels/segment_reference.cu
      launch:
        - *flag_ids
        - zero: tie_counts
        - kernel: "count_ties<{dtype}>"
          args: [x, out, indices, by_ids, wide, rows, width, segments, tie_counts]
          block: 256
          grid: "ceil_div(rows * width, 256)"
        - kernel: "route_gradient<{dtype}>"
          args: [grad, x, out, indices, by_ids, wide, rows, width, segments, tie_counts, grad_x]
          block: 256
          grid: "ceil_div(rows * width, 256)"
    data:
      short: &with_maxima
        shape: {segments: "ceil_div(rows, 12)"}
        x: {normal: [0, 1]}
        indices: *indices
        setup: [*zero_sizes, *count_ids, *start_totals, *add_to_totals, *finish_totals,
                *reduce_runs, *reduce_segments]
      skewed:
        <<: *with_maxima
        shape: {segments: "ceil_div(rows, 64)"}
        indices: {<<: *indices, power: 12}
      tied:
        <<: *with_maxima
        timed: false
        shape: {segments: "ceil_div(rows, 64)", by_ids: 1}
        x: {uniform: [0, 1], run: 97, special: 0.001}
        indices: {<<: *indices, power: 12}
      scattered:
        <<: [*scattered, *with_maxima]
        x: {uniform: [0, 1], run: 97, special: 0.001}
      hot:
        <<: [*hot, *with_maxima]
        shape: *few_ids
        x: {ramp: [0, 1], run: 99999}

  # The largest of each part of the ids. It has nothing to tune.
  segment_largest:
    shape:
      index: {values: [i64, i32], key: false}
      rows: 2**20
      parts: {at: 128, min: 1, max: 1024}
    args:
      ids: {in: index, shape: [rows]}
      largest: {out: i64, shape: [parts]}
    launch:
      - {kernel: "largest_ids<{index}>", args: [ids, rows, largest], block: 1024, grid: parts}
    reference:
      source: ../kernels/segment_reference.cu
      launch:
        - {kernel: "largest_of_parts<{index}>", args: [ids, rows, largest], block: 1, grid: parts}
    data:
      any: {ids: {bits: true}}
