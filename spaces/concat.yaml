# Joins inputs of shape [outer, width] into [outer, total]. See docs/concat.md.
op: concat
source: ../kernels/concat.cu

shape:
  dtype: [u8, u16, u32, u64, b128]
  count: {up_to: [16, 1024, 8192], min: 1, max: 2**31 - 1}
  outer: {at: "max(1, bytes // (count * piece_bytes))"}
  # Widths are odd, as even ones mostly arrive as a wider type.
  total: {at: "count * ((min(piece_bytes, bytes // count) // sizeof(dtype) - 1) | 1)"}
  equal: [0, 1]
  piece_bytes: {from: "total * sizeof(dtype) // count", up_to: [16, 256, 4096, 2**17]}
  bytes: {from: "outer * total * sizeof(dtype)", up_to: [2**21, 2**27]}
require:
  - {that: "not equal or total % count == 0", else: "equal widths must divide the total"}

params:
  strategy: [variable, equal, copy, columns, interleave]
  offsets: {values: [params, shared, global], when: "strategy != 'copy'"}
  batch_size: {values: [2000, 1024, 240], when: "strategy != 'copy' and count > 240"}
  index: [u32, u64]
  block_size: [256, 128, 512, 1024]
  items: {values: [2, 1, 4, 8], when: "strategy != 'interleave'"}
  blocks_per_sm: {values: [8, 4, 16], when: "offsets == 'shared'"}
  # The tiles of `columns` and `interleave`.
  line_bytes: {values: [1024, 256, 512, 2048, 4096], when: "strategy in ['columns', 'interleave']"}
  band: {values: [16, 1, 4], when: "strategy in ['columns', 'interleave']"}
  align_bytes: {values: [32, 16, 64], when: "strategy in ['columns', 'interleave']"}
  tile_bytes: {values: [16384, 8192, 32768], when: "strategy == 'interleave'"}
  word_bytes: {values: [16, 8, 4], when: "strategy == 'interleave'"}

let:
  size: sizeof(dtype)
  streams: "strategy in ['variable', 'equal', 'copy']"
  uploads: "offsets == 'global'"
  # Short lists get a short struct, as a launch pays for each byte of its parameters.
  batch_items: >-
    1 if strategy == 'copy' else
    min(batch_size, 16 if count <= 16 else 128 if count <= 128 else 1024 if count <= 1024 else 2000)
  capacity: "0 if uploads else batch_items"
  find: >-
    'divide' if strategy != 'variable' else 'search_shared' if offsets == 'shared' else 'search'
  per_vector: 16 // size
  row_slots: "ceil_div(total + per_vector - 1, per_vector)"
  most_blocks: "gpu.sms * blocks_per_sm if offsets == 'shared' else 2**31 - 1"

  tile_columns: "max(1, min(total, line_bytes // size))"
  align: align_bytes // size
  shared_columns: "align if align > 1 and total > tile_columns else 0"
  stride: tile_columns - shared_columns
  block_rows: "max(1, block_size // tile_columns)"
  tile_rows: >-
    block_rows * items if strategy == 'columns' else
    max(1, tile_bytes // (16 * tile_columns)) * per_vector
  tiles_down: "ceil_div(outer, tile_rows)"
  bands: "1 if total <= tile_columns else max(1, min(65535, tiles_down // band))"
  band_tiles: "ceil_div(tiles_down, bands)"
  stage_bytes: >-
    round_up(4 * tile_columns, 16) + tile_columns * tile_rows * size
    + 18 * min(tile_columns, count) + 16 + (64 * tile_rows if total > tile_columns else 0)

  fewer: "min(count, max(3, count * 3 // 16))"
  narrower: "1 if piece_bytes <= 16 else (total // count // 8 + 1) | 1"

constraints:
  - "strategy != 'equal' or equal and offsets != 'shared'"
  - "offsets != 'shared' or strategy == 'variable'"
  - "streams or total // stride < 65535"
  - "index == 'u64' or outer * (total + 2 * per_vector) < 2**31"
  - "strategy == 'columns' or block_size <= 512"
  - "strategy != 'columns' or tile_columns <= block_size"
  - "strategy != 'interleave' or size <= word_bytes <= 8 * size and stage_bytes < 2**16"
  - "not streams or items <= 4"

defaults:
  - {strategy: columns, block_size: 512, line_bytes: 2048, items: 8,
     when: "dtype == u32 and 16 < piece_bytes <= 4096 and outer >= 8"}
  - {strategy: columns, line_bytes: 2048, items: 4,
     when: "sizeof(dtype) >= 8 and 16 < piece_bytes <= 4096 and outer >= 8"}
  - {strategy: interleave, word_bytes: 4, when: "piece_bytes <= 2048 and outer >= 16"}
  - {strategy: interleave, word_bytes: 16, when: "piece_bytes <= 16 and outer >= 16"}
  - {strategy: variable, items: 2, index: u32}
  - {strategy: variable, items: 2, index: u64}
baseline:
  - {strategy: variable, offsets: shared, items: 4, index: u32, when: "8 * count < 16384"}
  - {strategy: variable, offsets: global, items: 4, index: u32}
budget: 40

args:
  inputs: {list: dtype, items: count, total: total, repeat: outer, equal: equal}
  out: {out: dtype, count: outer * total}
scratch:
  table: {type: u64, count: 2 * count + 1}

# Each kernel runs either once for each batch, or once on the uploaded table.
x-batched: &batched
  batch: batch_items
  overlap: batch.start > 0
x-stream: &stream
  kernel: "stream_vectors<{dtype}, {index}, {capacity}, {find}, {items}>"
  block: block_size
x-columns: &columns
  kernel: "copy_columns<{dtype}, {index}, {capacity}, {items}>"
  block: [tile_columns, block_rows]
x-interleave: &interleave
  kernel: "interleave<{dtype}, {index}, {capacity}, {word_bytes // size}>"
  block: block_size
  shared: stage_bytes
x-batch-tiles: &batch_tiles
  grid: [band_tiles, "ceil_div(max(batch.total - shared_columns, batch.total > 0), stride)", bands]
x-all-tiles: &all_tiles
  grid: [band_tiles, "ceil_div(total - shared_columns, stride)", bands]

launch:
  - <<: [*stream, *batched]
    when: streams and not uploads
    args: [inputs, batch.count, batch.start, batch.total, outer, total, out,
           "ceil_div(batch.total + per_vector - 1, per_vector)"]
    grid: >-
      batch.total and min(most_blocks,
      ceil_div(outer * ceil_div(batch.total + per_vector - 1, per_vector), block_size * items))
    shared: "8 * (batch.count + 1) if offsets == 'shared' else 0"
  - <<: [*columns, *batched, *batch_tiles]
    when: "strategy == 'columns' and not uploads"
    args: [inputs, batch.count, batch.start, batch.total, outer, total, out, stride, align]
  - <<: [*interleave, *batched, *batch_tiles]
    when: "strategy == 'interleave' and not uploads"
    args: [inputs, batch.count, batch.start, batch.total, outer, total, out, stride, align,
           tile_columns, tile_rows]

  - kernel: "upload<{batch_items}>"
    when: uploads and bytes > 0
    batch: batch_items
    overlap: batch.first > 0
    args: [inputs, count, table]
    block: 32
    grid: "ceil_div(batch.count, 32)"
  - <<: *stream
    when: streams and uploads and bytes > 0
    args: [table, count, 0, total, outer, total, out, row_slots]
    grid: "ceil_div(outer * row_slots, block_size * items)"
  - <<: [*columns, *all_tiles]
    when: "strategy == 'columns' and uploads"
    args: [table, count, 0, total, outer, total, out, stride, align]
  - <<: [*interleave, *all_tiles]
    when: "strategy == 'interleave' and uploads"
    args: [table, count, 0, total, outer, total, out, stride, align, tile_columns, tile_rows]

reference:
  source: ../kernels/concat_reference.cu
  launch:
    - kernel: "place_inputs<{dtype}>"
      batch: 128
      args: [inputs, outer, total, out]
      block: 256
      grid: ["min(256, ceil_div(outer * batch.longest, 1024))", batch.count]

data:
  wide: {inputs: {bits: true}}
  narrow:
    inputs: {bits: true}
    shape: {count: fewer, total: fewer * narrower, outer: "outer * total // (fewer * narrower)"}
  skewed: {inputs: {bits: true, lengths: skewed}, when: not equal, timed: false}
