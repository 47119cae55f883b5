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
  strategy: [variable, equal, columns, interleave, scatter]
  offsets: {values: [params, shared, global], when: "strategy == 'variable'"}
  batch_size: {values: [2000, 240], when: "count > 240"}
  index: [u32, u64]
  block_size: [256, 128, 512]
  items: {values: [4, 1, 2, 8], when: "strategy != 'interleave'"}
  line_bytes: {values: [1024, 256, 512, 2048], when: "strategy == 'interleave'"}
  word_bytes: {values: [16, 4], when: "strategy == 'interleave' and 1 < sizeof(dtype) < 16"}

let:
  size: sizeof(dtype)
  large: bytes > 2**21
  streams: "strategy in ['variable', 'equal']"
  uploads: "offsets == 'global'"
  # Short lists get a short struct, as the host pays for each byte of a launch's parameters.
  batch_items: >-
    16 if count <= 16 else 240 if count <= 240 else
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
    max(1, min(total, block_size if strategy == 'columns' else line_bytes // size))
  shared_columns: "32 // size if total > tile_columns else 0" # a sector: see tiling.cuh
  stride: tile_columns - shared_columns
  block_rows: block_size // tile_columns
  tile_rows: >-
    block_rows * items if strategy == 'columns' else
    max(1, 4 * block_size // tile_columns) * per_vector
  per_word: "max(1, min(4, word_bytes // size))"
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
  - "index == u64 or outer * (total + 2 * per_vector) < 2**31"
  - "strategy != 'interleave' or stage_bytes < 2**16"
# These save trials on what is far behind. Other offsets than `params` are there for the baseline.
try_if:
  - "strategy not in ['columns', 'interleave'] or piece_bytes <= 4096 or not large"
  - "strategy != 'scatter' or count <= 16 and not large"
  - "offsets == 'params' or items == 4 and block_size == 256"

defaults:
  - {strategy: interleave, index: u64, line_bytes: 256, when: piece_bytes <= 16}
  - {strategy: columns, items: 8, when: piece_bytes <= 4096 and not large}
  - {strategy: interleave, index: u64, when: piece_bytes <= 4096}
  - {strategy: variable, items: 1}
  - {strategy: variable, index: u64, batch_size: 240} # fits the 4 KB of parameters before CUDA 12.1
baseline:
  - {strategy: variable, offsets: shared, when: "8 * count < 16384"}
  - {strategy: variable, offsets: global}
budget: 32

args:
  inputs: {list: dtype, items: count, total: total, repeat: outer, equal: equal}
  out: {out: dtype, shape: [outer, total]}
scratch:
  table: {type: u64, count: 2 * count + 1}

x-batched: &batched
  batch: batch_items
  overlap: batch.start > 0
x-stream: &stream
  kernel: "stream_vectors<{dtype}, {index}, {capacity}, {find}, {items}>"
  block: block_size
x-tiles: &tiles
  <<: *batched
  grid: ["ceil_div(max(batch.total - shared_columns, batch.total > 0), stride)", grid_y, grid_z]

launch:
  - <<: [*stream, *batched]
    when: streams and not uploads
    args: [inputs, batch.count, batch.start, batch.total, outer, total, out,
           "ceil_div(batch.total + per_vector - 1, per_vector)"]
    grid: >-
      batch.total and min(most_blocks,
      ceil_div(outer * ceil_div(batch.total + per_vector - 1, per_vector), block_size * items))
    shared: "8 * (batch.count + 1) if offsets == 'shared' else 0"
  - <<: *tiles
    when: "strategy == 'columns'"
    kernel: "copy_columns<{dtype}, {index}, {capacity}, {items}>"
    args: [inputs, batch.count, batch.start, batch.total, outer, total, out, stride]
    block: [tile_columns, block_rows]
  - <<: *tiles
    when: "strategy == 'interleave'"
    kernel: "interleave<{dtype}, {index}, {capacity}, {per_word}>"
    args: [inputs, batch.count, batch.start, batch.total, outer, total, out, stride,
           tile_columns, tile_rows]
    block: block_size
    shared: stage_bytes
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
    when: uploads and bytes > 0
    args: [table, count, 0, total, outer, total, out, row_slots]
    grid: "ceil_div(outer * row_slots, block_size * items)"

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
