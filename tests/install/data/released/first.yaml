op: first
source: first.cu
params: {block: [32]}
args: {y: {out: i32, count: 1}, xs: {list: i32, items: 1, total: 1}}
launch: {kernel: first, args: [xs, y], batch: 1, block: block, grid: 1}
