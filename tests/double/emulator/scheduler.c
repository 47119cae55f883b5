/* A warp runs for as long as any of its lanes can, which shows up missing barriers. */
#include "tests/double/emulator/scheduler.h"

#include "tests/double/emulator/fiber.h"
#include "tests/double/emulator/shared.h"
#include "tests/double/state.h"

#include <cuda.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>

enum { STACK_BYTES = 64 * 1024 };

Cluster cluster;
static Warp warps[MAX_CLUSTER_BLOCKS * MAX_BLOCK_WARPS];
static void *host, *abandoned;

void scheduler_fault(int error, const char *format, ...) {
    char why[512];
    va_list args;
    va_start(args, format);
    vsnprintf(why, sizeof why, format, args);
    va_end(args);
    EmuIndex block = cluster.machine->block, thread = cluster.machine->thread;
    report("%s, block (%u,%u,%u), thread (%u,%u,%u): %s", cluster.grid->kernel->symbol, block.x,
           block.y, block.z, thread.x, thread.y, thread.z, why);
    cluster.outcome.error = error;
    fiber_switch(&abandoned, host);
    __builtin_unreachable();
}

static void on_signal(int signal, void *address) {
    if (signal == SIGILL) /* the alignment checks trap */
        scheduler_fault(CUDA_ERROR_MISALIGNED_ADDRESS, "misaligned address");
    if (signal == SIGFPE)
        scheduler_fault(CUDA_ERROR_ILLEGAL_INSTRUCTION, "integer division by zero");
    bool shared =
        (uintptr_t)address - (uintptr_t)cluster.machine->dynamic_shared < EMU_DYNAMIC_SHARED_BYTES;
    scheduler_fault(CUDA_ERROR_ILLEGAL_ADDRESS, "illegal address %p%s", address,
                    shared ? ", past the dynamic shared memory" : "");
}

static _Noreturn void report_deadlock(void) {
    int at_barrier = 0, exchanging = 0, at_cluster_barrier = 0;
    for (unsigned i = 0; i < cluster.block_count * cluster.block_warps; i++) {
        at_barrier += __builtin_popcount(warps[i].at_barrier);
        exchanging += __builtin_popcount(warps[i].exchanging);
        at_cluster_barrier += __builtin_popcount(warps[i].at_cluster_barrier);
    }
    scheduler_fault(CUDA_ERROR_LAUNCH_TIMEOUT,
                    "deadlock: %d threads wait in __syncthreads, %d in warp collectives and %d "
                    "at the cluster's barrier",
                    at_barrier, exchanging, at_cluster_barrier);
}

static void enter_warp(Warp *warp) {
    if (warp->rank != cluster.machine->cluster_rank)
        shared_switch_to(warp->rank);
    cluster.machine->cluster_rank = warp->rank;
    cluster.machine->block = cluster.blocks[warp->rank].index;
    cluster.warp = warp;
    cluster.lane = cluster.grid->reverse ? 0 : 31;
    warp->ready |= warp->yielded;
    warp->yielded = 0;
}

/* Enters the next warp that can run, in a circle. */
static void choose_warp(void) {
    unsigned count = cluster.block_count * cluster.block_warps;
    bool reverse = cluster.grid->reverse;
    unsigned at = cluster.warp - warps, step = reverse ? count - 1 : 1;
    if (cluster.block_released)
        at = cluster.warp->rank * cluster.block_warps + (reverse ? cluster.block_warps - 1 : 0);
    else
        at = (at + step) % count;
    cluster.block_released = false;
    for (unsigned tried = 0; tried < count; tried++, at = (at + step) % count) {
        if (warps[at].ready | warps[at].yielded) {
            enter_warp(&warps[at]);
            return;
        }
    }
    report_deadlock();
}

/* Lanes take turns in a circle too: sync.c relies on that. */
static unsigned next_lane(unsigned ready, unsigned last) {
    if (cluster.grid->reverse) {
        unsigned below = ready & ((1U << last) - 1);
        return 31 - __builtin_clz(below ? below : ready);
    }
    unsigned above = ready & (~1U << last);
    return __builtin_ctz(above ? above : ready);
}

static inline Thread *choose_thread(void) {
    if (!cluster.warp->ready && cluster.warp->converging)
        sync_converge(cluster.warp);
    if (!cluster.warp->ready || cluster.block_released)
        choose_warp();
    Warp *warp = cluster.warp;
    unsigned lane = next_lane(warp->ready, cluster.lane);
    warp->ready &= ~(1U << lane);
    cluster.lane = cluster.machine->lane = lane;
    cluster.machine->thread = warp->threads[lane].index;
    return &warp->threads[lane];
}

/* Runs threads on one stack, for as long as each is followed by one that has not begun. */
static void run_threads(void) {
    for (Thread *thread = &cluster.warp->threads[cluster.lane];;) {
        cluster.grid->kernel->run(cluster.grid->params);
        char *stack = thread->stack;
        sync_thread_ended();
        thread->resume = NULL;
        thread->slept_ns = thread->cluster_phase = 0;
        thread = cluster.live ? choose_thread() : NULL;
        if (!thread || thread->resume) {
            stack_give_back(stack);
            fiber_switch(&abandoned, thread ? thread->resume : host);
            __builtin_unreachable();
        }
        thread->stack = stack;
    }
}

static inline void switch_to(void **from, Thread *thread) {
    if (!thread->resume) {
        thread->stack = stack_take();
        thread->resume = fiber_start(thread->stack, run_threads);
    }
    fiber_switch(from, thread->resume);
}

void scheduler_wait(void) {
    Thread *waiting = &cluster.warp->threads[cluster.lane], *next = choose_thread();
    cluster.outcome.switches++;
    if (next != waiting)
        switch_to(&waiting->resume, next);
}

static unsigned volume(EmuIndex size) { return size.x * size.y * size.z; }

static EmuIndex position(uint64_t flat, EmuIndex size) {
    return (EmuIndex){flat % size.x, flat / size.x % size.y, flat / size.x / size.y};
}

static void begin_grid(const Grid *grid) {
    cluster = (Cluster){.grid = grid,
                        .machine = grid->machine,
                        .block_count = volume(grid->cluster),
                        .block_warps = (volume(grid->block) + 31) / 32};
    for (unsigned i = 0; i < cluster.block_count * cluster.block_warps; i++) {
        Warp *warp = &warps[i];
        *warp = (Warp){.rank = i / cluster.block_warps};
        for (unsigned lane = 0; lane < 32; lane++)
            warp->threads[lane].index = position(i % cluster.block_warps * 32 + lane, grid->block);
    }
    grid->machine->calls = sync_calls;
    grid->machine->block_size = grid->block;
    grid->machine->grid_size = grid->grid;
    grid->machine->cluster_size = grid->cluster;
    shared_begin_grid(grid, cluster.block_count);
    stacks_reset((size_t)cluster.block_count * volume(grid->block),
                 STACK_BYTES + 2 * grid->local_bytes);
}

static void run_cluster(EmuIndex at) {
    EmuIndex size = cluster.grid->cluster;
    unsigned threads = volume(cluster.grid->block);
    for (unsigned rank = 0; rank < cluster.block_count; rank++) {
        EmuIndex within = position(rank, size);
        Block *block = &cluster.blocks[rank];
        *block = (Block){
            .index = {at.x * size.x + within.x, at.y * size.y + within.y, at.z * size.z + within.z},
            .warps = &warps[(size_t)rank * cluster.block_warps],
            .live = threads};
        for (unsigned i = 0, left = threads; i < cluster.block_warps; i++, left -= 32)
            block->warps[i].live = block->warps[i].ready = left < 32 ? (1U << left) - 1 : ~0U;
    }
    cluster.live = threads * cluster.block_count;
    cluster.arrived = cluster.phase = cluster.machine->cluster_rank = 0;
    cluster.warp = warps;
    cluster.block_released = true;
    shared_begin_cluster();
    switch_to(&host, choose_thread());
}

Outcome emulate(const Grid *grid) {
    EmuIndex clusters = {grid->grid.x / grid->cluster.x, grid->grid.y / grid->cluster.y,
                         grid->grid.z / grid->cluster.z};
    uint64_t count = (uint64_t)clusters.x * clusters.y * clusters.z;
    begin_grid(grid);
    signals_catch(on_signal);
    for (uint64_t i = 0; i < count && !cluster.outcome.error; i++)
        run_cluster(position(i, clusters));
    signals_release();
    if (!shared_end_grid() && !cluster.outcome.error) {
        report("%s wrote past its %u bytes of dynamic shared memory", grid->kernel->symbol,
               grid->dynamic_shared);
        cluster.outcome.error = CUDA_ERROR_ILLEGAL_ADDRESS;
    }
    cluster.outcome.waited_ns += cluster.last_clock - cluster.first_clock;
    return cluster.outcome;
}
