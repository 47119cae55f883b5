#include "tuner/bake/reach.h"

#include "base/hash.h"
#include "runtime/plan/unit.h"
#include "tuner/problem/probes.h"

/* Each rung of a ladder is tried with a few combinations of choices, and all if one matters. */
enum { FEW_COMBINATIONS = 4, MOST_COMBINATIONS = 4096 };
enum { SMALL_SIZES = 32, LARGEST_POWER = 40 };
/* Odd sizes this far apart differ in neither alignment nor magnitude. */
enum { SAMPLED_SIZES = 4, FIRST_SAMPLE = 257, SAMPLE_STRIDE = 64 };

typedef struct {
    const Buckets *buckets;
    const Site *site;
    ShapeVisitor visit;
    void *user;
    int combinations;
    uint64_t rungs;
    Plan plan;
} Reach;

static uint32_t axes_of(const Expr *expr) { return expr ? expr->uses.axes : 0; }

static uint32_t axes_of_template(Template text) {
    uint32_t axes = 0;
    for (int i = 0; i < text.count; i++)
        axes |= axes_of(text.pieces[i].value);
    return axes;
}

/* The sizes that a call brings which can decide what is compiled. */
static uint32_t find_deciding_sizes(const Op *op) {
    const Program *launch = &op->launch;
    uint32_t axes = 0, sizes = 0;
    for (int i = 0; i < launch->macro_count; i++)
        axes |= axes_of(launch->macros[i].value);
    for (const Step *step = launch->steps; step < launch->steps + launch->step_count; step++) {
        axes |= axes_of(step->when) | axes_of_template(step->name);
        for (int i = 0; i < step->define_count; i++)
            axes |= axes_of(step->defines[i].value);
        for (int i = 0; i < step->arg_count; i++)
            axes |= axes_of_template(step->args[i].type);
    }
    for (int i = 0; i < launch->option_count; i++)
        axes |= axes_of(launch->options[i].when) | axes_of_template(launch->options[i].text);
    for (int i = 0; i < op->param_count; i++)
        axes |= axes_of(op->params[i].when);
    for (int i = MAX_AXES - 1; i >= 0; i--)
        axes |= axes >> i & 1 ? axes_of(op->axes[i].from) : 0;
    for (int i = 0; i < op->axis_count; i++)
        sizes |= op->axes[i].values || op->axes[i].from ? 0 : 1U << i;
    return axes & sizes;
}

/* A Shape leaves out the derived axes. */
static int place_in_shape(const Op *op, int axis) {
    int place = 0;
    for (int i = 0; i < axis; i++)
        place += !op->axes[i].from;
    return place;
}

/* Of all that the default needs at this shape; 0 where none is legal. */
static uint64_t hash_default_code(const Site *site, const Shape *shape, Plan *plan) {
    Config config;
    uint64_t hash = 0;
    if (site_bind(site, shape, plan) ||
        !plan_preset(site->op->defaults, site->op->default_count, plan, &config))
        return 0;
    for (const PlannedStep *planned = plan->steps; planned < plan->steps + plan->step_count;
         planned++) {
        UnitKey key;
        if (planned->step->kind != STEP_ZERO && !unit_key(plan, planned->step, &key))
            hash = hash_word(hash, key.binary);
    }
    return hash;
}

static bool is_unbounded(const Site *site, int axis) {
    Plan plan;
    Shape shape = site->shape;
    uint64_t previous = 0;
    for (int64_t i = 0; i < SAMPLED_SIZES; i++) {
        shape.at[place_in_shape(site->op, axis)] =
            (FIRST_SAMPLE + i * SAMPLE_STRIDE) * site->op->axes[axis].multiple_of;
        uint64_t code = hash_default_code(site, &shape, &plan);
        if (code == previous)
            return false;
        previous = code;
    }
    return true;
}

uint32_t reach_unbounded_axes(const Site *site) {
    uint32_t sizes = find_deciding_sizes(site->op), unbounded = 0;
    for (int i = 0; i < site->op->axis_count; i++)
        if (sizes >> i & 1 && is_unbounded(site, i))
            unbounded |= 1U << i;
    return unbounded;
}

static bool is_free_choice(const Axis *axis) { return axis->values && !axis->keyed && !axis->from; }

static int count_combinations(const Op *op) {
    int count = 1;
    for (int i = 0; i < op->axis_count && count < MOST_COMBINATIONS; i++)
        count *= is_free_choice(&op->axes[i]) ? op->axes[i].value_count : 1;
    return count;
}

/* Varies the shape that is bound in the plan. */
static bool visit_combination(Reach *reach, int combination) {
    const Op *op = reach->site->op;
    for (int i = 0; i < op->axis_count; i++)
        if (is_free_choice(&op->axes[i])) {
            reach->plan.env.axes[i] = op->axes[i].values[combination % op->axes[i].value_count];
            combination /= op->axes[i].value_count;
        }
    Shape varied = shape_of(op, &reach->plan.env);
    return reach->visit(&varied, reach->user);
}

static void visit_choices(Reach *reach, const Shape *shape) {
    if (!site_bind(reach->site, shape, &reach->plan))
        for (int i = 0; i < reach->combinations; i++)
            visit_combination(reach, i);
}

static void visit_size(Reach *reach, int axis, int64_t size) {
    const Site *site = reach->site;
    Shape shape = site->shape;
    shape.at[place_in_shape(site->op, axis)] = size - size % site->op->axes[axis].multiple_of;
    if (site_bind(site, &shape, &reach->plan) ||
        buckets_locate(reach->buckets, &reach->plan.env) != site->index)
        return;
    bool needs_all = reach->combinations <= 2 * FEW_COMBINATIONS;
    for (int i = 0; i < FEW_COMBINATIONS && !needs_all; i++)
        needs_all = visit_combination(
            reach, (int)(hash_word(site->index, reach->rungs++) % (uint64_t)reach->combinations));
    if (needs_all)
        visit_choices(reach, &shape);
}

/* Both sides of each power of two, with each small alignment. */
static void climb_ladder(Reach *reach, int axis) {
    static const int offsets[] = {-1, 0, 1, 2, 4, 8, 16};
    for (int size = 0; size < SMALL_SIZES; size++)
        visit_size(reach, axis, size);
    for (int64_t power = SMALL_SIZES; power <= INT64_C(1) << LARGEST_POWER; power *= 2) {
        for (size_t i = 0; i < COUNT_OF(offsets); i++)
            visit_size(reach, axis, power + offsets[i]);
        visit_size(reach, axis, power + power / 2);
    }
}

void reach_visit(const Buckets *buckets, const Site *site, uint32_t unbounded_axes,
                 ShapeVisitor visit, void *user) {
    Reach reach = {.buckets = buckets,
                   .site = site,
                   .visit = visit,
                   .user = user,
                   .combinations = count_combinations(site->op)};
    visit_choices(&reach, &site->shape);
    if (site->exact)
        return;
    Probes probes;
    site_probes(buckets, site, &probes);
    for (int i = 0; i < probes.count && !unbounded_axes; i++)
        visit_choices(&reach, &probes.all[i].shape);
    uint32_t sizes = find_deciding_sizes(site->op) & ~unbounded_axes;
    for (int i = 0; i < site->op->axis_count; i++)
        if (sizes >> i & 1)
            climb_ladder(&reach, i);
}
