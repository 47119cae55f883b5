/* A launch with its memory as it was before. Large regions are copied on the GPU, which is so quick
 * that a launch can be taken first and judged by its time afterwards. */
#include "base/file.h"
#include "tuner/inject/inject.h"
#include "tuner/process/system.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { CHUNK_BYTES = 4 << 20, SMALL_BYTES = 1 << 20, WAIT_SECONDS = 10 };

typedef struct {
    CUdeviceptr on_gpu;
    char *on_host;
} Copy;

struct snapshot {
    SavedLaunch *launch;
    CUcontext context;
    CUmodule module;
    KernelInfo kernel;
    Copy copies[MAX_REGIONS];
    int64_t bytes;
    int error; /* of adding a variable */
};

/* A kernel may wait for one that the program has yet to launch, so another thread waits for the
 * GPU, and this one only for a while. That thread also loads a kernel that is loaded lazily. */
static struct {
    CUcontext context;
    CUfunction function;
    CUmodule module;
    CUresult result;
    pthread_t thread;
    bool is_running;
} waiter;

static void *load_and_wait(void *unused) {
    CUresult result = cu.CtxSetCurrent(waiter.context);
    if (!result && waiter.function && cu.FuncGetModule(&waiter.module, waiter.function)) {
        result = cu.KernelGetFunction(&waiter.function, (CUkernel)waiter.function);
        result = result ? result : cu.FuncGetModule(&waiter.module, waiter.function);
    }
    waiter.result = result ? result : cu.CtxSynchronize();
    return unused;
}

static int wait_for_gpu(CUcontext context, CUfunction function) {
    if (!waiter.is_running || pthread_tryjoin_np(waiter.thread, NULL) == 0) {
        waiter.context = context;
        waiter.function = function;
        if (!(waiter.is_running = pthread_create(&waiter.thread, NULL, load_and_wait, NULL) == 0))
            return FAIL(SEGOPS_ERR_MEMORY, "no thread could be started");
        struct timespec deadline = {.tv_sec = time(NULL) + WAIT_SECONDS};
        waiter.is_running = pthread_timedjoin_np(waiter.thread, NULL, &deadline) != 0;
    }
    if (waiter.is_running)
        return FAIL(SEGOPS_ERR_CUDA, "the GPU was still busy after %d s", WAIT_SECONDS);
    return driver_check(waiter.result, "waiting for the GPU");
}

static const char *packed_params(void **extra) {
    for (; extra && *extra != CU_LAUNCH_PARAM_END; extra += 2)
        if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER)
            return extra[1];
    return NULL;
}

static int copy_params(const LaunchCall *call, const KernelInfo *kernel, SavedLaunch *launch) {
    const char *packed = packed_params(call->extra);
    if (kernel->param_count > CUBIN_MAX_PARAMS)
        return FAIL(SEGOPS_ERR_RESOURCES, "it has over %d parameters", CUBIN_MAX_PARAMS);
    if (kernel->param_count && !call->params && !packed)
        return FAIL(SEGOPS_ERR_ARGUMENT, "it was launched without its arguments");
    for (int i = 0; i < kernel->param_count; i++) {
        const void *value = call->params ? call->params[i] : packed + kernel->param_offsets[i];
        launch->params[i] =
            (SavedParam){arena_copy(&launch->arena, value, (size_t)kernel->param_bytes[i]),
                         kernel->param_bytes[i]};
        if (!launch->params[i].bytes)
            return FAIL_MEMORY();
    }
    launch->param_count = kernel->param_count;
    return SEGOPS_OK;
}

static void add_variable(const char *symbol, void *user) {
    Snapshot *snapshot = user;
    SavedLaunch *launch = snapshot->launch;
    CUdeviceptr address;
    size_t bytes;
    if (!*symbol || strchr("$.", *symbol) ||
        cu.ModuleGetGlobal(&address, &bytes, snapshot->module, symbol) || !bytes)
        return;
    if (launch->region_count == MAX_REGIONS) {
        snapshot->error =
            FAIL(SEGOPS_ERR_RESOURCES, "its module has over %d variables", MAX_REGIONS);
        return;
    }
    launch->regions[launch->region_count++] =
        (Region){(int64_t)address, (int64_t)bytes, .variable = symbol};
    snapshot->bytes += (int64_t)bytes;
}

static int copy_region(const Region *region, Copy *copy) {
    size_t bytes = (size_t)region->bytes;
    if (bytes > SMALL_BYTES && cu.MemAlloc(&copy->on_gpu, bytes) == CUDA_SUCCESS)
        return CU(MemcpyDtoDAsync, copy->on_gpu, (CUdeviceptr)region->address, bytes, NULL);
    copy->on_gpu = 0;
    TRY(ALLOCATE(copy->on_host, bytes));
    return driver_read(copy->on_host, (CUdeviceptr)region->address, bytes, NULL);
}

static int describe(const LaunchCall *call, Snapshot *snapshot) {
    SavedLaunch *launch = snapshot->launch;
    int registers, device;
    TRY(CU(FuncGetAttribute, &registers, CU_FUNC_ATTRIBUTE_NUM_REGS, waiter.function));
    TRY(modules_find_kernel(call->symbol, registers, &snapshot->kernel));
    TRY(CU(CtxGetDevice, &device));
    TRY(gpu_query(device, &launch->gpu));
    char path[PATH_MAX];
    caller_path(path);
    launch->binary = arena_string(&launch->arena, path);
    launch->working_folder = arena_string(&launch->arena, getcwd(path, sizeof path) ? path : "");
    launch->symbol = snapshot->kernel.symbol;
    launch->geometry = call->geometry;
    return launch->binary && launch->working_folder ? copy_params(call, &snapshot->kernel, launch)
                                                    : FAIL_MEMORY();
}

int snapshot_take(const LaunchCall *call, int64_t most_bytes, Snapshot **taken) {
    TRY(ALLOCATE(*taken, 1));
    Snapshot *snapshot = *taken;
    TRY(ALLOCATE(snapshot->launch, 1));
    SavedLaunch *launch = snapshot->launch;
    TRY(wait_for_gpu(call->context, call->function));
    snapshot->context = call->context;
    snapshot->module = waiter.module;
    TRY(describe(call, snapshot));
    TRY(cubin_each_variable(snapshot->kernel.cubin, snapshot->kernel.cubin_bytes, add_variable,
                            snapshot));
    TRY(snapshot->error);
    TRY(reach_follow(launch, most_bytes - snapshot->bytes));
    for (int i = 0; i < launch->region_count; i++) {
        TRY(copy_region(&launch->regions[i], &snapshot->copies[i]));
        snapshot->bytes += launch->regions[i].variable ? 0 : launch->regions[i].bytes;
    }
    return CU(StreamSynchronize, NULL);
}

int snapshot_wait(Snapshot *snapshot) { return wait_for_gpu(snapshot->context, NULL); }

uint64_t snapshot_bytes(const Snapshot *snapshot) { return (uint64_t)snapshot->bytes; }

/* Writing what was there before also shows whether the launch changed it. `chunks` holds two. */
static int write_chunks(Region *region, const Copy *before, int fd, char *chunks) {
    for (int64_t at = 0; at < region->bytes; at += CHUNK_BYTES) {
        size_t bytes =
            (size_t)(region->bytes - at < CHUNK_BYTES ? region->bytes - at : CHUNK_BYTES);
        char *chunk = chunks;
        if (!before || !region->is_changed)
            TRY(driver_read(chunks, (CUdeviceptr)(region->address + at), bytes, NULL));
        if (before) {
            chunk = before->on_host ? before->on_host + at : chunks + CHUNK_BYTES;
            if (!before->on_host)
                TRY(driver_read(chunk, before->on_gpu + (CUdeviceptr)at, bytes, NULL));
            region->is_changed = region->is_changed || memcmp(chunk, chunks, bytes) != 0;
            region->holds_pointers |=
                !at && reach_finds_pointer(chunk, bytes, (uint64_t)region->address);
        }
        if (!file_write_all(fd, chunk, bytes))
            return FAIL(SEGOPS_ERR_IO, "its memory cannot be written: %s", strerror(errno));
    }
    return SEGOPS_OK;
}

static int write_region(Snapshot *snapshot, const char *folder, int index, bool after,
                        char *chunks) {
    SavedPath path = region_path(folder, index, after);
    int fd = open(path.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return FAIL(SEGOPS_ERR_IO, "its memory cannot be written: %s", strerror(errno));
    int error = write_chunks(&snapshot->launch->regions[index],
                             after ? NULL : &snapshot->copies[index], fd, chunks);
    close(fd);
    return error;
}

int snapshot_write(Snapshot *snapshot, const char *folder) {
    SavedPath cubin = saved_path(folder, CUBIN_FILE);
    TRY(file_make_parents(cubin.text));
    TRY(file_replace(cubin.text, snapshot->kernel.cubin, snapshot->kernel.cubin_bytes));
    char *chunks;
    int error = ALLOCATE(chunks, 2 * CHUNK_BYTES);
    for (int i = 0; !error && i < snapshot->launch->region_count; i++) {
        error = write_region(snapshot, folder, i, false, chunks);
        if (!error && snapshot->launch->regions[i].is_changed)
            error = write_region(snapshot, folder, i, true, chunks);
    }
    free(chunks);
    return error ? error : saved_write(snapshot->launch, folder);
}

/* Freeing the GPU's memory waits for it, so that stays where the GPU is still busy. */
void snapshot_free(Snapshot *snapshot) {
    if (!snapshot)
        return;
    for (const Copy *copy = snapshot->copies; copy < snapshot->copies + MAX_REGIONS; copy++) {
        if (copy->on_gpu && !waiter.is_running)
            cu.MemFree(copy->on_gpu);
        free(copy->on_host);
    }
    saved_free(snapshot->launch);
    free(snapshot);
}
