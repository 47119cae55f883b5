struct List {
    long long first, count;
    const void *data[1];
    long long start[2];
};
extern "C" __global__ void first(List xs, int *y) { *y = *(const int *)xs.data[0]; }
