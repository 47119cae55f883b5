#include "runtime/serve/code.h"

#include "base/hash.h"
#include "runtime/compile/shipped.h"
#include "runtime/launch/copies.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    MapNode node;
    Buffer binary;
    CUlibrary library;
} Library;

typedef struct {
    MapNode node;
    Kernel kernel;
} Loaded;

typedef struct {
    MapNode node;
    int error;
    const char *message;
} Failure;

static _Atomic(MapNode *) library_heads[1024], loaded_heads[1024];
static Map libraries = MAP_OVER(library_heads), loaded_kernels = MAP_OVER(loaded_heads);
static pthread_mutex_t insert_lock = PTHREAD_MUTEX_INITIALIZER;

/* Threads that need one binary wait for one compile; most others do not. */
#define FOUR(x) x, x, x, x
static pthread_mutex_t binary_locks[] = {
    FOUR(PTHREAD_MUTEX_INITIALIZER), FOUR(PTHREAD_MUTEX_INITIALIZER),
    FOUR(PTHREAD_MUTEX_INITIALIZER), FOUR(PTHREAD_MUTEX_INITIALIZER)};

static void publish(Map *map, MapNode *node, uint64_t key) {
    pthread_mutex_lock(&insert_lock);
    map_insert(map, node, key);
    pthread_mutex_unlock(&insert_lock);
}

void code_binary_name(uint64_t key, char name[BINARY_NAME_BYTES]) {
    snprintf(name, BINARY_NAME_BYTES, "binary/%016" PRIx64, key);
}

static const Blob *find_baked(const Layer *layers, int count, const char *name) {
    const Blob *blob;
    for (int i = 0; i < count; i++)
        if (layers[i].cache && cache_blobs(layers[i].cache, name, &blob))
            return blob;
    return NULL;
}

static int load_binary(Plan *plan, const Step *step, Library *library, KernelInfo *info) {
    TRY(buffer_check(&library->binary));
    TRY(unit_find_kernel(plan, step, library->binary.data, library->binary.length, info));
    return library_load(info, &library->library);
}

/* A driver that loads lazily refuses code only when it is asked for a kernel. */
static int load_shipped(Plan *plan, const Step *step, uint64_t key, Library *library) {
    int compiler_version;
    KernelInfo info;
    Kernel kernel;
    TRY(shipped_binary_read(key, &library->binary, &compiler_version));
    TRY(load_binary(plan, step, library, &info));
    int error = kernel_load(plan, library->library, &info, &kernel);
    if (error)
        cu.LibraryUnload(library->library);
    return error;
}

static int compile_step(Plan *plan, const Step *step, uint64_t key, Buffer *binary) {
    Arena arena = {0};
    CompileRequest request;
    int error = unit_request(plan, step, &arena, &request);
    if (!error)
        error = compile_cached(&request, key, binary, NULL);
    arena_free(&arena);
    return error;
}

static int fill_library(const segops *handle, Plan *plan, const Step *step, uint64_t key,
                        Library *library) {
    char name[BINARY_NAME_BYTES];
    KernelInfo info;
    code_binary_name(key, name);
    const Blob *blob = find_baked(handle->current->layers, handle->layer_count, name);
    if (!blob) /* a baked space outlives its file, and so must its binaries */
        blob = find_baked(handle->layers, handle->layer_count, name);
    if (blob) {
        buffer_append(&library->binary, blob->data, blob->length);
        return load_binary(plan, step, library, &info);
    }
    int error = load_shipped(plan, step, key, library);
    if (!error || error == SEGOPS_ERR_MEMORY)
        return error;
    if (error != SEGOPS_ERR_NOT_FOUND && handle->log)
        fprintf(stderr, "segops: a shipped binary is not used: %s\n", segops_last_error());
    buffer_clear(&library->binary);
    TRY(compile_step(plan, step, key, &library->binary));
    return load_binary(plan, step, library, &info);
}

static int find_library(const segops *handle, Plan *plan, const Step *step, uint64_t key,
                        Library **found) {
    *found = map_find(&libraries, key);
    if (*found)
        return SEGOPS_OK;
    Library *library = calloc(1, sizeof *library);
    if (!library)
        return FAIL_MEMORY();
    int error = fill_library(handle, plan, step, key, library);
    if (error) {
        buffer_free(&library->binary);
        free(library);
        return error;
    }
    publish(&libraries, &library->node, key);
    *found = library;
    return SEGOPS_OK;
}

static int load_kernel(const segops *handle, const Context *context, Plan *plan, const Step *step,
                       uint64_t binary_key, uint64_t key, Loaded **found) {
    Library *library;
    KernelInfo info;
    TRY(find_library(handle, plan, step, binary_key, &library));
    TRY(unit_find_kernel(plan, step, library->binary.data, library->binary.length, &info));
    Loaded *loaded = malloc(sizeof *loaded);
    if (!loaded)
        return FAIL_MEMORY();
    int error = kernel_load(plan, library->library, &info, &loaded->kernel);
    if (error) {
        free(loaded);
        return error;
    }
    /* Some copies may know the kernel's address already, so a failure cannot free it. */
    if (loaded->kernel.has_constants)
        TRY(copies_prepare(plan, context, library->library, &loaded->kernel));
    publish(&loaded_kernels, &loaded->node, key);
    *found = loaded;
    return SEGOPS_OK;
}

/* Keeps a compile that must fail again from being tried on every call. A missing compiler is noted
 * only for lookups, which then agree with the last launch. */
static void remember_failure(segops *handle, uint64_t key, int error) {
    const Failure *known = map_find(&handle->failures, key);
    if ((error != SEGOPS_ERR_COMPILE && error != SEGOPS_ERR_RESOURCES &&
         error != SEGOPS_ERR_NO_COMPILER) ||
        (known && known->error == error))
        return;
    pthread_mutex_lock(&handle->lock);
    Failure *failure = arena_alloc(&handle->arena, 1, sizeof *failure);
    const char *message = arena_string(&handle->arena, segops_last_error());
    if (failure && message) {
        *failure = (Failure){.error = error, .message = message};
        map_insert(&handle->failures, &failure->node, key);
    }
    pthread_mutex_unlock(&handle->lock);
}

static int recall(const segops *handle, uint64_t key, bool load, Loaded **loaded) {
    *loaded = map_find(&loaded_kernels, key);
    const Failure *failure = *loaded ? NULL : map_find(&handle->failures, key);
    bool holds = failure && (!load || failure->error != SEGOPS_ERR_NO_COMPILER);
    return holds ? FAIL(failure->error, "%s", failure->message) : SEGOPS_OK;
}

static int load_once(segops *handle, const Context *context, Plan *plan, const Step *step,
                     uint64_t binary_key, uint64_t key, Loaded **loaded) {
    pthread_mutex_t *lock = &binary_locks[binary_key % COUNT_OF(binary_locks)];
    pthread_mutex_lock(lock);
    int error = recall(handle, key, true, loaded);
    if (!error && !*loaded) {
        CUstreamCaptureMode mode = capture_relax();
        error = load_kernel(handle, context, plan, step, binary_key, key, loaded);
        capture_restore(mode);
        remember_failure(handle, key, error);
    }
    pthread_mutex_unlock(lock);
    return error;
}

/* A loaded kernel knows its op's constant arguments by position. */
static uint64_t hash_constants(uint64_t hash, const Op *op) {
    for (int i = 0; i < op->call_arg_count; i++)
        if (op->args[i].role == ARG_CONSTANT)
            hash = hash_string(hash_word(hash, (uint64_t)i), op->args[i].symbol);
    return hash;
}

int code_bind(segops *handle, const Context *context, bool load, Plan *plan) {
    for (PlannedStep *planned = plan->steps; planned < plan->steps + plan->step_count; planned++) {
        if (planned->step->kind == STEP_ZERO)
            continue;
        UnitKey unit;
        TRY(unit_key(plan, planned->step, &unit));
        uint64_t key = hash_constants(hash_word(unit.kernel, context->id), plan->op);
        Loaded *loaded;
        TRY(recall(handle, key, load, &loaded));
        if (!loaded && load)
            TRY(load_once(handle, context, plan, planned->step, unit.binary, key, &loaded));
        if (loaded)
            TRY(kernel_bind(plan, planned, &loaded->kernel));
    }
    return load ? kernel_check_constants(plan) : SEGOPS_OK;
}
