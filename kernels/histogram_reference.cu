// The histogram ops written plainly, one thread for each element, to check the fast kernels.
#include "common.cuh"

__device__ i64 element_index() { return i64(blockIdx.x) * blockDim.x + threadIdx.x; }

// A bin of -1 is none. The lanes of one bin add together, or narrow data would take seconds.
__device__ void count(i64 bin, u64 *counts) {
    u32 peers = __match_any_sync(ALL_LANES, bin);
    if (bin >= 0 && int(threadIdx.x % WARP) == __ffs(peers) - 1)
        atomicAdd(counts + bin, u64(__popc(peers)));
}

template <class T> __device__ i64 own_bin(const T *x, i64 n, i64 bins, int *status) {
    i64 i = element_index();
    if (i >= n)
        return -1;
    if (x[i] >= 0 && x[i] < bins)
        return x[i];
    raise_flags(status, FLAG_OUT_OF_RANGE);
    return -1;
}

template <class T>
__global__ void plain_bincount(const T *x, i64 n, i64 bins, u64 *counts, int *status) {
    count(own_bin(x, n, bins, status), counts);
}

template <class T, class W>
__global__ void plain_weighted(const T *x, const W *w, i64 n, i64 bins, f64 *sums, int *status) {
    __shared__ f64 weights[1024];
    i64 bin = own_bin(x, n, bins, status);
    weights[threadIdx.x] = bin < 0 ? 0 : f64(Widened<W>(w[element_index()]));
    __syncwarp();
    u32 peers = __match_any_sync(ALL_LANES, bin), lane = threadIdx.x % WARP;
    if (bin < 0 || int(lane) != __ffs(peers) - 1)
        return;
    f64 sum = 0;
    for (; peers; peers &= peers - 1)
        sum += weights[threadIdx.x - lane + __ffs(peers) - 1];
    atomicAdd(sums + bin, sum);
}

template <class S> __global__ void plain_convert(const f64 *sums, i64 bins, S *out) {
    if (element_index() < bins)
        out[element_index()] = S(sums[element_index()]);
}

// Looking first keeps the threads from queueing on one word.
__device__ void raise_to(u64 *most, u64 value) {
    if (value > *most)
        atomicMax(most, value);
}

template <class T> __global__ void plain_largest(const T *x, i64 n, u64 *largest) {
    if (element_index() < n)
        raise_to(largest, x[element_index()] < 0 ? ~0ull : u64(x[element_index()]));
}

// ---- histc -------------------------------------------------------------------------------------

constexpr u64 SIGN = 1ull << 63;

// Keys are unsigned numbers in the order of the values.
__device__ u64 key_of(i64 x) { return u64(x) ^ SIGN; }
__device__ u64 key_of(f64 x) { return bit_cast<u64>(x) ^ (signbit(x) ? ~0ull : SIGN); }
__device__ void from_key(u64 key, i64 &x) { x = i64(key ^ SIGN); }
__device__ void from_key(u64 key, f64 &x) { x = bit_cast<f64>(key ^ (key & SIGN ? SIGN : ~0ull)); }

// Raises keys[0] to the inverted key of the least finite value, and keys[1] to that of the
// greatest.
template <class T, class B> __global__ void plain_range(const T *x, i64 n, u64 *keys) {
    if (element_index() >= n)
        return;
    B value = Widened<T>(x[element_index()]);
    if (isfinite(f64(value))) {
        raise_to(keys, ~key_of(value));
        raise_to(keys + 1, key_of(value));
    }
}

template <class F> __device__ i64 float_bin(F x, F lo, F hi, i64 bins) {
    if (!(x >= lo && x <= hi))
        return -1;
    if (lo == hi) {
        lo -= 1, hi += 1;
        if (lo == x || hi == x)
            return bins / 2;
    }
    while (isinf((hi - lo) * F(bins)))
        x /= 2, lo /= 2, hi /= 2;
    return min(bins - 1, i64((x - lo) * F(bins) / (hi - lo)));
}

// The last bin for which bin * (hi - lo) <= (x - lo) * bins, in 128 bits.
__device__ i64 integer_bin(i64 x, i64 lo, i64 hi, i64 bins) {
    if (x < lo || x > hi)
        return -1;
    if (lo == hi)
        return bins / 2;
    u64 distance = u64(x) - u64(lo), width = u64(hi) - u64(lo);
    u64 high = __umul64hi(distance, bins), low = distance * bins, bin = 0;
    for (u64 step = SIGN >> __clzll(bins); step; step /= 2) {
        u64 next = bin + step, next_high = __umul64hi(next, width);
        if (next_high < high || (next_high == high && next * width <= low))
            bin = next;
    }
    return min(bins - 1, i64(bin));
}

// With `found`, the range comes from plain_range().
template <class T, class B>
__global__ void plain_histc(const T *x, i64 n, i64 bins, B lo, B hi, int found, const u64 *keys,
                            u64 *counts) {
    if (found) {
        from_key(~keys[0], lo);
        from_key(keys[1], hi);
    }
    i64 i = element_index();
    if constexpr (is_float<T>)
        count(i < n ? float_bin<Widened<T>>(x[i], lo, hi, bins) : -1, counts);
    else
        count(i < n ? integer_bin(x[i], lo, hi, bins) : -1, counts);
}
