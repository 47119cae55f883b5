__constant__ int gain[2];

// Waits before it reads the constant, so that calls on other streams get to write it meanwhile.
extern "C" __global__ void late_gain(int cycles, int *y) {
    long long start = clock64();
    while (clock64() - start < cycles) {
    }
    *y = gain[clock64() < start];
}

extern "C" __global__ void add_gain(int *y) { *y += gain[0]; }

extern "C" __global__ void show(float a, double b, short c, float n, double *y) {
    y[0] = a, y[1] = b, y[2] = c, y[3] = n;
}
