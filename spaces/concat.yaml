# Joins inputs of shape [outer, width] into [outer, total]. See docs/concat.md.
op: concat
source: ../kernels/concat.cu
always_right: true

shape:
  dtype: [u8, u16, u32, u64, b128]
  # Narrow inputs are tuned on 8 rows or more, and at odd widths: even ones mostly get a wider type.
  count:
    up_to: [16, 1024, 8192]
    at: "count if piece_bytes > 4096 else min(count, bytes // piece_bytes // 8)"
    min: 1
    max: 2**31 - 1
  outer: {at: "max(1 if piece_bytes > 4096 else 8, bytes // (count * piece_bytes))"}
  total:
    at: >-
      count * (min(piece_bytes, bytes // count) // sizeof(dtype) - 1) if piece_bytes > 4096 else
      min(count, bytes // piece_bytes // 8) * max(1, piece_bytes // sizeof(dtype) - 1)
  equal: [0, 1]
  # An input's mean share of a row. Tiles gain little from a few rows, so those count as wider.
  piece_bytes:
    from: "total * sizeof(dtype) // count * (1 if outer >= 8 else 16)"
    up_to: [16, 256, 4096, 2**17]
  bytes: {from: "outer * total * sizeof(dtype)", up_to: [2**21, 2**27]}
require:
  - {that: "not equal or total % count == 0", else: "equal widths must divide the total"}
# The rest borrow: equal widths from unequal ones, and long lists from large outputs.
tune_if: >-
  (not equal or dtype == b128 or count <= 16 and piece_bytes <= 16)
  and (count <= 1024 or bytes > 2**21)

params:
  strategy: [variable, equal, copy, columns, interleave, scatter]
  offsets: {values: [params, shared, global], when: "strategy not in ['copy', 'scatter']"}
  batch_size: {values: [2000, 240], when: "strategy != 'copy' and count > 240"}
  index: [u32, u64]
  block_size: [256, 128, 512]
  items: {values: [4, 1, 2, 8, 16], when: "strategy != 'interleave'"}
  fold: {values: [2, 1], when: "strategy == 'columns'"} # the fewest rows in a block
  line_bytes: {values: [512, 256, 1024, 2048], when: "strategy == 'interleave'"}
  thread_bytes: {values: [64, 128], when: "strategy == 'interleave'"}
  per_word: {values: [4, 1, 2, 8], when: "strategy == 'interleave'"}

let:
  size: sizeof(dtype)
  large: bytes > 2**21
  streams: "strategy in ['variable', 'equal', 'copy']"
  uploads: "offsets == 'global'"
  # Short lists get a short struct, as the host pays for each byte of a launch's parameters.
  batch_items: >-
    1 if strategy == 'copy' else 16 if count <= 16 else 240 if count <= 240 else
    min(batch_size, 1024 if count <= 1024 else 2000)
  capacity: "0 if uploads else batch_items"

  find: >-
    'divide' if strategy != 'variable' else 'search_shared' if offsets == 'shared' else 'search'
  per_vector: 16 // size
  row_slots: "ceil_div(total + per_vector - 1, per_vector)"
  most_blocks: "gpu.sms * gpu.threads_per_sm // block_size if offsets == 'shared' else 2**31 - 1"
  # Several items for a thread only pay once every SM has threads.
  scatter_items: "min(items, prev_pow2(max(1, outer * total // (gpu.sms * 512))))"

  tile_columns: >-
    max(1, min(total, block_size // fold if strategy == 'columns' else line_bytes // size))
  shared_columns: "32 // size if total > tile_columns else 0" # a sector: see tiling.cuh
  stride: tile_columns - shared_columns
  block_rows: block_size // tile_columns
  tile_rows: >-
    block_rows * items if strategy == 'columns' else
    max(1, block_size * thread_bytes // (16 * tile_columns)) * per_vector
  tiles_down: "ceil_div(outer, tile_rows)"
  grid_z: "max(1, ceil_div(tiles_down, 65535))"
  grid_y: "ceil_div(tiles_down, grid_z)"
  # The table of columns, the tile, spare chunks for each input, and slack for the two cut ones.
  stage_bytes: >-
    round_up(4 * tile_columns, 16) + tile_columns * tile_rows * size
    + 18 * min(tile_columns, count) + 16 + (64 * tile_rows if total > tile_columns else 0)

  # The shape of the narrow data set.
  fewer: "min(count, max(3, count * 3 // 16))"
  narrower: "1 if piece_bytes <= 16 else (total // count // 8 + 1) | 1"

constraints:
  - "strategy != 'equal' or equal"
  - "offsets != 'shared' or strategy == 'variable'"
  - "index == u64 or outer * (total + 2 * per_vector) < 2**31"
  - "strategy != 'interleave' or 4 <= per_word * size <= 16 and stage_bytes < 2**16"
try_if:
  - "strategy not in ['columns', 'interleave'] or piece_bytes <= 4096"
  - "strategy != 'scatter' or count <= 16 and not large and items <= 4"
  - "not streams or items <= 4 and block_size <= 256"
  - "not uploads or strategy == 'variable' or count > 1024"
  - "strategy != 'copy' or count <= 16 or count <= 1024 and piece_bytes > 4096"
  - "strategy != 'columns' or (32 if large else 0) <= items * size <= 64"
  - "strategy != 'interleave' or block_size * thread_bytes <= 2**15"

defaults:
  - {strategy: scatter, items: 1, when: "size >= 4 and 16 < piece_bytes <= 4096 or size == 16"}
  - {strategy: variable, items: 1, when: "not large and (size == 16 or piece_bytes > 4096)"}
  - {strategy: columns, items: 8, fold: 1, when: size <= 4 and not large}
  - {strategy: columns, items: 2, when: not large}
  - {strategy: columns, items: 4, when: "size == 16 and piece_bytes > 16"}
  - {strategy: interleave, line_bytes: 1024, per_word: 1, when: size >= 8}
  - {strategy: interleave, line_bytes: 1024, when: size == 4 or piece_bytes > 256}
  - {strategy: interleave, block_size: 128}
  - {strategy: variable, block_size: 128, items: 2, when: size >= 4}
  - {strategy: variable, block_size: 128}
  - {strategy: interleave, index: u64}
  - {strategy: variable, index: u64, batch_size: 240} # fits the 4 KB of parameters before CUDA 12.1
baseline:
  - {strategy: variable, offsets: shared, when: "8 * count < 16384"}
  - {strategy: variable, offsets: global}
budget: 28

args:
  inputs: {list: dtype, items: count, total: total, repeat: outer, equal: equal}
  out: {out: dtype, shape: [outer, total]}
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
  kernel: "interleave<{dtype}, {index}, {capacity}, {per_word}>"
  block: block_size
  shared: stage_bytes
x-batch-tiles: &batch_tiles
  grid: ["ceil_div(max(batch.total - shared_columns, batch.total > 0), stride)", grid_y, grid_z]
x-all-tiles: &all_tiles
  grid: ["ceil_div(total - shared_columns, stride)", grid_y, grid_z]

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
    args: [inputs, batch.count, batch.start, batch.total, outer, total, out, stride]
  - <<: [*interleave, *batched, *batch_tiles]
    when: "strategy == 'interleave' and not uploads"
    args: [inputs, batch.count, batch.start, batch.total, outer, total, out, stride,
           tile_columns, tile_rows]
  - kernel: "scatter<{dtype}, {index}, {capacity}, {scatter_items}>"
    when: "strategy == 'scatter'"
    batch: batch_items
    args: [outer, total, out, inputs]
    block: block_size
    grid: ["ceil_div(outer * batch.longest, block_size * scatter_items)", batch.count]

  - kernel: "upload<{batch_items}>"
    when: uploads and bytes > 0
    batch: batch_items
    overlap: batch.first > 0
    args: [inputs, count, table]
    block: 128
    grid: "ceil_div(batch.count, 128)"
  - <<: *stream
    when: streams and uploads and bytes > 0
    args: [table, count, 0, total, outer, total, out, row_slots]
    grid: "ceil_div(outer * row_slots, block_size * items)"
  - <<: [*columns, *all_tiles]
    when: "strategy == 'columns' and uploads"
    args: [table, count, 0, total, outer, total, out, stride]
  - <<: [*interleave, *all_tiles]
    when: "strategy == 'interleave' and uploads"
    args: [table, count, 0, total, outer, total, out, stride, tile_columns, tile_rows]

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
    shape:
      count: fewer
      total: fewer * narrower
      outer: "outer * total // (fewer * narrower) if large else min(outer, 64)"
  skewed: {inputs: {bits: true, lengths: skewed}, when: not equal, timed: false}
