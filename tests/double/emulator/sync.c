/* What kernels call to wait for each other. Threads that have ended count as arrived. */
#include "tests/double/emulator/scheduler.h"
#include "tests/double/emulator/shared.h"

#include <cuda.h>
#include <string.h>
#include <time.h>

#define EACH_LANE(lane, mask)                                                                      \
    for (unsigned rest_ = (mask), lane; rest_ && ((lane) = __builtin_ctz(rest_), 1);               \
         rest_ &= rest_ - 1)

static Thread *running_thread(void) { return &cluster.warp->threads[cluster.lane]; }
static Block *running_block(void) { return &cluster.blocks[cluster.warp->rank]; }

static void try_barrier(Block *block) {
    if (!block->live || block->arriving.threads < block->live)
        return;
    block->released = block->arriving;
    block->arriving = (EmuTally){0};
    for (Warp *warp = block->warps; warp < block->warps + cluster.block_warps; warp++) {
        warp->ready |= warp->at_barrier;
        warp->at_barrier = 0;
    }
    cluster.block_released = true;
}

static EmuTally barrier(int vote) {
    Block *block = running_block();
    cluster.warp->at_barrier |= 1U << cluster.lane;
    block->arriving.threads++;
    block->arriving.votes += vote != 0;
    try_barrier(block);
    scheduler_wait();
    return block->released;
}

/* Where a result stays until all its lanes have read it. That of a whole warp lasts until they all
 * meet again. For a part, lanes take turns, so each has run before the ring comes round. */
static EmuExchange *result_slot(Warp *warp, unsigned lanes) {
    static EmuExchange ring[PARTIAL_EXCHANGES];
    static unsigned used;
    return lanes == warp->live ? &warp->whole : &ring[used++ % PARTIAL_EXCHANGES];
}

/* A key is a kind above a mask. A vote's result is its ballot, as the first value. */
static inline void try_exchange(Warp *warp, uint64_t key) {
    unsigned lanes = (unsigned)key & warp->live;
    if (lanes & ~warp->exchanging)
        return;
    EACH_LANE(lane, lanes) {
        if (warp->keys[lane] != key)
            return;
    }
    EmuExchange *result = result_slot(warp, lanes);
    result->lanes = lanes;
    memcpy(result->values, warp->offers, sizeof result->values);
    unsigned ballot = 0;
    EACH_LANE(lane, lanes) {
        warp->results[lane] = result;
        ballot |= (warp->offers[lane] & 1) << lane;
    }
    if (key >> 32 == EMU_VOTE)
        result->values[0] = ballot;
    warp->exchanging &= ~lanes;
    warp->ready |= lanes;
}

static const EmuExchange *exchange(EmuCollective kind, unsigned mask, unsigned long long value) {
    Warp *warp = cluster.warp;
    unsigned lane = cluster.lane;
    if (!(mask >> lane & 1))
        scheduler_fault(CUDA_ERROR_ILLEGAL_INSTRUCTION, "lane %u is not in its own mask, %#x", lane,
                        mask);
    warp->keys[lane] = (uint64_t)kind << 32 | mask;
    warp->offers[lane] = value;
    warp->exchanging |= 1U << lane;
    try_exchange(warp, warp->keys[lane]);
    scheduler_wait();
    return warp->results[lane];
}

void sync_converge(Warp *warp) {
    EACH_LANE(lane, warp->converging) {
        warp->offers[lane] = 0;
        for (unsigned other = 0; other < 32; other++)
            if (warp->converging >> other & 1 && warp->keys[other] == warp->keys[lane])
                warp->offers[lane] |= 1U << other;
    }
    warp->ready |= warp->converging;
    warp->converging = 0;
}

/* Lanes are active together if they reach the same site before the warp can do nothing else. */
static unsigned active_mask(int site) {
    Warp *warp = cluster.warp;
    unsigned lane = cluster.lane;
    warp->keys[lane] = site;
    warp->converging |= 1U << lane;
    scheduler_wait();
    return warp->offers[lane];
}

static void try_cluster_barrier(void) {
    if (!cluster.arrived || cluster.arrived < cluster.live)
        return;
    cluster.arrived = 0;
    cluster.phase++;
    for (unsigned i = 0; i < cluster.block_count * cluster.block_warps; i++) {
        Warp *warp = &cluster.blocks[0].warps[i];
        warp->yielded |= warp->at_cluster_barrier;
        warp->at_cluster_barrier = 0;
    }
}

static bool has_arrived(const Thread *thread) { return thread->cluster_phase > cluster.phase; }

static void cluster_arrive(void) {
    if (has_arrived(running_thread()))
        scheduler_fault(CUDA_ERROR_ILLEGAL_INSTRUCTION, "arrived twice at the cluster's barrier");
    running_thread()->cluster_phase = cluster.phase + 1;
    cluster.arrived++;
    try_cluster_barrier();
}

static void cluster_wait(void) {
    if (!has_arrived(running_thread()))
        return;
    cluster.warp->at_cluster_barrier |= 1U << cluster.lane;
    scheduler_wait();
}

void sync_thread_ended(void) {
    Warp *warp = cluster.warp;
    warp->live &= ~(1U << cluster.lane);
    EACH_LANE(lane, warp->exchanging) {
        if (warp->exchanging >> lane & 1)
            try_exchange(warp, warp->keys[lane]);
    }
    running_block()->live--;
    try_barrier(running_block());
    cluster.live--;
    cluster.arrived -= has_arrived(running_thread());
    try_cluster_barrier();
}

static void *map_shared(const void *pointer, unsigned rank) {
    void *mapped = shared_map(pointer, rank);
    if (!mapped)
        scheduler_fault(CUDA_ERROR_ILLEGAL_ADDRESS, "cannot map %p to block %u of %u", pointer,
                        rank, cluster.block_count);
    if (!cluster.blocks[rank].live)
        scheduler_fault(CUDA_ERROR_LAUNCH_FAILED, "block %u of the cluster has ended", rank);
    return mapped;
}

static void yield(void) {
    cluster.warp->yielded |= 1U << cluster.lane;
    scheduler_wait();
}

static void sleep_virtually(unsigned nanoseconds) {
    Thread *thread = running_thread();
    thread->slept_ns += nanoseconds;
    if (thread->slept_ns > cluster.outcome.waited_ns)
        cluster.outcome.waited_ns = thread->slept_ns;
    yield();
}

/* Wall time, at 1 GHz. It yields, so that the threads of a block spin side by side. */
static long long read_clock(void) {
    yield();
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    cluster.last_clock = now.tv_sec * 1000000000LL + now.tv_nsec;
    if (!cluster.first_clock)
        cluster.first_clock = cluster.last_clock;
    return cluster.last_clock;
}

static void fault(int error, const char *why) { scheduler_fault(error, "%s", why); }

const EmuCalls sync_calls = {.barrier = barrier,
                             .exchange = exchange,
                             .active_mask = active_mask,
                             .cluster_arrive = cluster_arrive,
                             .cluster_wait = cluster_wait,
                             .map_shared = map_shared,
                             .yield = yield,
                             .sleep = sleep_virtually,
                             .clock = read_clock,
                             .fault = fault};
