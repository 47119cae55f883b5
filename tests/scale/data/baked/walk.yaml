# The code depends on two choices and a size that are no part of the key. The winner, way 1, is not
# legal in the last bucket.
op: walk
source: walk.cu
include: include
shape:
  n: {up_to: [64, 128]}
  turn_x: {values: [0, 1], key: false}
  turn_step: {values: [0, 1], key: false}
  width: 100
params:
  way: [0, 1]
constraints:
  - "way == 0 or n <= 64"
args:
  x: {in: i32, count: n}
  y: {out: i32, count: n}
launch:
  - kernel: "walk<{way}, {turn_x}, {turn_step}, {turn_x and turn_step and width < 4}>"
    args: [n, x, y]
    block: 32
    grid: 1
