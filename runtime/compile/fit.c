/* Whether the driver would launch a kernel. The units hold from compute capability 7.0 to 12.x. */
#include "runtime/compile/cubin.h"

enum {
    MAX_BLOCK_THREADS = 1024,
    WARP = 32,
    SHARED_UNIT = 128,
    REGISTER_UNIT = 8, /* a warp gets registers in units of 256 */
    THREAD_UNIT = 128  /* and a block is charged for a warp on each of an SM's four partitions */
};

static int round_up(int value, int unit) { return (value + unit - 1) / unit * unit; }

static int threads_by_registers(const KernelInfo *kernel, const Gpu *gpu) {
    if (kernel->registers == 0)
        return MAX_BLOCK_THREADS;
    int threads = gpu->registers_per_block / round_up(kernel->registers, REGISTER_UNIT);
    return threads < MAX_BLOCK_THREADS ? threads - threads % THREAD_UNIT : MAX_BLOCK_THREADS;
}

int kernel_max_threads(const KernelInfo *kernel, const Gpu *gpu) {
    int threads = threads_by_registers(kernel, gpu);
    return kernel->max_threads && kernel->max_threads < threads ? kernel->max_threads : threads;
}

static int least(int a, int b) { return a < b ? a : b; }

int kernel_resident_blocks(const KernelInfo *kernel, const Gpu *gpu, int threads,
                           int dynamic_shared) {
    int room = gpu->threads_per_sm, reserved = gpu->shared_per_sm - gpu->shared_per_block;
    if (kernel->registers)
        room = least(room, gpu->registers_per_block / round_up(kernel->registers, REGISTER_UNIT) /
                               THREAD_UNIT * THREAD_UNIT);
    int blocks = least(gpu->blocks_per_sm, room / round_up(threads, WARP));
    int shared = round_up(kernel->static_shared + dynamic_shared + reserved, SHARED_UNIT);
    return shared ? least(blocks, gpu->shared_per_sm / shared) : blocks;
}

Resources kernel_resources(const KernelInfo *kernel, const Gpu *gpu, int threads,
                           int dynamic_shared) {
    int blocks = kernel_resident_blocks(kernel, gpu, threads, dynamic_shared);
    return (Resources){kernel->registers,
                       kernel->local_bytes,
                       kernel->static_shared + dynamic_shared,
                       threads,
                       blocks,
                       occupancy_of(gpu, threads, blocks)};
}

static void append_amount(int amount, const char *what, int unit, Buffer *text) {
    buffer_printf(text, "%d %s", amount, what);
    if (amount % unit)
        buffer_printf(text, " (allocated as %d)", round_up(amount, unit));
}

static int fail_registers(const KernelInfo *kernel, const Gpu *gpu, int threads) {
    Buffer need = {0};
    append_amount(kernel->registers, "registers", REGISTER_UNIT, &need);
    buffer_printf(&need, " x ");
    append_amount(threads, "threads", THREAD_UNIT, &need);
    error_set("%s > %d", buffer_text(&need), gpu->registers_per_block);
    buffer_free(&need);
    return SEGOPS_ERR_RESOURCES;
}

int kernel_check_fit(const KernelInfo *kernel, const Gpu *gpu, int threads, int dynamic_shared) {
    if (kernel->cc && !cubin_runs_on(kernel->cc, gpu->cc))
        return FAIL(SEGOPS_ERR_RESOURCES, "code for sm_%d does not run on sm_%d", kernel->cc,
                    gpu->cc);
    if (threads < 1 || dynamic_shared < 0)
        return FAIL(SEGOPS_ERR_RESOURCES, "%d threads with %d bytes of shared memory is no launch",
                    threads, dynamic_shared);
    if (threads > MAX_BLOCK_THREADS)
        return FAIL(SEGOPS_ERR_RESOURCES, "%d threads > %d in a block", threads, MAX_BLOCK_THREADS);
    if (kernel->max_threads && threads > kernel->max_threads)
        return FAIL(SEGOPS_ERR_RESOURCES, "%d threads > the kernel's launch bounds of %d", threads,
                    kernel->max_threads);
    if (threads > threads_by_registers(kernel, gpu))
        return fail_registers(kernel, gpu, threads);
    if ((int64_t)kernel->static_shared + dynamic_shared > gpu->shared_per_block)
        return FAIL(SEGOPS_ERR_RESOURCES, "%d static + %d dynamic bytes of shared memory > %d",
                    kernel->static_shared, dynamic_shared, gpu->shared_per_block);
    return SEGOPS_OK;
}
