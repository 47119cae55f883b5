# Launch sizes for kernels that nvcc builds. No parameter reaches the source, so each kernel is
# compiled once.
source: library.cu
compiler: nvcc
include: [../../runtime] # for segops.h
shape:
  dtype: [f32]
  n: {up_to: [2**16, 2**21, 2**26]}
params:
  threads: [1024, 512, 256, 128]
  blocks_per_sm: [1, 2, 4, 8, 16, 64, 256]
baseline: [{threads: 1024, blocks_per_sm: 1}]

x-size: &size
  block: threads
  grid: "min(ceil_div(n, threads), gpu.sms * blocks_per_sm)"

ops:
  leaky_relu:
    args:
      slope: {scalar: dtype, value: 0.25}
      x: {in: dtype, shape: [n]}
      y: {out: dtype, shape: [n]}
    launch:
      - {<<: *size, kernel: "library::leaky_relu<{dtype}>", args: [n, slope, x, y]}
    data:
      both_signs: {x: {normal: [0, 1]}}
  add:
    args:
      a: {in: dtype, shape: [n]}
      b: {in: dtype, shape: [n]}
      sum: {out: dtype, shape: [n]}
    launch:
      - {<<: *size, kernel: "library::add<{dtype}>", args: [n, a, b, sum]}
