# Segment reduce of gathered and weighted rows, and the gradient for the weights; see docs/gather.md.
always_right: true

x-words: &words
  head_width: "width // max(heads, 1)"
  # A word lies within one head.
  word_bytes: "max(gcd(head_width * sizeof(dtype), min(align, widest)), sizeof(dtype))"
  per_word: "word_bytes // sizeof(dtype)"
  head_vectors: "head_width // per_word"

x-shape:
  - &index_type {values: [i64, i32], key: false}
  - &align {values: [16, 8, 4, 2], key: false} # of the arrays with rows of `width`

require:
  - &same_rows {that: "indexed or table == rows", else: "without an index, x must have all the rows"}
  - &whole_heads {that: "width % max(heads, 1) == 0", else: "the heads must divide the width"}

ops:
  segment_gather:
    source: ../kernels/gather.cu
    shape:
      dtype: {values: [f32, bf16, f16, f64, i32, i64], tune: [f32, bf16]}
      how: {values: [sum, mean, min, max, argmin, argmax], key: false}
      indexed: [1, 0]
      ordered: {values: [1, 0], key: false}
      offset_type: *index_type
      index_type: *index_type
      align: *align
      rows: {at: "2**21 if indexed else 2**28 // row_bytes", max: 2**31 - 2**12}
      table: {at: "2**21 // 12 if indexed else 2**28 // row_bytes", max: 2**31 - 1}
      width: {at: "row_bytes // sizeof(dtype)", max: 2**28}
      heads: {at: indexed} # weights for each row
      segments: {at: "(2**21 if indexed else 2**28 // row_bytes) // 16", max: 2**31 - 2**12}
      row_bytes: {from: "width * sizeof(dtype)", up_to: [64, 512]}
    require:
      - *same_rows
      - *whole_heads
      - {that: "how != 'mean' or is_float(dtype)", else: "a mean needs a float type"}
    params:
      max_items: [64, 32, 16, 128]
      max_lanes: {values: [32, 16, 8], when: "row_bytes > 64"}
    let:
      tracks: "how == 'argmin' or how == 'argmax'"
      sign: "-1 if how in ['min', 'argmin'] else 1 if how in ['max', 'argmax'] else 0"
      widest: "4 * sizeof(dtype) if tracks else 16"
      <<: *words
      vectors: "width // per_word"
      sweeps: "max(ceil_div(vectors, max_lanes), 1)"
      lanes: "max(ceil_div(vectors, sweeps), 1)"
      workers: "256 // lanes"
      # Fewer than max_items where shared memory is short, or blocks would be.
      items: >-
        prev_pow2(max(min(max_items, 2048 // workers,
                          (rows + segments) * sweeps // (workers * 4 * gpu.sms)), 8))
      pitch: "items + 4 if items > 8 else items"
      tiles: "max(ceil_div(rows + segments, workers * items), 1)"
      run: "2**(log2(tiles) // 2 - 1) if tiles >= 256 else 0"
      runs: "tiles // run if run else 0"
      checkers: "min(tiles, segments // 1024 + 1, 256)"
      total_type: "f32 if sizeof(dtype) == 2 else dtype"
      partial_words: "ceil_div(per_word * (sizeof(total_type) + 4 * tracks) + 4, 8)"
    try_if:
      - "max_items <= 32 if row_bytes <= 64 else 32 <= max_items <= 8 * max_lanes"
    defaults:
      - {max_items: 32, when: "row_bytes <= 64"}
      - {}
    baseline:
      - {max_items: 32}
    args:
      x: {in: dtype, shape: [table, width], align: align}
      offsets: {in: offset_type, shape: ["segments + 1"]}
      order: {in: i32, count: rows, when: ordered}
      index: {in: index_type, count: rows, when: indexed}
      weights: {in: dtype, count: "rows * heads", when: "heads > 0"}
      fill: {scalar: total_type, value: 3}
      out: {out: dtype, shape: [segments, width], align: align}
      from_rows: {out: i64, shape: [segments, width], when: tracks}
      status: {inout: i32, count: 1, optional: true}
    scratch:
      leads: {type: u64, count: "tiles * vectors * partial_words"}
      tails: {type: u64, count: "tiles * vectors * partial_words"}
      run_totals: {type: u64, count: "runs * vectors * partial_words"}
      firsts: {type: u32, count: "tiles + 1"}
      verdicts: {type: u32, count: checkers}
    launch:
      - kernel: "reduce_tiles<Partial<{dtype}, {per_word}, how_of({sign}), {tracks}>, {heads > 1}>"
        args:
          - struct: "Sources<{dtype}>"
            fields: {x: x, weights: weights, order: order, index: index, wide: "index_type == i64",
                     table: table, row_bytes: row_bytes, weight_bytes: "heads * sizeof(dtype)",
                     head_vectors: head_vectors}
          - &path
            struct: Path
            fields: {offsets: offsets, wide: "offset_type == i64", rows: rows, segments: segments,
                     tile_items: "workers * items", tiles: tiles}
          - {struct: Workers, fields: {count: workers, lanes: lanes, items: items, pitch: pitch}}
          - &results
            struct: "Results<{dtype}>"
            fields: {out: out, from_rows: from_rows, order: order, rows: rows, vectors: vectors,
                     averages: "how == 'mean'"}
          - fill
          - leads
          - tails
          - firsts
          - checkers
          - verdicts
          - status
        block: 256
        grid: "tiles * sweeps"
        shared: "workers * pitch * (4 + sizeof(total_type))"
      - kernel: "add_runs<Partial<{dtype}, {per_word}, how_of({sign}), {tracks}>>"
        args: [tiles, vectors, run, firsts, tails, run_totals]
        block: 256
        grid: "ceil_div(runs * vectors, 256)"
        overlap: true
      - kernel: "join_tiles<Partial<{dtype}, {per_word}, how_of({sign}), {tracks}>>"
        args: [*path, *results, fill, leads, tails, firsts, run, run_totals, checkers, verdicts]
        block: 256
        grid: "ceil_div(tiles * vectors, 256)"
        overlap: true
    reference:
      source: ../kernels/gather_reference.cu
      launch:
        - kernel: "plain_gather<{dtype}>"
          args: [x, offsets, "offset_type == i64", order, index, "index_type == i64", weights, rows,
                 table, width, heads, segments, "how == 'mean'", sign, fill, out, from_rows, status]
          block: 256
          grid: "segments * max(width, 1) // 256 + 1"
    tolerance: &tolerance
      rel: "1e-2 if dtype == bf16 else 2e-3 if dtype == f16 else 2e-5 if dtype == f32 else 1e-10"
      abs: "1e-7 if dtype == f16 else 0"
    data:
      # A graph's edges come in order, and rows that are grouped by id do not.
      even: &even
        shape: {ordered: "1 - indexed"}
        offsets: {ramp: [0, rows], jitter: true}
        order: {uniform: [0, "max(rows, 1)"]}
        index: {uniform: [0, "max(table, 1)"]}
      skewed:
        <<: *even
        offsets: {ramp: [0, rows], jitter: true, power: 12}
        index: {zipf: "max(table, 1)"}
      loose:
        <<: *even
        timed: false
        shape: {rows: "min(rows, 9999)", table: "min(table, 9999)", segments: "min(segments, 99)"}
        offsets: {ramp: ["rows // 5", "rows + 9"], power: 12}
        index: {uniform: [-9, "table + 9"]}

  segment_dot:
    source: ../kernels/gather_dot.cu
    shape:
      dtype: {values: [f32, bf16, f16, f64], tune: [f32, bf16]}
      indexed: {values: [1, 0], key: false}
      id_type: *index_type
      index_type: *index_type
      align: *align
      rows: {at: 2**19, max: 2**31 - 1}
      table: {at: 2**19, max: 2**31 - 1}
      width: {at: 128, max: 2**31 - 1}
      heads: {at: 1, min: 1}
      segments: {at: 2**15, max: 2**31 - 1}
    params:
      max_lanes: [8, 16, 32]
      block_size: [256, 128]
    let:
      widest: 16
      <<: *words
      lanes: "min(next_pow2(max(head_vectors, 1)), max_lanes)"
    baseline:
      - {max_lanes: 32}
    args:
      grad: {in: dtype, shape: [segments, width], align: align}
      x: {in: dtype, shape: [table, width], align: align}
      ids: {in: id_type, count: rows}
      index: {in: index_type, count: rows, when: indexed}
      out: {out: dtype, shape: [rows, heads]}
    launch:
      - kernel: "dot_rows<{dtype}, {per_word}>"
        args:
          - grad
          - x
          - {struct: Indices, fields: {array: ids, wide: "id_type == i64"}}
          - {struct: Indices, fields: {array: index, wide: "index_type == i64"}}
          - rows
          - segments
          - table
          - heads
          - head_vectors
          - lanes
          - out
        block: block_size
        grid: "ceil_div(ceil_div(rows, 4) * heads * lanes, block_size)"
    reference:
      source: ../kernels/gather_reference.cu
      launch:
        - kernel: "plain_dot<{dtype}>"
          args: [grad, x, ids, "id_type == i64", index, "index_type == i64", rows, segments, table,
                 width, heads, out]
          block: 256
          grid: "ceil_div(rows * heads, 256)"
    tolerance: *tolerance
    data:
      edges:
        ids: {ramp: [-1, segments], jitter: true}
        index: {uniform: [-1, "table + 1"]}
