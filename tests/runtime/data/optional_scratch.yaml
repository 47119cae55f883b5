# Reports how much of its optional scratch a launch got.
op: granted
source: optional_scratch.cu
shape:
  needed: 64
  wanted: 1000
args:
  count: {out: i32, shape: [1]}
scratch:
  spare: {type: i32, count: wanted, optional: true}
  plain: {type: i32, count: needed}
launch:
  - {kernel: use_all, args: [spare, plain, needed, count], block: 1, grid: 1}
