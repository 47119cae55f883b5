// Indices, barriers, warp collectives, clusters and clocks.
#pragma once

static const EmuIndex &threadIdx = emu_machine.thread, &blockIdx = emu_machine.block;
static const EmuIndex &blockDim = emu_machine.block_size, &gridDim = emu_machine.grid_size;
static const int warpSize = 32;

inline void __syncthreads() { emu_machine.calls.barrier(0); }
inline int __syncthreads_count(int vote) { return emu_machine.calls.barrier(vote).votes; }
inline int __syncthreads_or(int vote) { return __syncthreads_count(vote) > 0; }
inline int __syncthreads_and(int vote) { return !__syncthreads_or(!vote); }

inline void __syncwarp(unsigned mask = ~0u) { emu_machine.calls.exchange(EMU_SYNC, mask, 0); }
inline unsigned __activemask(int line = __builtin_LINE()) {
    return emu_machine.calls.active_mask(line);
}

namespace emu {
// The value of lane `source`; junk if that lane takes no part.
template <class T> inline T shuffle(unsigned mask, T value, unsigned source) {
    const EmuExchange *met = emu_machine.calls.exchange(EMU_SHUFFLE, mask, bits<Word>(value));
    return bits<T>(met->lanes >> source & 1 ? met->values[source] : 0xdeadbeefdeadbeef);
}

inline unsigned lanes_with(const EmuExchange *met, Word value) {
    unsigned lanes = 0;
    for (int lane = 0; lane < 32; lane++)
        lanes |= unsigned(met->values[lane] == value) << lane;
    return lanes & met->lanes;
}
} // namespace emu

#define EMU_SHUFFLE_AS(name, source)                                                               \
    template <class T> inline T name(unsigned mask, T value, unsigned by, unsigned width = 32) {   \
        unsigned lane = emu_machine.lane, first = lane & -width;                                   \
        by %= 32;                                                                                  \
        return emu::shuffle(mask, value, source);                                                  \
    }

EMU_SHUFFLE_AS(__shfl_sync, first + by % width)
EMU_SHUFFLE_AS(__shfl_up_sync, lane >= first + by ? lane - by : lane)
EMU_SHUFFLE_AS(__shfl_down_sync, lane + by < first + width ? lane + by : lane)
EMU_SHUFFLE_AS(__shfl_xor_sync, (lane ^ by) < first + width ? lane ^ by : lane)

inline unsigned __ballot_sync(unsigned mask, int vote) {
    return emu_machine.calls.exchange(EMU_VOTE, mask, vote != 0)->values[0];
}
inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return !__any_sync(mask, !vote); }
inline int __uni_sync(unsigned mask, int vote) {
    const EmuExchange *met = emu_machine.calls.exchange(EMU_VOTE, mask, vote != 0);
    return met->values[0] == 0 || met->values[0] == met->lanes;
}

template <class T> inline unsigned __match_any_sync(unsigned mask, T value) {
    emu::Word word = emu::bits<emu::Word>(value);
    return emu::lanes_with(emu_machine.calls.exchange(EMU_MATCH, mask, word), word);
}

template <class T> inline unsigned __match_all_sync(unsigned mask, T value, int *all) {
    emu::Word word = emu::bits<emu::Word>(value);
    const EmuExchange *met = emu_machine.calls.exchange(EMU_MATCH, mask, word);
    *all = emu::lanes_with(met, word) == met->lanes;
    return *all ? mask : 0;
}

#define EMU_REDUCE_AS(name, T, combined)                                                           \
    inline T name(unsigned mask, T value) {                                                        \
        const EmuExchange *met = emu_machine.calls.exchange(EMU_REDUCE, mask, value);              \
        for (unsigned rest = met->lanes & ~(1u << emu_machine.lane); rest; rest &= rest - 1) {     \
            T other = met->values[__builtin_ctz(rest)];                                            \
            value = combined;                                                                      \
        }                                                                                          \
        return value;                                                                              \
    }

EMU_REDUCE_AS(__reduce_add_sync, int, value + other)
EMU_REDUCE_AS(__reduce_add_sync, unsigned, value + other)
EMU_REDUCE_AS(__reduce_min_sync, int, min(value, other))
EMU_REDUCE_AS(__reduce_min_sync, unsigned, min(value, other))
EMU_REDUCE_AS(__reduce_max_sync, int, max(value, other))
EMU_REDUCE_AS(__reduce_max_sync, unsigned, max(value, other))
EMU_REDUCE_AS(__reduce_and_sync, unsigned, (value & other))
EMU_REDUCE_AS(__reduce_or_sync, unsigned, value | other)
EMU_REDUCE_AS(__reduce_xor_sync, unsigned, value ^ other)

inline void __cluster_barrier_arrive() { emu_machine.calls.cluster_arrive(); }
inline void __cluster_barrier_arrive_relaxed() { emu_machine.calls.cluster_arrive(); }
inline void __cluster_barrier_wait() { emu_machine.calls.cluster_wait(); }
inline void *__cluster_map_shared_rank(const void *pointer, unsigned rank) {
    return emu_machine.calls.map_shared(pointer, rank);
}
inline unsigned __clusterRelativeBlockRank() { return emu_machine.cluster_rank; }
inline dim3 __clusterDim() { return emu_machine.cluster_size; }
inline unsigned __clusterSizeInBlocks() {
    dim3 size = __clusterDim();
    return size.x * size.y * size.z;
}
inline dim3 __clusterIdx() {
    dim3 size = __clusterDim();
    return {blockIdx.x / size.x, blockIdx.y / size.y, blockIdx.z / size.z};
}
inline dim3 __clusterGridDimInClusters() {
    dim3 size = __clusterDim();
    return {gridDim.x / size.x, gridDim.y / size.y, gridDim.z / size.z};
}

// Shared addresses are offsets from below all of the library's shared memory.
inline size_t __cvta_generic_to_shared(const void *pointer) {
    return (const char *)pointer - (char *)&emu_machine;
}
inline void *__cvta_shared_to_generic(size_t offset) { return (char *)&emu_machine + offset; }

// Kernels run one after another, so there is nothing to wait for.
inline void cudaGridDependencySynchronize() {}
inline void cudaTriggerProgrammaticLaunchCompletion() {}

inline void __nanosleep(unsigned nanoseconds) { emu_machine.calls.sleep(nanoseconds); }
inline long long clock64() { return emu_machine.calls.clock(); }
inline clock_t clock() noexcept { return clock64(); }
