/* Finds where a winner may be served. Its probes cover its bucket. Further checks go on from there,
 * in steps, to sizes and values that have no winner of their own, while they pass and are cheap.
 * Each box ends at a shape that was checked. */
#include "tuner/engine/tuning.h"

#include "runtime/plan/coverage.h"
#include "tuner/process/system.h"

#include <math.h>
#include <string.h>

enum { GROWTH = 4, JOINT_GROWTH = 2, SHRINKAGE = 8 };
/* Checks of this size are always made. Those of the largest only for a bucket a 16th as large. */
enum { SMALL_BYTES = 1 << 20, USUAL_MOST_BYTES = 1 << 28, MOST_GROWTH = 16 };
/* They may take this long, or this share of the search. */
static const double LEAST_SECONDS = 0.5, SHARE_OF_SEARCH = 0.1;

typedef enum { CHECK_PASSED, CHECK_FAILED, CHECK_NOT_MADE } Check;

typedef struct {
    Tuning *tuning;
    const Op *op;
    const Config *winner;
    Buffer *boxes;
    double deadline, last_seconds; /* the time that the last shape took */
    int turn;
    Env corner; /* the largest shape in `box` */
    Range box[MAX_AXES];
} Extent;

static bool is_call_size(const Axis *axis) { return !axis->values && !axis->from; }

static bool is_tuned(const Tuning *tuning, size_t bucket) {
    return tuning->prior->is_tuned(tuning->prior->user, bucket);
}

static void add_box(Extent *extent, const Range *box) {
    Buffer text = {0}, *boxes = extent->boxes;
    box_print(extent->op, box, &text);
    if (!strstr(buffer_text(boxes), buffer_text(&text)))
        buffer_printf(boxes, "%s%s", boxes->length ? " " : "", buffer_text(&text));
    boxes->failed |= text.failed;
    buffer_free(&text);
}

/* False if the op refuses the shape, or if it has other keyed choices than the bucket. */
static bool complete(Extent *extent, Env *env) {
    const Op *op = extent->op;
    if (shape_complete(op, env))
        return false;
    for (int i = 0; i < op->axis_count; i++)
        if (op->axes[i].keyed && op->axes[i].values &&
            !value_equal(env->axes[i], extent->corner.axes[i]))
            return false;
    return true;
}

/* INT64_MAX where the shape cannot be planned. */
static int64_t bytes_at(Extent *extent, const Env *env) {
    Problem *problem = extent->tuning->problem;
    Shape shape = shape_of(extent->op, env);
    return site_bind(problem->site, &shape, &problem->plan) ? INT64_MAX
                                                            : plan_argument_bytes(&problem->plan);
}

/* As for probes, a small shape meets every data set, and large ones take turns. */
static Check check(Extent *extent, Env *env, bool unaligned) {
    Problem *problem = extent->tuning->problem;
    if (!complete(extent, env))
        return CHECK_NOT_MADE;
    Shape shape = shape_of(extent->op, env);
    bool is_large = bytes_at(extent, env) >= LARGE_BYTES;
    Check result = CHECK_NOT_MADE;
    double start = now_seconds();
    for (int i = 0, count = extent->op->data_count, first = extent->turn++; i < count; i++) {
        Request request = {
            .config_count = 1, .configs = {*extent->winner}, .verify = true, .vary_margins = true};
        Reply reply;
        if (!problem_case(problem, &shape, unaligned, (first + i) % count, &request.input) ||
            memcmp(&request.input.shape, &shape, sizeof shape) != 0)
            continue;
        if (tuning_measure(extent->tuning, &request, &reply))
            return CHECK_FAILED;
        if (reply.declined || reply.verdict == VERDICT_CONSTRAINT ||
            reply.verdict == VERDICT_OUT_OF_RESOURCES)
            return CHECK_NOT_MADE; /* the library passes such a winner over too */
        if (reply.verdict != VERDICT_OK)
            return CHECK_FAILED;
        result = CHECK_PASSED;
        if (is_large)
            break;
    }
    extent->last_seconds = now_seconds() - start;
    return result;
}

static void add_values_of(const Op *op, const Env *env, Range *box) {
    for (int i = 0; i < op->axis_count; i++)
        if (op->axes[i].values && !op->axes[i].keyed)
            box[i].values |= UINT64_C(1) << axis_position(&op->axes[i], env->axes[i]);
}

/* Sets the values of the box's choices that are not part of the key: those that pass at this shape,
 * which has passed itself. Returns whether none failed. */
static bool check_choices(Extent *extent, const Env *env, Range *box) {
    const Op *op = extent->op;
    bool none_failed = true;
    add_values_of(op, env, box);
    for (int i = 0; i < op->axis_count; i++) {
        const Axis *axis = &op->axes[i];
        if (axis->keyed || axis->from || !axis->values)
            continue;
        box[i].values = UINT64_C(1) << axis_position(axis, env->axes[i]);
        for (int value = 0; value < axis->value_count; value++) {
            Env other = *env;
            other.axes[i] = axis->values[value];
            Check result =
                box[i].values >> value & 1 ? CHECK_NOT_MADE : check(extent, &other, false);
            if (result == CHECK_PASSED)
                add_values_of(op, &other, box);
            none_failed &= result != CHECK_FAILED;
        }
    }
    return none_failed;
}

/* Starts from what the winner's probes have shown. */
static void cover_probes(Extent *extent) {
    Problem *problem = extent->tuning->problem;
    const Op *op = extent->op;
    const Env *env = &problem->plan.env;
    site_bind(problem->site, &problem->site->shape, &problem->plan);
    extent->corner = *env;
    box_around(op, env, extent->box);
    for (const Probe *probe = problem->probes.all;
         probe < problem->probes.all + problem->probes.count; probe++) {
        Case input;
        bool has_run = false, is_beyond = true;
        for (int i = 0; i < op->data_count && !has_run; i++)
            has_run = problem_case(problem, &probe->shape, probe->unaligned, i, &input);
        if (!has_run || problem_plan(problem, &probe->shape, extent->winner))
            continue;
        add_values_of(op, env, extent->box);
        for (int i = 0; probe->binding && i < op->axis_count; i++) {
            Range *range = &extent->box[i];
            if (!is_call_size(&op->axes[i]))
                continue;
            is_beyond &= env->axes[i].integer >= range->high;
            if (env->axes[i].integer < range->low)
                range->low =
                    op->axes[i].keyed ? problem->site->bucket.low[i] : env->axes[i].integer;
        }
        if (!probe->binding || !is_beyond)
            continue;
        extent->corner = *env;
        for (int i = 0; i < op->axis_count; i++)
            if (is_call_size(&op->axes[i]))
                extent->box[i].high = env->axes[i].integer;
    }
}

/* Whether a step along a keyed axis would only reach another winner's bucket. */
static bool is_taken(const Extent *extent, const Env *from, int axis, int64_t size) {
    const Problem *problem = extent->tuning->problem;
    Env env = *from;
    env.axes[axis].integer = size;
    if (!extent->op->axes[axis].keyed || shape_complete(extent->op, &env))
        return false;
    size_t index = buckets_locate(problem->buckets, &env);
    return index != problem->site->index && is_tuned(extent->tuning, index);
}

/* Checks an odd size near `steps` times the axis's unit, or where that cannot be, the size itself.
 */
static Check check_near(Extent *extent, Env *env, int index, int64_t steps) {
    const Axis *axis = &extent->op->axes[index];
    env->axes[index].integer = (steps | 1) * axis->multiple_of;
    Check result = check(extent, env, true);
    if (result != CHECK_NOT_MADE || steps % 2)
        return result;
    env->axes[index].integer = steps * axis->multiple_of;
    return check(extent, env, false);
}

/* Returns the least size that passes, with the other axes at their largest. */
static int64_t shrink(Extent *extent, int index) {
    const Axis *axis = &extent->op->axes[index];
    int64_t unit = axis->multiple_of, least = axis->min > unit ? (axis->min + unit - 1) / unit : 1;
    int64_t low = extent->box[index].low;
    /* An exact shape has met no other size, so the first is close by. */
    bool is_close = extent->tuning->problem->site->exact;
    for (int64_t steps = low / unit; steps > least; is_close = false) {
        Env env = extent->corner;
        steps = is_close ? steps - 2 : steps / SHRINKAGE;
        steps = steps > least ? steps : least;
        if (is_taken(extent, &env, index, low - low % unit - (low % unit ? 0 : unit)))
            break;
        Check result = check_near(extent, &env, index, steps);
        if (result == CHECK_PASSED && env.axes[index].integer < low)
            low = env.axes[index].integer;
        else if (result == CHECK_FAILED)
            break;
    }
    return low;
}

/* The box takes the lower sizes only if they also pass together, with each of its choices. */
static void cover_smaller(Extent *extent) {
    const Op *op = extent->op;
    Env lowest = extent->corner;
    int64_t lows[MAX_AXES] = {0};
    bool is_lower = false;
    for (int i = 0; i < op->axis_count; i++) {
        int64_t unit = op->axes[i].multiple_of;
        if (!is_call_size(&op->axes[i]))
            continue;
        lows[i] = shrink(extent, i);
        is_lower |= lows[i] < extent->box[i].low;
        if (extent->box[i].high)
            lowest.axes[i].integer = lows[i] ? (lows[i] + unit - 1) / unit * unit : unit;
    }
    Range passed[MAX_AXES] = {{0}};
    Check result = is_lower ? check(extent, &lowest, true) : CHECK_NOT_MADE;
    if (result == CHECK_FAILED ||
        (result == CHECK_PASSED && !check_choices(extent, &lowest, passed)))
        return;
    for (int i = 0; i < op->axis_count; i++)
        if (is_call_size(&op->axes[i])) /* an empty call counts as the smallest */
            extent->box[i].low = lows[i] > op->axes[i].multiple_of ? lows[i] : 0;
}

static bool can_afford(Extent *extent, const Env *env, bool is_first) {
    const Tuning *tuning = extent->tuning;
    int64_t bytes = bytes_at(extent, env), own = tuning->problem->site->bytes;
    if (bytes > options_memory_cap(tuning->options, tuning->evaluator) ||
        (bytes > USUAL_MOST_BYTES && bytes / MOST_GROWTH > own))
        return false;
    return is_first || (bytes <= SMALL_BYTES && extent->last_seconds < LEAST_SECONDS) ||
           now_seconds() + GROWTH * extent->last_seconds < extent->deadline;
}

/* Multiplies those of `axes` that have room. Returns whether any has. */
static bool step_up(Extent *extent, uint32_t axes, int factor, Env *env) {
    const Env from = *env;
    bool has_grown = false;
    for (int i = 0; i < extent->op->axis_count; i++) {
        const Axis *axis = &extent->op->axes[i];
        int64_t size = from.axes[i].integer, most = axis->max - axis->max % axis->multiple_of;
        if (!(axes >> i & 1) || size == 0 || size >= most ||
            is_taken(extent, &from, i, size + axis->multiple_of))
            continue;
        env->axes[i].integer = size > most / factor ? most : size * factor;
        has_grown = true;
    }
    return has_grown && complete(extent, env);
}

/* The first step also meets odd sizes, which the bucket may have been too small to have. */
static bool passes_odd(Extent *extent, uint32_t axes, const Env *env) {
    Env odd = *env;
    for (int i = 0; i < extent->op->axis_count; i++)
        if (axes >> i & 1 && odd.axes[i].integer > extent->corner.axes[i].integer)
            odd.axes[i].integer -= extent->op->axes[i].multiple_of;
    return check(extent, &odd, true) != CHECK_FAILED;
}

/* Adds a box that reaches further along `axes`. */
static void cover_larger(Extent *extent, uint32_t axes, int factor) {
    Env reached = extent->corner, next = reached;
    int steps = 0;
    while (step_up(extent, axes, factor, &next)) {
        if (!can_afford(extent, &next, !steps) || (!steps && !passes_odd(extent, axes, &next)) ||
            check(extent, &next, false) != CHECK_PASSED)
            break;
        reached = next;
        steps++;
    }
    if (!steps)
        return;
    Range box[MAX_AXES];
    memcpy(box, extent->box, sizeof box);
    check_choices(extent, &reached, box);
    for (int i = 0; i < extent->op->axis_count; i++) {
        box[i].values &= extent->box[i].values;
        if (axes >> i & 1)
            box[i].high = reached.axes[i].integer;
    }
    add_box(extent, box);
}

/* A timed data set may have a shape of its own. */
static void cover_timed(Extent *extent) {
    Problem *problem = extent->tuning->problem;
    for (int set = 0; set < problem->timed_count; set++) {
        Range box[MAX_AXES];
        if (site_bind(problem->site, &problem->timed[set].shape, &problem->plan) ||
            box_holds(extent->op, extent->box, &problem->plan.env))
            continue;
        box_around(extent->op, &problem->plan.env, box);
        add_box(extent, box);
    }
}

static void cover_site(Tuning *tuning, const Config *winner, double deadline, Buffer *boxes) {
    Extent extent = {
        .tuning = tuning, .op = tuning->problem->site->op, .winner = winner, .boxes = boxes};
    cover_probes(&extent);
    check_choices(&extent, &extent.corner, extent.box);
    cover_smaller(&extent);
    add_box(&extent, extent.box);
    cover_timed(&extent);
    uint32_t sizes = 0;
    for (int i = 0; i < extent.op->axis_count; i++)
        sizes |= (uint32_t)is_call_size(&extent.op->axes[i]) << i;
    /* Each way of growing gets an equal share of the time that is left. */
    int ways = __builtin_popcount(sizes) + (__builtin_popcount(sizes) > 1);
    for (uint32_t left = sizes; ways > 0; ways--, left &= left - 1) {
        extent.deadline = now_seconds() + (deadline - now_seconds()) / ways;
        cover_larger(&extent, left ? left & -left : sizes, left ? GROWTH : JOINT_GROWTH);
    }
}

/* Puts the winner through all the checks of another bucket's own winner. */
static void cover_bucket(Tuning *own, const Config *winner, size_t index, double deadline,
                         Buffer *boxes) {
    const Problem *home = own->problem;
    Site site;
    if (site_of_any_bucket(home->buckets, home->site->gpu, index, &site) ||
        site.bytes > options_memory_cap(own->options, own->evaluator))
        return;
    Problem problem;
    Candidate candidate = {.config = *winner}, *only = &candidate;
    Tuning tuning = {.options = own->options,
                     .problem = &problem,
                     .prior = own->prior,
                     .evaluator = own->evaluator,
                     .outcome = own->outcome,
                     .candidates = &only,
                     .count = 1};
    if (!problem_open(home->buckets, &site, home->space, home->op, &problem) &&
        problem.timed_count && !sanity_before(&tuning) && !trial_probe(&tuning, &candidate) &&
        candidate.verdict == VERDICT_OK)
        cover_site(&tuning, winner, deadline, boxes);
    problem_close(&problem);
}

/* Whether the space leaves this value of the axis to borrow, and from the site's own value. */
static bool borrows_from(const Site *site, int axis, int value) {
    uint64_t tuned = site->op->axes[axis].tuned;
    Bucket borrower = site->bucket, other_bucket = site->bucket;
    borrower.low[axis] = borrower.high[axis] = value;
    bool is_nearest = !(tuned >> value & 1);
    for (int other = 0; other < site->op->axes[axis].value_count; other++) {
        other_bucket.low[axis] = other_bucket.high[axis] = other;
        is_nearest &=
            !(tuned >> other & 1) || bucket_distance(site->op, &borrower, &other_bucket) >=
                                         bucket_distance(site->op, &borrower, &site->bucket);
    }
    return is_nearest;
}

void coverage_verify(Tuning *tuning, const Config *winner, Buffer *boxes) {
    const Site *site = tuning->problem->site;
    double start = now_seconds();
    double seconds = fmax(LEAST_SECONDS, SHARE_OF_SEARCH * (start - tuning->started));
    cover_site(tuning, winner, start + seconds, boxes);
    double deadline = now_seconds() + seconds;
    size_t stride = 1;
    for (int i = site->op->axis_count - 1; i >= 0 && !site->exact;
         stride *= (size_t)tuning->problem->buckets->parts[i--])
        for (int value = 0; site->op->axes[i].keyed && value < site->op->axes[i].value_count;
             value++) {
            size_t index =
                site->index + stride * (size_t)value - stride * (size_t)site->bucket.low[i];
            if (!is_tuned(tuning, index) &&
                (borrows_from(site, i, value) || now_seconds() < deadline))
                cover_bucket(tuning, winner, index, deadline, boxes);
        }
}
