/* Finds where a winner may be served. Its probes cover its bucket. Further checks go on from there,
 * in steps, to sizes and values that have no winner of their own, while they pass and are cheap.
 * Each box ends at a shape that was checked. */
#include "tuner/tune/contest.h"

#include "runtime/plan/coverage.h"
#include "tuner/process/system.h"
#include "tuner/tune/sanity.h"

#include <math.h>
#include <string.h>

enum { GROWTH = 4, JOINT_GROWTH = 2, SHRINKAGE = 8 };
/* Checks of this size are always made. Those of the largest only for a bucket a 16th as large. */
enum { SMALL_BYTES = 1 << 20, USUAL_MOST_BYTES = 1 << 28, MOST_GROWTH = 16 };
/* They may take this long, or this share of the search. */
static const double LEAST_SECONDS = 0.5, SHARE_OF_SEARCH = 0.1;

typedef enum { CHECK_PASSED, CHECK_FAILED, CHECK_NOT_MADE } Check;

typedef struct {
    Contest *contest;
    const Op *op;
    const Config *winner;
    Buffer *boxes;
    double deadline, last_seconds; /* the time that the last shape took */
    int turn;
    Env corner; /* the largest shape in `box` */
    Range box[MAX_AXES];
} Lending;

static bool is_call_size(const Axis *axis) { return !axis->values && !axis->from; }

static void add_box(Lending *lending, const Range *box) {
    Buffer text = {0}, *boxes = lending->boxes;
    box_print(lending->op, box, &text);
    if (!strstr(buffer_text(boxes), buffer_text(&text)))
        buffer_printf(boxes, "%s%s", boxes->length ? " " : "", buffer_text(&text));
    buffer_free(&text);
}

/* False if the op refuses the shape, or if it has other keyed choices than the bucket. */
static bool complete(Lending *lending, Env *env) {
    const Op *op = lending->op;
    if (shape_complete(op, env))
        return false;
    for (int i = 0; i < op->axis_count; i++)
        if (op->axes[i].keyed && op->axes[i].values &&
            !value_equal(env->axes[i], lending->corner.axes[i]))
            return false;
    return true;
}

/* INT64_MAX where the shape cannot be planned. */
static int64_t bytes_at(Lending *lending, const Env *env) {
    Field *field = &lending->contest->field;
    Shape shape = shape_of(lending->op, env);
    return site_bind(field->site, &shape, &field->plan) ? INT64_MAX
                                                        : plan_argument_bytes(&field->plan);
}

/* As for probes, a small shape meets every data set, and large ones take turns. */
static Check check(Lending *lending, Env *env, bool unaligned) {
    Field *field = &lending->contest->field;
    if (!complete(lending, env))
        return CHECK_NOT_MADE;
    Shape shape = shape_of(lending->op, env);
    bool is_large = bytes_at(lending, env) >= LARGE_BYTES;
    Check result = CHECK_NOT_MADE;
    double start = now_seconds();
    for (int i = 0, count = lending->op->data_count, first = lending->turn++; i < count; i++) {
        Request request = {
            .rival_count = 1, .rivals = {*lending->winner}, .verify = true, .vary_margins = true};
        Reply reply;
        if (!field_case(field, &shape, unaligned, (first + i) % count, &request.input) ||
            memcmp(&request.input.shape, &shape, sizeof shape) != 0)
            continue;
        if (trial_request(lending->contest, &request, 0, &reply))
            return CHECK_FAILED;
        if (reply.verdict == VERDICT_CONSTRAINT || reply.verdict == VERDICT_OUT_OF_RESOURCES)
            return CHECK_NOT_MADE; /* the library passes it over there too */
        if (reply.verdict != VERDICT_OK)
            return CHECK_FAILED;
        result = CHECK_PASSED;
        if (is_large)
            break;
    }
    lending->last_seconds = now_seconds() - start;
    return result;
}

static void add_values_of(const Op *op, const Env *env, Range *box) {
    for (int i = 0; i < op->axis_count; i++)
        if (op->axes[i].values && !op->axes[i].keyed)
            box[i].values |= UINT64_C(1) << axis_position(&op->axes[i], env->axes[i]);
}

/* Sets the values of the box's choices that are not part of the key: those that pass at this shape,
 * which has passed itself. Returns whether none failed. */
static bool check_choices(Lending *lending, const Env *env, Range *box) {
    const Op *op = lending->op;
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
                box[i].values >> value & 1 ? CHECK_NOT_MADE : check(lending, &other, false);
            if (result == CHECK_PASSED)
                add_values_of(op, &other, box);
            none_failed &= result != CHECK_FAILED;
        }
    }
    return none_failed;
}

/* Starts from what the winner's probes have shown. */
static void cover_probes(Lending *lending) {
    Field *field = &lending->contest->field;
    const Op *op = lending->op;
    const Env *env = &field->plan.env;
    site_bind(field->site, &field->site->shape, &field->plan);
    lending->corner = *env;
    box_around(op, env, lending->box);
    for (const Probe *probe = field->probes.all; probe < field->probes.all + field->probes.count;
         probe++) {
        Case input;
        bool has_run = false, is_beyond = true;
        for (int i = 0; i < op->data_count && !has_run; i++)
            has_run = field_case(field, &probe->shape, probe->unaligned, i, &input);
        if (!has_run || field_plan(field, &probe->shape, lending->winner))
            continue;
        add_values_of(op, env, lending->box);
        for (int i = 0; probe->binding && i < op->axis_count; i++) {
            Range *range = &lending->box[i];
            if (!is_call_size(&op->axes[i]))
                continue;
            is_beyond &= env->axes[i].integer >= range->high;
            if (env->axes[i].integer < range->low)
                range->low = op->axes[i].keyed ? field->site->bucket.low[i] : env->axes[i].integer;
        }
        if (!probe->binding || !is_beyond)
            continue;
        lending->corner = *env;
        for (int i = 0; i < op->axis_count; i++)
            if (is_call_size(&op->axes[i]))
                lending->box[i].high = env->axes[i].integer;
    }
}

/* Whether a step along a keyed axis would only reach another winner's bucket. */
static bool is_taken(const Lending *lending, const Env *from, int axis, int64_t size) {
    const Field *field = &lending->contest->field;
    Env env = *from;
    env.axes[axis].integer = size;
    if (!lending->op->axes[axis].keyed || shape_complete(lending->op, &env))
        return false;
    size_t index = buckets_locate(field->buckets, &env);
    return index != field->site->index && jobs_have_bucket(lending->contest->job, index);
}

/* Checks an odd size near `steps` times the axis's unit, or where that cannot be, the size itself.
 */
static Check check_near(Lending *lending, Env *env, int index, int64_t steps) {
    const Axis *axis = &lending->op->axes[index];
    env->axes[index].integer = (steps | 1) * axis->multiple_of;
    Check result = check(lending, env, true);
    if (result != CHECK_NOT_MADE || steps % 2)
        return result;
    env->axes[index].integer = steps * axis->multiple_of;
    return check(lending, env, false);
}

/* Returns the least size that passes, with the other axes at their largest. */
static int64_t shrink(Lending *lending, int index) {
    const Axis *axis = &lending->op->axes[index];
    int64_t unit = axis->multiple_of, least = axis->min > unit ? (axis->min + unit - 1) / unit : 1;
    int64_t low = lending->box[index].low;
    /* An exact shape has met no other size, so the first is close by. */
    bool is_close = lending->contest->field.site->exact;
    for (int64_t steps = low / unit; steps > least; is_close = false) {
        Env env = lending->corner;
        steps = is_close ? steps - 2 : steps / SHRINKAGE;
        steps = steps > least ? steps : least;
        if (is_taken(lending, &env, index, low - low % unit - (low % unit ? 0 : unit)))
            break;
        Check result = check_near(lending, &env, index, steps);
        if (result == CHECK_PASSED && env.axes[index].integer < low)
            low = env.axes[index].integer;
        else if (result == CHECK_FAILED)
            break;
    }
    return low;
}

/* The box takes the lower sizes only if they also pass together, with each of its choices. */
static void cover_smaller(Lending *lending) {
    const Op *op = lending->op;
    Env lowest = lending->corner;
    int64_t lows[MAX_AXES] = {0};
    bool is_lower = false;
    for (int i = 0; i < op->axis_count; i++) {
        int64_t unit = op->axes[i].multiple_of;
        if (!is_call_size(&op->axes[i]))
            continue;
        lows[i] = shrink(lending, i);
        is_lower |= lows[i] < lending->box[i].low;
        if (lending->box[i].high)
            lowest.axes[i].integer = lows[i] ? (lows[i] + unit - 1) / unit * unit : unit;
    }
    Range passed[MAX_AXES] = {{0}};
    Check result = is_lower ? check(lending, &lowest, true) : CHECK_NOT_MADE;
    if (result == CHECK_FAILED ||
        (result == CHECK_PASSED && !check_choices(lending, &lowest, passed)))
        return;
    for (int i = 0; i < op->axis_count; i++)
        if (is_call_size(&op->axes[i])) /* an empty call counts as the smallest */
            lending->box[i].low = lows[i] > op->axes[i].multiple_of ? lows[i] : 0;
}

static bool can_afford(Lending *lending, const Env *env, bool is_first) {
    const Contest *contest = lending->contest;
    int64_t bytes = bytes_at(lending, env), own = contest->field.site->bytes;
    if (bytes > contest_memory_cap(contest->venue) ||
        (bytes > USUAL_MOST_BYTES && bytes / MOST_GROWTH > own))
        return false;
    return is_first || (bytes <= SMALL_BYTES && lending->last_seconds < LEAST_SECONDS) ||
           now_seconds() + GROWTH * lending->last_seconds < lending->deadline;
}

/* Multiplies those of `axes` that have room. Returns whether any has. */
static bool step_up(Lending *lending, uint32_t axes, int factor, Env *env) {
    const Env from = *env;
    bool has_grown = false;
    for (int i = 0; i < lending->op->axis_count; i++) {
        const Axis *axis = &lending->op->axes[i];
        int64_t size = from.axes[i].integer, most = axis->max - axis->max % axis->multiple_of;
        if (!(axes >> i & 1) || size == 0 || size >= most ||
            is_taken(lending, &from, i, size + axis->multiple_of))
            continue;
        env->axes[i].integer = size > most / factor ? most : size * factor;
        has_grown = true;
    }
    return has_grown && complete(lending, env);
}

/* The first step also meets odd sizes, which the bucket may have been too small to have. */
static bool passes_odd(Lending *lending, uint32_t axes, const Env *env) {
    Env odd = *env;
    for (int i = 0; i < lending->op->axis_count; i++)
        if (axes >> i & 1 && odd.axes[i].integer > lending->corner.axes[i].integer)
            odd.axes[i].integer -= lending->op->axes[i].multiple_of;
    return check(lending, &odd, true) != CHECK_FAILED;
}

/* Adds a box that reaches further along `axes`. */
static void cover_larger(Lending *lending, uint32_t axes, int factor) {
    Env reached = lending->corner, next = reached;
    int steps = 0;
    while (step_up(lending, axes, factor, &next)) {
        if (!can_afford(lending, &next, !steps) || (!steps && !passes_odd(lending, axes, &next)) ||
            check(lending, &next, false) != CHECK_PASSED)
            break;
        reached = next;
        steps++;
    }
    if (!steps)
        return;
    Range box[MAX_AXES];
    memcpy(box, lending->box, sizeof box);
    check_choices(lending, &reached, box);
    for (int i = 0; i < lending->op->axis_count; i++) {
        box[i].values &= lending->box[i].values;
        if (axes >> i & 1)
            box[i].high = reached.axes[i].integer;
    }
    add_box(lending, box);
}

/* A timed data set may have a shape of its own. */
static void cover_timed(Lending *lending) {
    Field *field = &lending->contest->field;
    for (int set = 0; set < field->timed_count; set++) {
        Range box[MAX_AXES];
        if (site_bind(field->site, &field->timed[set].shape, &field->plan) ||
            box_holds(lending->op, lending->box, &field->plan.env))
            continue;
        box_around(lending->op, &field->plan.env, box);
        add_box(lending, box);
    }
}

static void cover_site(Contest *contest, const Config *winner, double deadline, Buffer *boxes) {
    Lending lending = {
        .contest = contest, .op = contest->field.site->op, .winner = winner, .boxes = boxes};
    cover_probes(&lending);
    check_choices(&lending, &lending.corner, lending.box);
    cover_smaller(&lending);
    add_box(&lending, lending.box);
    cover_timed(&lending);
    uint32_t sizes = 0;
    for (int i = 0; i < lending.op->axis_count; i++)
        sizes |= (uint32_t)is_call_size(&lending.op->axes[i]) << i;
    /* Each way of growing gets an equal share of the time that is left. */
    int ways = __builtin_popcount(sizes) + (__builtin_popcount(sizes) > 1);
    for (uint32_t left = sizes; ways > 0; ways--, left &= left - 1) {
        lending.deadline = now_seconds() + (deadline - now_seconds()) / ways;
        cover_larger(&lending, left ? left & -left : sizes, left ? GROWTH : JOINT_GROWTH);
    }
}

/* Puts the winner through all the checks of another bucket's own winner. */
static void cover_bucket(Contest *own, const Config *winner, size_t index, double deadline,
                         Buffer *boxes) {
    Job *job = own->job;
    Site site;
    if (site_of_any_bucket(job->buckets, job->site.gpu, index, &site) ||
        site.bytes > contest_memory_cap(own->venue))
        return;
    Contest *contest = contest_create(own->venue, job);
    Candidate *candidate = contest_add(contest, winner);
    if (!field_open(job->buckets, &site, job->space, job->op, &contest->field) &&
        contest->field.timed_count && !sanity_before(contest) && !trial_probe(contest, candidate) &&
        candidate->verdict == VERDICT_OK)
        cover_site(contest, winner, deadline, boxes);
    contest_free(contest);
}

/* Whether the space leaves this value of the axis to borrow, and from the site's own value. */
static bool borrows_from(const Site *site, int axis, int value) {
    uint64_t tuned = site->op->axes[axis].tuned;
    Bucket borrower = site->bucket, rival = site->bucket;
    borrower.low[axis] = borrower.high[axis] = value;
    bool is_nearest = !(tuned >> value & 1);
    for (int other = 0; other < site->op->axes[axis].value_count; other++) {
        rival.low[axis] = rival.high[axis] = other;
        is_nearest &=
            !(tuned >> other & 1) || bucket_distance(site->op, &borrower, &rival) >=
                                         bucket_distance(site->op, &borrower, &site->bucket);
    }
    return is_nearest;
}

void lending_verify(Contest *contest, const Config *winner, Buffer *boxes) {
    const Job *job = contest->job;
    const Site *site = &job->site;
    double start = now_seconds();
    double seconds = fmax(LEAST_SECONDS, SHARE_OF_SEARCH * (start - contest->started));
    cover_site(contest, winner, start + seconds, boxes);
    double deadline = now_seconds() + seconds;
    size_t stride = 1;
    for (int i = site->op->axis_count - 1; i >= 0 && !site->exact;
         stride *= (size_t)job->buckets->parts[i--])
        for (int value = 0; site->op->axes[i].keyed && value < site->op->axes[i].value_count;
             value++) {
            size_t index =
                site->index + stride * (size_t)value - stride * (size_t)site->bucket.low[i];
            if (!jobs_have_bucket(job, index) &&
                (borrows_from(site, i, value) || now_seconds() < deadline))
                cover_bucket(contest, winner, index, deadline, boxes);
        }
}
