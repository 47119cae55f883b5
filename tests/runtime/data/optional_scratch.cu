struct Spare {
    int *data;
    long long count;
};

// Gives the count, or less if the two arrays overlap.
extern "C" __global__ void use_all(Spare spare, volatile int *plain, int needed, int *count) {
    for (int i = 0; i < spare.count; i++)
        spare.data[i] = 1;
    for (int i = 0; i < needed; i++)
        plain[i] = 0;
    *count = 0;
    for (int i = 0; i < spare.count; i++)
        *count += spare.data[i];
}
