#include "runtime/launch/copies.h"

#include "base/hash.h"

#include <pthread.h>
#include <stdlib.h>

enum { STREAM_COPIES = 8, SPARE_COPIES = 2 };
/* Who a copy is for. A capture's number is its id past these. */
enum { FOR_NOBODY, FOR_STREAMS, FOR_FIRST_CAPTURE };

typedef struct variant {
    const struct variant *next;
    const Kernel *original;
    Kernel kernel;
} Variant;

struct copy {
    _Atomic(Copy *) next;
    CUlibrary library;
    _Atomic(const Variant *) variants;
    _Atomic uint64_t owner;
    /* The stream of its last use. Only a hint, as a new stream may get an old one's handle. */
    _Atomic uintptr_t stream;
    atomic_bool is_claimed;
    /* For whoever has claimed it. */
    CUevent last_use;
    bool may_be_busy;
};

/* The copies of one binary in one context. The list only grows, and starts with the original. */
typedef struct copies {
    MapNode node;
    const void *cubin;
    _Atomic(Copy *) first;
    Copy *last;
    _Atomic unsigned turn;
} Copies;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic(MapNode *) heads[64];
static Map by_library = MAP_OVER(heads);

#define EACH_COPY(copy, copies) for (Copy * (copy) = (copies)->first; (copy); (copy) = (copy)->next)

/* Under the lock. `library` is NULL to load a new one. */
static int add_copy(Copies *copies, CUlibrary library, uint64_t owner, bool is_claimed) {
    Copy *copy = calloc(1, sizeof *copy);
    if (!copy)
        return FAIL_MEMORY();
    *copy = (Copy){.library = library, .owner = owner, .is_claimed = is_claimed};
    int error =
        library ? SEGOPS_OK
                : CU(LibraryLoadData, &copy->library, copies->cubin, NULL, NULL, 0, NULL, NULL, 0);
    if (!error && (error = CU(EventCreate, &copy->last_use, CU_EVENT_DISABLE_TIMING)) && !library)
        cu.LibraryUnload(copy->library);
    if (error) {
        free(copy);
        return error;
    }
    *(copies->last ? &copies->last->next : &copies->first) = copy;
    copies->last = copy;
    return SEGOPS_OK;
}

static const Kernel *find_variant(const Copy *copy, const Kernel *original) {
    const Variant *variant = copy->variants;
    while (variant && variant->original != original)
        variant = variant->next;
    return variant ? &variant->kernel : NULL;
}

/* Under the lock. */
static int add_variant(Copy *copy, const Plan *plan, const Kernel *original) {
    if (find_variant(copy, original))
        return SEGOPS_OK;
    Variant *variant = malloc(sizeof *variant);
    int error = variant ? kernel_load(plan, copy->library, &original->info, &variant->kernel)
                        : FAIL_MEMORY();
    if (error) {
        free(variant);
        return error;
    }
    variant->original = original;
    variant->next = copy->variants;
    copy->variants = variant;
    return SEGOPS_OK;
}

static int prepare(const Plan *plan, uint64_t key, CUlibrary library, Kernel *kernel) {
    Copies *copies = map_find(&by_library, key);
    if (!copies) {
        if (!(copies = calloc(1, sizeof *copies)))
            return FAIL_MEMORY();
        copies->cubin = kernel->info.cubin;
        map_insert(&by_library, &copies->node, key);
    }
    int count = 0;
    EACH_COPY(copy, copies) { count++; }
    for (; count < STREAM_COPIES + SPARE_COPIES; count++)
        TRY(add_copy(copies, count ? NULL : library,
                     count < STREAM_COPIES ? FOR_STREAMS : FOR_NOBODY, false));
    kernel->copies = copies;
    EACH_COPY(copy, copies) { TRY(add_variant(copy, plan, kernel)); }
    return SEGOPS_OK;
}

int copies_prepare(const Plan *plan, const Context *context, CUlibrary library, Kernel *kernel) {
    pthread_mutex_lock(&lock);
    int error = prepare(plan, hash_word(context->id, (uintptr_t)library), library, kernel);
    pthread_mutex_unlock(&lock);
    return error;
}

int copy_find_kernel(Copy *copy, const Plan *plan, const Kernel *original, const Kernel **kernel) {
    *kernel = find_variant(copy, original);
    if (*kernel)
        return SEGOPS_OK;
    pthread_mutex_lock(&lock);
    CUstreamCaptureMode mode = capture_relax();
    int error = add_variant(copy, plan, original);
    capture_restore(mode);
    pthread_mutex_unlock(&lock);
    *kernel = find_variant(copy, original);
    return error;
}

static uintptr_t hint_for(CUstream stream) {
    static _Thread_local char own_stream;
    return stream == CU_STREAM_PER_THREAD ? (uintptr_t)&own_stream : (uintptr_t)stream;
}

static bool try_claim(Copy *copy, uint64_t owner) {
    if (copy->owner != owner || atomic_exchange(&copy->is_claimed, true))
        return false;
    bool is_unchanged = copy->owner == owner;
    if (!is_unchanged)
        copy->is_claimed = false;
    return is_unchanged;
}

static Copy *claim_own(Copies *copies, uint64_t owner, CUstream stream) {
    EACH_COPY(copy, copies) {
        if (copy->stream == hint_for(stream) && try_claim(copy, owner))
            return copy;
    }
    return NULL;
}

static Copy *claim_idle(Copies *copies) {
    EACH_COPY(copy, copies) {
        if (!try_claim(copy, FOR_STREAMS))
            continue;
        copy->may_be_busy = copy->may_be_busy && cu.EventQuery(copy->last_use) != CUDA_SUCCESS;
        if (!copy->may_be_busy)
            return copy;
        copy->is_claimed = false;
    }
    return NULL;
}

/* Once an owner has its share of copies, its streams take turns with them. */
static Copy *claim_busy(Copies *copies, uint64_t owner) {
    unsigned count = 0;
    EACH_COPY(copy, copies) { count += copy->owner == owner; }
    if (count < STREAM_COPIES)
        return NULL;
    unsigned skipped = copies->turn++ % count;
    for (int round = 0; round < 3; round++)
        EACH_COPY(copy, copies) {
            if (skipped)
                skipped -= copy->owner == owner;
            else if (try_claim(copy, owner))
                return copy;
        }
    return NULL;
}

/* The driver calls this when the graph, its clones and their launches are all gone. */
static void CUDA_CB leave_graph(void *copy) { ((Copy *)copy)->owner = FOR_NOBODY; }

static int claim_spare(Copies *copies, uint64_t owner, CUgraph graph, Copy **claimed) {
    for (*claimed = copies->first; *claimed && !try_claim(*claimed, FOR_NOBODY);)
        *claimed = (*claimed)->next;
    if (!*claimed) {
        pthread_mutex_lock(&lock);
        int error = add_copy(copies, NULL, owner, true);
        *claimed = copies->last;
        pthread_mutex_unlock(&lock);
        TRY(error);
    }
    (*claimed)->owner = owner;
    (*claimed)->may_be_busy = false;
    if (graph)
        graph_on_destroy(graph, leave_graph, *claimed);
    return SEGOPS_OK;
}

static int claim_other(Copies *copies, uint64_t owner, CUgraph graph, Copy **copy) {
    CUstreamCaptureMode mode = capture_relax();
    *copy = owner == FOR_STREAMS ? claim_idle(copies) : NULL;
    *copy = *copy ? *copy : claim_busy(copies, owner);
    int error = *copy ? SEGOPS_OK : claim_spare(copies, owner, graph, copy);
    capture_restore(mode);
    return error;
}

int copies_claim(Copies *copies, CUstream stream, Copy **copy) {
    uint64_t capture = 0;
    CUgraph graph = NULL;
    TRY(capture_of(stream, &capture, &graph));
    uint64_t owner = capture ? FOR_FIRST_CAPTURE + capture - 1 : FOR_STREAMS;
    *copy = claim_own(copies, owner, stream);
    if (!*copy)
        TRY(claim_other(copies, owner, graph, copy));
    int error =
        (*copy)->may_be_busy ? CU(StreamWaitEvent, stream, (*copy)->last_use, 0) : SEGOPS_OK;
    if (error)
        (*copy)->is_claimed = false;
    return error;
}

/* If the event cannot be recorded, nothing shows when the copy is free, so it stays claimed. */
CUresult copy_release(Copy *copy, CUstream stream) {
    CUresult error = cu.EventRecord(copy->last_use, stream);
    copy->may_be_busy = true;
    copy->stream = hint_for(stream);
    copy->is_claimed = error && copy->owner == FOR_STREAMS;
    return error;
}
