// What the race needs from C++: a CUPTI stopwatch, a streaming floor, and the CUB peers.
#include <algorithm>
#include <cub/cub.cuh>
#include <cupti.h>
#include <vector>

static std::vector<std::pair<uint64_t, uint64_t>> spans;
static void *scratch;
static const size_t scratch_bytes = 1ull << 30;

static void CUPTIAPI lend(uint8_t **b, size_t *size, size_t *most) {
    *b = (uint8_t *)aligned_alloc(8, *size = 1 << 20), *most = 0;
}

#if CUPTI_API_VERSION >= 130000
using KernelRecord = CUpti_ActivityKernel10;
#else
using KernelRecord = CUpti_ActivityKernel9;
#endif

template <class R> static void keep(CUpti_Activity *r) {
    spans.emplace_back(+((R *)r)->start, +((R *)r)->end);
}

static void CUPTIAPI take(CUcontext, uint32_t, uint8_t *b, size_t, size_t used) {
    for (CUpti_Activity *r = nullptr; cuptiActivityGetNextRecord(b, used, &r) == CUPTI_SUCCESS;) {
        if (r->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
            keep<KernelRecord>(r);
        if (r->kind == CUPTI_ACTIVITY_KIND_MEMSET)
            keep<CUpti_ActivityMemset4>(r);
        if (r->kind == CUPTI_ACTIVITY_KIND_MEMCPY)
            keep<CUpti_ActivityMemcpy6>(r);
    }
    free(b);
}

// Reads `reads` and writes `writes` 16-byte words, and does nothing else.
__global__ void __launch_bounds__(256) stream(const int4 *in, long reads, int4 *out, long writes) {
    long base = blockIdx.x * 1024l + threadIdx.x;
    int4 v[4];
    int seen = 0;
#pragma unroll
    for (int j = 0; j < 4; j++)
        v[j] = base + j * 256 < reads ? __ldg(in + base + j * 256) : int4{};
#pragma unroll
    for (int j = 0; j < 4; j++) {
        if (base + j * 256 < writes)
            out[base + j * 256] = v[j];
        seen ^= v[j].x ^ v[j].y ^ v[j].z ^ v[j].w;
    }
    if (seen == 0x7fffabcd)
        out->x = seen;
}

template <class T> static int even(const void *x, long n, int bins, T hi, void *out) {
    size_t bytes = scratch_bytes;
    return cub::DeviceHistogram::HistogramEven(scratch, bytes, (const T *)x, (unsigned *)out,
                                               bins + 1, T(0), hi, (int)n);
}

extern "C" {
int shim_init() {
    return cudaMalloc(&scratch, scratch_bytes) || cuptiActivityRegisterCallbacks(lend, take);
}

void trace(int on) {
    for (auto k : {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMSET,
                   CUPTI_ACTIVITY_KIND_MEMCPY})
        on ? cuptiActivityEnable(k) : cuptiActivityDisable(k);
}

// Microseconds in which the GPU was busy since the last call.
double busy_us() {
    cudaDeviceSynchronize();
    cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    std::sort(spans.begin(), spans.end());
    uint64_t total = 0, reached = 0;
    for (auto [a, b] : spans)
        if (b > reached)
            total += b - std::max(a, reached), reached = b;
    spans.clear();
    return total * 1e-3;
}

void move_bytes(const void *in, long reads, void *out, long writes) {
    reads /= 16, writes /= 16;
    stream<<<std::max(reads, writes) / 1024 + 1, 256>>>((const int4 *)in, reads, (int4 *)out,
                                                        writes);
}

int cub_hist_u8(const void *x, long n, int bins, void *out) {
    size_t bytes = scratch_bytes;
    return cub::DeviceHistogram::HistogramEven(scratch, bytes, (const unsigned char *)x,
                                               (unsigned *)out, bins + 1, 0, bins, (int)n);
}

int cub_hist_i32(const void *x, long n, int bins, void *out) {
    return even<int>(x, n, bins, bins, out);
}

int cub_hist_i64(const void *x, long n, int bins, void *out) {
    return even<long>(x, n, bins, bins, out);
}

int cub_hist_f32(const void *x, long n, int bins, void *out) {
    return even<float>(x, n, bins, 1.f, out);
}

int cub_segment_sum(const float *x, const long *offsets, long segments, float *out) {
    size_t bytes = scratch_bytes;
    return cub::DeviceSegmentedReduce::Sum(scratch, bytes, x, out, segments, offsets, offsets + 1);
}

int cub_sum_by_key(const float *x, const long *ids, long n, long *keys, float *out, long *runs) {
    size_t bytes = scratch_bytes;
    return cub::DeviceReduce::ReduceByKey(scratch, bytes, ids, keys, x, out, runs,
                                          cuda::std::plus<>{}, (int)n);
}

int cub_batched_copy(void **from, void **to, const long *sizes, long count) {
    size_t bytes = scratch_bytes;
    return cub::DeviceMemcpy::Batched(scratch, bytes, from, to, sizes, count);
}
}
