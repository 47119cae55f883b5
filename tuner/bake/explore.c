#include "tuner/bake/explore.h"

#include "base/hash.h"

enum { SCATTERED_SHAPES = 40000, SPARE_SHAPES = 16 };
enum { SMALL_POWER = 12, LARGE_POWER = 28, LARGEST_POWER = 36 };

typedef struct {
    const Op *op;
    const ShapeList *novel;
    size_t most_novel;
    ShapeVisitor visit;
    void *user;
    uint64_t draws;
} Explorer;

static bool goes_on(const Explorer *explorer) {
    return explorer->novel->count < explorer->most_novel;
}

static int64_t draw_below(Explorer *explorer, int64_t end) {
    return (int64_t)(hash_word(0, explorer->draws++) % (uint64_t)end);
}

/* Of any magnitude, more often small, and half the time a multiple of some power of two. */
static int64_t draw_size(Explorer *explorer) {
    int64_t power = draw_below(explorer, draw_below(explorer, 2) ? SMALL_POWER : LARGE_POWER);
    int64_t size = (INT64_C(1) << power) + draw_below(explorer, INT64_C(1) << power);
    int64_t zeros = draw_below(explorer, 2) ? draw_below(explorer, power + 1) : 0;
    return size >> zeros << zeros;
}

static void visit_scattered(Explorer *explorer) {
    const Op *op = explorer->op;
    Shape shape = {0};
    int place = 0;
    for (const Axis *axis = op->axes; axis < op->axes + op->axis_count; axis++) {
        if (axis->from)
            continue;
        shape.at[place++] =
            axis->values ? axis_code(axis, axis->values[draw_below(explorer, axis->value_count)])
                         : draw_size(explorer) * axis->multiple_of;
    }
    explorer->visit(&shape, explorer->user);
}

static void visit_with(Explorer *explorer, Shape shape, int place, int64_t code) {
    shape.at[place] = code;
    if (goes_on(explorer))
        explorer->visit(&shape, explorer->user);
}

static void vary_axis(Explorer *explorer, Shape shape, int place, const Axis *axis) {
    for (int i = 0; i < axis->value_count; i++)
        visit_with(explorer, shape, place, axis_code(axis, axis->values[i]));
    for (int64_t power = 1; !axis->values && power <= INT64_C(1) << LARGEST_POWER; power *= 2) {
        const int64_t sizes[] = {power, power + 1, power + power / 2};
        for (size_t i = 0; i < COUNT_OF(sizes); i++)
            visit_with(explorer, shape, place, sizes[i] - sizes[i] % axis->multiple_of);
    }
}

void explore_shapes(const Op *op, const ShapeList *novel, ShapeVisitor visit, void *user) {
    Explorer explorer = {op, novel, 2 * novel->count + SPARE_SHAPES, visit, user, 0};
    for (int i = 0; i < SCATTERED_SHAPES && goes_on(&explorer); i++)
        visit_scattered(&explorer);
    for (size_t i = 0; i < novel->count && goes_on(&explorer); i++) {
        int place = 0;
        for (const Axis *axis = op->axes; axis < op->axes + op->axis_count; axis++)
            if (!axis->from)
                vary_axis(&explorer, novel->all[i], place++, axis);
    }
}
