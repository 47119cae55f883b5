// A program that tunes its own function as it starts, and then asks for the winner at each call.
// It chooses between two kernels that nvcc has built, so nothing is compiled as it runs.
#include "../example.h"

#include <segtune.h>
#include <string.h>
#include <vector>

// Change `code` whenever the kernels change, so that they are tuned again.
static const char space[] = R"(
op: row_sums
code: version 1
shape: {rows: {up_to: [2**20]}, columns: {up_to: [2**20]}}
params:
  unit: [thread, warp]
  threads: [256, 64, 128, 512, 1024]
)";

__global__ void row_per_thread(int rows, int columns, const int *x, int *sums) {
    int row = blockIdx.x * blockDim.x + threadIdx.x, sum = 0;
    if (row >= rows)
        return;
    for (int column = 0; column < columns; column++)
        sum += x[1LL * row * columns + column];
    sums[row] = sum;
}

__global__ void row_per_warp(int rows, int columns, const int *x, int *sums) {
    int row = blockIdx.x * (blockDim.x / 32) + threadIdx.x / 32, sum = 0;
    if (row >= rows)
        return;
    for (int column = threadIdx.x % 32; column < columns; column += 32)
        sum += x[1LL * row * columns + column];
    for (int distance = 16; distance; distance /= 2)
        sum += __shfl_down_sync(~0U, sum, distance);
    if (threadIdx.x % 32 == 0)
        sums[row] = sum;
}

struct Matrix {
    int rows, columns;
    int *x, *sums;
};

static cudaError_t launch(const Matrix &m, const char *unit, int threads, cudaStream_t stream) {
    bool by_warp = strcmp(unit, "warp") == 0;
    int rows_per_block = by_warp ? threads / 32 : threads;
    int blocks = (m.rows + rows_per_block - 1) / rows_per_block;
    auto kernel = by_warp ? row_per_warp : row_per_thread;
    kernel<<<blocks, threads, 0, stream>>>(m.rows, m.columns, m.x, m.sums);
    return cudaGetLastError();
}

static int enqueue(void *user, const segtune_config *config, void *stream) {
    const char *unit;
    int64_t threads;
    return segtune_config_text(config, "unit", &unit) ||
           segtune_config_int(config, "threads", &threads) ||
           launch(*static_cast<Matrix *>(user), unit, threads, cudaStream_t(stream));
}

static int spoil_sums(void *user, void *stream) {
    const Matrix &m = *static_cast<Matrix *>(user);
    return cudaMemsetAsync(m.sums, 0xff, m.rows * sizeof(int), cudaStream_t(stream));
}

// Each row is full of its own number, modulo 100.
static const char *check_sums(void *user) {
    const Matrix &m = *static_cast<Matrix *>(user);
    std::vector<int> sums(m.rows);
    check_cuda(cudaMemcpy(sums.data(), m.sums, m.rows * sizeof(int), cudaMemcpyDeviceToHost));
    for (int row = 0; row < m.rows; row++)
        if (sums[row] != row % 100 * m.columns)
            return "a sum is wrong";
    return nullptr;
}

static int report(void *, const segtune_progress *progress) {
    if (const segtune_bucket *bucket = progress->ended)
        printf("%s: %s takes %.1f us, and the default %.1f us\n", bucket->bucket, bucket->winner,
               bucket->time_us, bucket->default_us);
    return 0;
}

static void tune(Matrix &m) {
    const int64_t shape[] = {m.rows, m.columns};
    segtune_options options = SEGOPS_INIT(segtune_options);
    options.space_text = space;
    options.progress = report;
    segtune_callbacks callbacks = SEGOPS_INIT(segtune_callbacks);
    callbacks.shape = shape;
    callbacks.axes = 2;
    callbacks.enqueue = enqueue;
    callbacks.reset = spoil_sums;
    callbacks.check = check_sums;
    callbacks.user = &m;
    if (segtune_function(&options, &callbacks, nullptr)) {
        fprintf(stderr, "%s\n", segtune_last_error());
        exit(1);
    }
}

static void row_sums(segops_op *op, const Matrix &m) {
    const int64_t shape[] = {m.rows, m.columns};
    segops_choice choice = SEGOPS_INIT(segops_choice);
    const char *unit;
    int64_t threads;
    check(segops_lookup(op, shape, 2, &choice));
    check(segops_choice_text(&choice, "unit", &unit));
    check(segops_choice_int(&choice, "threads", &threads));
    check_cuda(launch(m, unit, threads, nullptr));
    printf("launched %s: unit=%s threads=%d\n", describe_match(&choice), unit, int(threads));
}

static Matrix make_matrix(int rows, int columns) {
    std::vector<int> x(1LL * rows * columns);
    for (size_t i = 0; i < x.size(); i++)
        x[i] = i / columns % 100;
    return {rows, columns, static_cast<int *>(to_device(x.data(), x.size() * sizeof(int))),
            static_cast<int *>(to_device(nullptr, rows * sizeof(int)))};
}

int main() {
    segops_options options = SEGOPS_INIT(segops_options);
    options.space_text = space;
    segops *handle;
    segops_op *op;
    check(segops_open(&options, &handle));
    check(segops_find(handle, "row_sums", &op));

    int wrong = 0;
    for (Matrix m : {make_matrix(1 << 20, 4), make_matrix(1 << 12, 1 << 12)}) {
        tune(m);
        check(segops_reload(handle));
        spoil_sums(&m, nullptr);
        row_sums(op, m);
        wrong += check_sums(&m) != nullptr;
    }
    segops_close(handle);
    return wrong;
}
