// Kernels that use each part of the emulator. Their results also hold on a GPU.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

extern __shared__ __align__(16) int everywhere[];
__constant__ int factors[2];

extern "C" __global__ void scale(int n, const int *x, int *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] = x[i] * factors[0] + factors[1];
}

template <class T> __device__ T block_sum(T value) {
    static __shared__ T partial[32];
    for (int by = 16; by; by /= 2)
        value += __shfl_down_sync(~0u, value, by);
    if (threadIdx.x % 32 == 0)
        partial[threadIdx.x / 32] = value;
    __syncthreads();
    value = threadIdx.x < blockDim.x / 32 ? partial[threadIdx.x] : 0;
    for (int by = 16; by; by /= 2)
        value += __shfl_xor_sync(~0u, value, by);
    return value;
}

template <class T> __global__ void sum(int n, const int *x, T *total) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    T value = block_sum<T>(i < n ? __ldg(x + i) : 0);
    if (threadIdx.x == 0)
        atomicAdd(total, value);
}
template __global__ void sum(int, const int *, unsigned long long *);

namespace named {
__global__ void reverse(int *x) {
    extern __shared__ int staged[];
    int i = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    int n = blockDim.x * blockDim.y * blockDim.z;
    x += (blockIdx.y * gridDim.x + blockIdx.x) * n;
    staged[i] = x[i];
    __syncthreads();
    x[i] = everywhere[n - 1 - i];
}
} // namespace named

// Counts, in the block of each rank, the threads of the cluster's blocks of that rank and above.
extern "C" __global__ void count_in_cluster(int *counts) {
    __shared__ int fixed;
    if (threadIdx.x == 0)
        fixed = everywhere[0] = 0;
    __cluster_barrier_arrive();
    __cluster_barrier_wait();
    for (unsigned rank = 0; rank <= __clusterRelativeBlockRank(); rank++) {
        atomicAdd((int *)__cluster_map_shared_rank(&fixed, rank), 1);
        atomicAdd((int *)__cluster_map_shared_rank(everywhere, rank), 1000);
        __syncthreads();
    }
    __cluster_barrier_arrive();
    __cluster_barrier_wait();
    counts[blockIdx.x] = fixed + everywhere[0];
}

// The first warp waits for the last, through memory.
extern "C" __global__ void hand_over(int *flag) {
    if (threadIdx.x == 0) {
        while (!atomicAdd(flag, 0))
            continue;
        flag[1] = flag[0] + 1;
    }
    if (threadIdx.x == blockDim.x - 1)
        atomicExch(flag, 41);
}

// Each leaves the line of a failed expectation in *failed.
#define EXPECT(condition)                                                                          \
    if (!(condition))                                                                              \
    *failed = __LINE__

// For one block of 80 threads.
extern "C" __global__ void collectives(int *failed) {
    unsigned lane = threadIdx.x % 32, all = threadIdx.x < 64 ? ~0u : 0xffff;
    EXPECT(__syncthreads_count(lane < 3) == 9);
    EXPECT(__syncthreads_or(threadIdx.x == 79) && !__syncthreads_and(threadIdx.x != 5));
    EXPECT(__ballot_sync(all, lane % 2) == (0xaaaaaaaa & all));
    EXPECT(__any_sync(all, lane == 7) && !__all_sync(all, lane != 7));
    EXPECT(__shfl_sync(all, lane, 3, 8) == lane / 8 * 8 + 3);
    EXPECT(__shfl_up_sync(all, lane + 0.5, 2, 8) == (lane % 8 < 2 ? lane : lane - 2) + 0.5);
    EXPECT(__shfl_down_sync(all, lane, 3, 16) == (lane % 16 < 13 ? lane + 3 : lane));
    unsigned peers = __match_any_sync(all, lane % 4);
    EXPECT(peers == (0x11111111u << lane % 4 & all));
    EXPECT(__reduce_add_sync(peers, 1) == __popc(peers));
    EXPECT(__reduce_min_sync(peers, -(int)lane) == -(31 - __clz(peers)));
    if (lane % 2)
        return;
    EXPECT(__ballot_sync(0x55555555 & all, 1) == (0x55555555 & all));
    EXPECT(__activemask() >> lane & 1);
}

// `one` is 1, which keeps the compiler from working these out.
extern "C" __global__ void arithmetic(int one, int *failed) {
    float unit = one, nan = __int_as_float(0x7fc00000 + one);
    EXPECT(__byte_perm(0x03020100 * one, 0x07060504, 0x7143) == 0x07010403);
    EXPECT(__funnelshift_r(0x11223344 * one, 0x55667788, 40) == 0x88112233);
    EXPECT(__funnelshift_lc(0x11223344 * one, 0x55667788, 40) == 0x11223344);
    EXPECT(__umul64hi(~0ull * one, 16) == 15 && __umulhi(~0u * one, 4) == 3);
    EXPECT(__clz(one - 1) == 32 && __ffs(8 * one) == 4 && __brev(one) == 1u << 31);
    EXPECT(__fns(0xaaaaaaaa * one, 2, 2) == 5 && __fns(0xaaaaaaaa * one, 2, -2) == ~0u);
    EXPECT(__dp4a(0x01ff0203 * one, 0x01010101, 10) == 15);
    EXPECT(__vcmpltu4(0x01ff0203 * one, 0x02020202) == 0xff000000);
    EXPECT(__vmaxs2(0x80000001 * one, 0x0002ffff) == 0x00020001);
    EXPECT(__float2int_rz(3e9f * unit) == 0x7fffffff && __float2int_rz(nan) == 0);
    EXPECT(__float2uint_rz(-unit) == 0 && __float2int_rn(2.5f * unit) == 2);
    EXPECT(__float_as_int(__fdiv_ru(unit, 3)) == __float_as_int(__fdiv_rd(unit, 3)) + 1);
    EXPECT(__ll2float_rz(0x1ffffffll * one) == 0x1fffffe && fmaxf(nan, unit) == 1);
    EXPECT(__half_as_ushort(__float2half(65519.0f * unit)) == 0x7bff);
    EXPECT(__half_as_ushort(__float2half(65520.0f * unit)) == 0x7c00);
    EXPECT(__half_as_ushort(__float2half(-0x1.8p-24f * unit)) == 0x8002);
    EXPECT(__half2float(__ushort_as_half(one)) == 0x1p-24f && __hisnan(__float2half(nan)));
    EXPECT(__bfloat16_as_ushort(__float2bfloat16(0x1.01p0f * unit)) == 0x3f80);
    EXPECT(__bfloat162float(__float2bfloat16(0x1.03p0f * unit)) == 0x1.04p0f);
}
