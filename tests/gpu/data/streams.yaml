op: streams
source: streams.cu
shape: {n: 1000}
params:
  second: [0, 1, 2]
  threads: [64, 2048]
args:
  x: {in: f32, count: n}
  y: {out: f32, count: n}
launch:
  - {call: run, args: [n, x, y, 200, second, threads, stream]}
