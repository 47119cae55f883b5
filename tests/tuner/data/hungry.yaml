op: hungry
source: hungry.cu
params:
  threads: [1024, 256, 2048]
  bounded: [0, 1]
  shared: [0, 50000, 300000]
  rows: [1, 70000]
constraints: "(threads == 2048) + (shared > 0) + (rows > 1) <= 1"
defaults:
  - {threads: 1024}
  - {threads: 256}
args:
  x: {in: u32, count: 96}
  y: {out: u32, count: 96}
launch:
  - {kernel: hungry, args: [x, y, 3], block: threads, grid: [1, rows], shared: shared}
