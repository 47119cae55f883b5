/* The memory that a launch can reach. Any aligned word of a parameter that the driver knows as an
 * address is a pointer. Nothing tells where its array ends, so its whole allocation is taken. */
#include "tuner/inject/inject.h"

#include <stdlib.h>
#include <string.h>

enum { WORD_BYTES = 8, MOST_QUERIES = 32, NEARNESS_BITS = 40, LEAD_SHARE = 8 };

typedef struct {
    uint64_t pointer, start, end; /* the last two are its allocation's */
    bool is_on_host;
} Target;

/* Mapped memory comes in pieces, of which those that follow each other make one allocation. */
static bool find_allocation(uint64_t pointer, Target *target) {
    CUpointer_attribute asked[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    unsigned type = 0, is_managed = 0;
    CUdeviceptr start = 0, piece;
    size_t bytes = 0, piece_bytes;
    void *answers[] = {&type, &is_managed, &start, &bytes};
    if (!pointer || cu.PointerGetAttributes(COUNT_OF(asked), asked, answers, pointer) || !type ||
        pointer - start >= bytes)
        return false;
    *target = (Target){pointer, start, start + bytes, type == CU_MEMORYTYPE_HOST || is_managed};
    if (target->is_on_host)
        return true;
    if (cu.MemGetAddressRange(&piece, &piece_bytes, pointer))
        return false;
    target->start = piece;
    target->end = piece + piece_bytes;
    while (target->end < start + bytes && !cu.MemGetAddressRange(&piece, &piece_bytes, target->end))
        target->end = piece + piece_bytes;
    return true;
}

static uint64_t word_at(const char *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

bool reach_finds_pointer(const void *words, size_t bytes, uint64_t near) {
    int queries = 0;
    for (size_t at = 0; at + WORD_BYTES <= bytes && queries < MOST_QUERIES; at += WORD_BYTES) {
        uint64_t word = word_at((const char *)words + at);
        if (!word || (word >> NEARNESS_BITS) - (near >> NEARNESS_BITS) + 1 > 2)
            continue;
        if (find_allocation(word, &(Target){0}))
            return true;
        queries++;
    }
    return false;
}

static int by_pointer(const void *left, const void *right) {
    const Target *a = left, *b = right;
    return (a->pointer > b->pointer) - (a->pointer < b->pointer);
}

/* Takes `window` bytes from each pointer on, and a few before it. Returns the regions' size. */
static int64_t make_regions(const Target *targets, int count, uint64_t window,
                            SavedLaunch *launch) {
    int64_t total = 0;
    uint64_t lead = window / LEAD_SHARE, last_end = 0;
    Region *region = NULL;
    for (const Target *target = targets; target < targets + count; target++) {
        uint64_t start = target->pointer - target->start > lead + REGION_ALIGNMENT
                             ? (target->pointer - lead) / REGION_ALIGNMENT * REGION_ALIGNMENT
                             : target->start;
        uint64_t end =
            target->end - target->pointer > window ? target->pointer + window : target->end;
        if (!region || start >= last_end) {
            region = &launch->regions[launch->region_count++];
            *region = (Region){.address = (int64_t)start, .is_on_host = target->is_on_host};
            last_end = start;
        }
        total += (int64_t)(end - last_end);
        region->bytes = (int64_t)end - region->address;
        region->is_cut = end < target->end;
        last_end = end;
    }
    return total;
}

static int find_targets(const SavedLaunch *launch, Target *targets, int *count) {
    for (const SavedParam *param = launch->params; param < launch->params + launch->param_count;
         param++)
        for (int at = 0; at + WORD_BYTES <= param->count; at += WORD_BYTES) {
            *count += find_allocation(word_at(param->bytes + at), &targets[*count]);
            if (*count == MAX_POINTERS)
                return FAIL(SEGOPS_ERR_RESOURCES, "it takes %d pointers or more", MAX_POINTERS);
        }
    qsort(targets, (size_t)*count, sizeof *targets, by_pointer);
    return SEGOPS_OK;
}

/* A pointer just past a region belongs to it, unless the next one starts there. */
static void link_pointer(SavedLaunch *launch, int first_region, int param, int at) {
    uint64_t word = word_at(launch->params[param].bytes + at);
    for (int i = launch->region_count - 1;
         i >= first_region && launch->pointer_count < MAX_POINTERS; i--) {
        uint64_t offset = word - (uint64_t)launch->regions[i].address;
        if (offset <= (uint64_t)launch->regions[i].bytes) {
            launch->pointers[launch->pointer_count++] =
                (SavedPointer){param, at, i, (int64_t)offset};
            return;
        }
    }
}

int reach_follow(SavedLaunch *launch, int64_t most_bytes) {
    Target targets[MAX_POINTERS];
    int count = 0, first = launch->region_count;
    TRY(find_targets(launch, targets, &count));
    if (first + count > MAX_REGIONS)
        return FAIL(SEGOPS_ERR_RESOURCES, "it has over %d pointers and variables", MAX_REGIONS);
    for (int64_t window = most_bytes * LEAD_SHARE;; window -= window / 16) {
        launch->region_count = first;
        if (window < REGION_ALIGNMENT)
            return FAIL(SEGOPS_ERR_RESOURCES, "its memory is over the cap; raise --memory");
        uint64_t aligned = (uint64_t)window / REGION_ALIGNMENT * REGION_ALIGNMENT;
        if (make_regions(targets, count, aligned, launch) <= most_bytes)
            break;
    }
    for (int param = 0; param < launch->param_count; param++)
        for (int at = 0; at + WORD_BYTES <= launch->params[param].count; at += WORD_BYTES)
            link_pointer(launch, first, param, at);
    return SEGOPS_OK;
}
