#include "tuner/measure/harness.h"

#include "base/hash.h"
#include "base/types.h"
#include "tuner/process/system.h"

#include <pthread.h>
#include <string.h>

extern const Bundle tuner_files;

typedef struct {
    MapNode node;
    Buffer bytes;
    CUlibrary library;
} HeldBinary;

typedef struct {
    MapNode node;
    Kernel kernel;
} LoadedKernel;

/* A run waits for these compiles, so the files are small and compile side by side. */
enum { PART_FILL, PART_GUARDS, PART_TIMER, PART_GENERATE, PART_COMPARE, PART_AUDIT, PART_OBSERVE };

static const struct {
    const char *name;
    int part;
} kernels[KERNEL_COUNT] = {[KERNEL_GENERATE] = {"segtune_generate", PART_GENERATE},
                           [KERNEL_SET] = {"segtune_set", PART_FILL},
                           [KERNEL_COPY] = {"segtune_copy", PART_FILL},
                           [KERNEL_BLANK] = {"segtune_blank", PART_FILL},
                           [KERNEL_GATHER] = {"segtune_gather", PART_FILL},
                           [KERNEL_POISON] = {"segtune_poison", PART_FILL},
                           [KERNEL_COMPARE] = {"segtune_compare", PART_COMPARE},
                           [KERNEL_SURVEY] = {"segtune_survey", PART_AUDIT},
                           [KERNEL_AUDIT] = {"segtune_audit", PART_AUDIT},
                           [KERNEL_NUDGE] = {"segtune_nudge", PART_OBSERVE},
                           [KERNEL_OBSERVE] = {"segtune_observe", PART_OBSERVE},
                           [KERNEL_PAINT] = {"segtune_paint", PART_GUARDS},
                           [KERNEL_CHECKSUM] = {"segtune_checksum", PART_GUARDS},
                           [KERNEL_SET_GUARDS] = {"segtune_set_guards", PART_GUARDS},
                           [KERNEL_CHECK_GUARDS] = {"segtune_check_guards", PART_GUARDS},
                           [KERNEL_WAIT] = {"segtune_wait", PART_TIMER},
                           [KERNEL_START] = {HARNESS_START_KERNEL, PART_TIMER},
                           [KERNEL_NOTHING] = {"segtune_nothing", PART_TIMER},
                           [KERNEL_NOTHING_LARGE] = {"segtune_nothing_large", PART_TIMER}};

static Header headers[] = {
    {.spelling = "compare.cuh"}, {.spelling = "elements.cuh"}, {.spelling = "harness.cuh"}};
static Source sources[HARNESS_PARTS];

/* Returns the hash with the file's text added. */
static uint64_t find_file(const char *name, uint64_t hash, MemoryFile *found) {
    for (const MemoryFile *file = tuner_files.files; file < tuner_files.files + tuner_files.count;
         file++)
        if (strcmp(strrchr(file->path, '/') + 1, name) == 0)
            *found = *file;
    return hash_string(hash, found->text);
}

static void find_sources(void) {
    static const char *const names[HARNESS_PARTS] = {
        [PART_FILL] = "fill.cu",         [PART_GUARDS] = "guards.cu",   [PART_TIMER] = "timer.cu",
        [PART_GENERATE] = "generate.cu", [PART_COMPARE] = "compare.cu", [PART_AUDIT] = "audit.cu",
        [PART_OBSERVE] = "observe.cu"};
    uint64_t hash = 0;
    for (size_t i = 0; i < COUNT_OF(headers); i++)
        hash = find_file(headers[i].spelling, hash, &headers[i].file);
    for (int i = 0; i < HARNESS_PARTS; i++) {
        sources[i] = (Source){.headers = headers, .header_count = COUNT_OF(headers)};
        sources[i].hash = find_file(names[i], hash, &sources[i].file);
    }
}

void harness_request(int part, int cc, CompileRequest *request, uint64_t *key) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_sources);
    *request = (CompileRequest){.source = &sources[part], .cc = cc};
    *key = hash_word(sources[part].hash, (uint64_t)cc);
}

int harness_open(const Context *context, CUstream stream, Harness *harness) {
    *harness = (Harness){.context = context, .stream = stream};
    TRY(map_init(&harness->binaries, 1 << 12));
    return map_init(&harness->kernels, 1 << 12);
}

static void release_binary(void *node) {
    HeldBinary *binary = node;
    if (binary->library)
        cu.LibraryUnload(binary->library);
    buffer_free(&binary->bytes);
    free(binary);
}

void harness_close(Harness *harness) {
    map_free(&harness->kernels, free);
    map_free(&harness->binaries, release_binary);
    if (harness->notes)
        cu.MemFree(harness->notes);
}

int harness_add_binary(Harness *harness, uint64_t key, const void *bytes, size_t length) {
    HeldBinary *binary;
    TRY(ALLOCATE(binary, 1));
    map_insert(&harness->binaries, &binary->node, key);
    buffer_append(&binary->bytes, bytes, length);
    return buffer_check(&binary->bytes);
}

static int find_binary(const Harness *harness, uint64_t key, HeldBinary **binary) {
    *binary = map_find(&harness->binaries, key);
    return *binary ? SEGOPS_OK
                   : FAIL(SEGOPS_ERR_IO, "the worker was not sent a binary that it needs");
}

static int load_library(HeldBinary *binary, const KernelInfo *info) {
    return binary->library ? SEGOPS_OK : library_load(info, &binary->library);
}

static int load_own_kernel(Harness *harness, int number) {
    CompileRequest request;
    uint64_t key;
    HeldBinary *binary;
    KernelInfo info;
    CUkernel kernel;
    harness_request(kernels[number].part, harness->context->gpu->cc, &request, &key);
    TRY(find_binary(harness, key, &binary));
    TRY(binary_find_kernel(binary->bytes.data, binary->bytes.length, kernels[number].name, &info));
    TRY(load_library(binary, &info));
    TRY(CU(LibraryGetKernel, &kernel, binary->library, kernels[number].name));
    return CU(KernelGetFunction, &harness->functions[number], kernel);
}

int harness_load(Harness *harness) {
    for (int i = 0; i < KERNEL_COUNT; i++)
        TRY(load_own_kernel(harness, i));
    return CU(MemAlloc, &harness->notes, HARNESS_NOTES_BYTES);
}

static int find_kernel(Harness *harness, Plan *plan, const Step *step, LoadedKernel **loaded) {
    UnitKey unit;
    TRY(unit_key(plan, step, &unit));
    uint64_t key = hash_word(unit.kernel, (uintptr_t)plan->op);
    *loaded = map_find(&harness->kernels, key);
    if (*loaded)
        return SEGOPS_OK;
    HeldBinary *binary;
    KernelInfo info;
    Kernel kernel;
    TRY(find_binary(harness, unit.binary, &binary));
    TRY(unit_find_kernel(plan, step, binary->bytes.data, binary->bytes.length, &info));
    TRY(load_library(binary, &info));
    TRY(kernel_load(plan, binary->library, &info, &kernel));
    harness->loaded_calls += info.is_call;
    TRY(ALLOCATE(*loaded, 1));
    memcpy(&(*loaded)->kernel, &kernel, sizeof kernel);
    map_insert(&harness->kernels, &(*loaded)->node, key);
    return SEGOPS_OK;
}

int harness_bind(Harness *harness, Plan *plan) {
    for (PlannedStep *planned = plan->steps; planned < plan->steps + plan->step_count; planned++) {
        LoadedKernel *loaded;
        if (planned->step->kind == STEP_ZERO)
            continue;
        TRY(find_kernel(harness, plan, planned->step, &loaded));
        TRY(kernel_bind(plan, planned, &loaded->kernel));
    }
    return plan->program == &plan->op->launch ? kernel_check_constants(plan) : SEGOPS_OK;
}

int harness_allocate(Harness *harness, int64_t bytes, CUdeviceptr *memory) {
    if (harness->is_guest)
        return CU(MemAlloc, memory, (size_t)bytes);
    return context_allocate(harness->context, (size_t)bytes, harness->stream, memory);
}

void harness_free(Harness *harness, CUdeviceptr memory) {
    if (memory && harness->is_guest) {
        cu.StreamSynchronize(harness->stream);
        cu.MemFree(memory);
    } else if (memory)
        context_free(harness->context, memory, harness->stream);
}

int harness_wait(Harness *harness) { return CU(StreamSynchronize, harness->stream); }

int harness_read(Harness *harness, void *to, CUdeviceptr from, size_t bytes) {
    return driver_read(to, from, bytes, harness->stream);
}

int harness_launch(Harness *harness, HarnessKernel kernel, int64_t items,
                   const void *const *params) {
    const Gpu *gpu = harness->context->gpu;
    int64_t blocks = (items + HARNESS_BLOCK - 1) / HARNESS_BLOCK;
    int64_t resident = (int64_t)gpu->sms * (gpu->threads_per_sm / HARNESS_BLOCK);
    bool one_for_each =
        kernel == KERNEL_SET_GUARDS || kernel == KERNEL_CHECK_GUARDS || kernel == KERNEL_PAINT;
    blocks = one_for_each ? items : blocks < resident ? blocks : resident;
    if (blocks == 0)
        return SEGOPS_OK;
    return CU(LaunchKernel, harness->functions[kernel], (unsigned)blocks, 1, 1, HARNESS_BLOCK, 1, 1,
              0, harness->stream, (void **)params, NULL);
}

int harness_set(Harness *harness, CUdeviceptr memory, int64_t bytes, int byte) {
    Array words = array_of(memory, SEGOPS_U64, bytes / 8);
    uint64_t bits = 0x0101010101010101U * (unsigned)byte;
    return HARNESS_LAUNCH(harness, KERNEL_SET, words.count, &words, &bits);
}

int harness_copy(Harness *harness, Array array, CUdeviceptr to, CUdeviceptr from) {
    array.data = to;
    return HARNESS_LAUNCH(harness, KERNEL_COPY, array.count, &array, &from);
}

Array array_of(CUdeviceptr data, segops_type type, int64_t count) {
    const TypeInfo *info = &type_info[type];
    if (type == SEGOPS_B128)
        return (Array){data, 2 * count, 8, NUMBER_UNSIGNED};
    NumberKind kind = type == SEGOPS_BF16     ? NUMBER_BFLOAT
                      : type == SEGOPS_F8E4M3 ? NUMBER_E4M3
                      : type == SEGOPS_F8E5M2 ? NUMBER_E5M2
                      : type == SEGOPS_BOOL   ? NUMBER_BOOL
                      : info->is_float        ? NUMBER_FLOAT
                      : info->is_signed       ? NUMBER_SIGNED
                                              : NUMBER_UNSIGNED;
    return (Array){data, count, info->bytes, kind};
}
