source: launchers.cu
options: [-Xlinker=--wrap=cudaGetLastError] # the CUDA runtime cannot start on the test double
shape: {n: 64}
args:
  a: {scalar: f32, value: 0}
  x: {in: f32, count: 64}
  y: {inout: f32, count: 16}
ops:
  copy:
    launch:
      - {call: copy, args: [{struct: Copy, fields: {elements: 16, from: x + n // 2}}, y, a]}
  deduced:
    launch:
      - {call: "copy_from<{n // 16}>", args: [x, y, 16, stream]}
