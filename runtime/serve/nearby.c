/* Entries are sorted by kind, and then by each axis in turn. A distance is a sum over the axes, so
 * a stretch that is too far on the first ones is passed over whole. */
#include "runtime/serve/nearby.h"

#include <math.h>
#include <stdlib.h>

enum { KIND = -1 };
static const double RADIUS_GROWTH = 1.6;

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* `level` is KIND or an axis. */
static int compare_at(const Entry *a, const Entry *b, int level) {
    if (level != KIND) {
        int order = COMPARE(a->bucket.low[level], b->bucket.low[level]);
        return order ? order : COMPARE(a->bucket.high[level], b->bucket.high[level]);
    }
    int order = COMPARE(a->same_model, b->same_model);
    order = order ? order : COMPARE(a->record->sms, b->record->sms);
    return order ? order : COMPARE(entry_may_lend(a), entry_may_lend(b));
}

static int by_levels(const void *left, const void *right) {
    int order = 0;
    for (int level = KIND; level < MAX_AXES && !order; level++)
        order = compare_at(*(const Entry *const *)left, *(const Entry *const *)right, level);
    return order;
}

static int by_position(const void *left, const void *right) {
    return COMPARE(*(const Entry *const *)left, *(const Entry *const *)right);
}

int nearby_index(Table *table) {
    table->sorted = arena_alloc(&table->arena, table->entry_count + 1, sizeof(Entry *));
    table->nearby = arena_alloc(&table->arena, table->entry_count + 1, sizeof(Entry *));
    if (!table->sorted || !table->nearby)
        return FAIL_MEMORY();
    for (size_t i = 0; i < table->entry_count; i++)
        if (!table->entries[i].hidden)
            table->sorted[table->sorted_count++] = &table->entries[i];
    qsort((void *)table->sorted, table->sorted_count, sizeof(Entry *), by_levels);
    return SEGOPS_OK;
}

/* Where the entries that equal the first at this level end. */
static size_t stretch_end(const Table *table, size_t first, size_t end, int level) {
    for (size_t low = first + 1; low < end;) {
        size_t middle = low + (end - low) / 2;
        if (compare_at(table->sorted[first], table->sorted[middle], level) == 0)
            low = middle + 1;
        else
            end = middle;
    }
    return end;
}

typedef struct {
    Table *table;
    const Bucket *bucket;
    double radius, beyond; /* the second is the least distance that was too far */
    size_t count;
} Gathering;

static void gather(Gathering *gathering, size_t first, size_t end, int axis, double distance) {
    Table *table = gathering->table;
    const Op *op = table->buckets.op;
    if (distance > gathering->radius)
        gathering->beyond = fmin(gathering->beyond, distance);
    else if (axis == op->axis_count)
        while (first < end)
            table->nearby[gathering->count++] = table->sorted[first++];
    else
        for (size_t next; first < end; first = next) {
            next = stretch_end(table, first, end, axis);
            double more =
                bucket_axis_distance(op, axis, gathering->bucket, &table->sorted[first]->bucket);
            gather(gathering, first, next, axis + 1, distance + more);
        }
}

size_t nearby_find(Table *table, const Bucket *bucket, size_t enough) {
    Gathering gathering = {.table = table, .bucket = bucket};
    for (size_t first = 0, end; first < table->sorted_count; first = end) {
        size_t before = gathering.count;
        end = stretch_end(table, first, table->sorted_count, KIND);
        gathering.radius = end - first > enough ? 0 : INFINITY;
        do {
            gathering.count = before;
            gathering.beyond = INFINITY;
            gather(&gathering, first, end, 0, 0);
            gathering.radius = fmax(RADIUS_GROWTH * gathering.radius, gathering.beyond);
        } while (gathering.count - before < enough && !isinf(gathering.beyond));
    }
    qsort((void *)table->nearby, gathering.count, sizeof(Entry *), by_position);
    return gathering.count;
}
