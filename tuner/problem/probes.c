#include "tuner/problem/probes.h"

#include "base/hash.h"

#include <string.h>

enum { ODD_ATTEMPTS = 48 };

typedef struct {
    const Buckets *buckets;
    const Site *site;
    Probes *probes;
    Plan plan;
} Survey;

/* Adds the shape bound in the plan, and returns its position. A shape that no default serves
 * cannot be asked of a winner. */
static int add_bound(Survey *survey, bool unaligned, bool binding) {
    const Op *op = survey->site->op;
    Probes *probes = survey->probes;
    Config config;
    Probe probe = {shape_of(op, &survey->plan.env), plan_argument_bytes(&survey->plan), unaligned,
                   binding};
    bool is_main = !unaligned && memcmp(&probe.shape, &survey->site->shape, sizeof(Shape)) == 0;
    if (is_main || probes->count == MAX_PROBES ||
        probe.bytes / 4 > survey->site->bytes + LARGE_BYTES ||
        !plan_preset(op->defaults, op->default_count, &survey->plan, &config))
        return -1;
    for (int i = 0; i < probes->count; i++)
        if (probes->all[i].unaligned == unaligned &&
            memcmp(&probes->all[i].shape, &probe.shape, sizeof(Shape)) == 0)
            return i;
    probes->all[probes->count] = probe;
    return probes->count++;
}

static bool lands_in_bucket(Survey *survey, const Spot *spot) {
    return !site_bind_spot(survey->site, spot, &survey->plan) &&
           buckets_locate(survey->buckets, &survey->plan.env) == survey->site->index;
}

/* Moves `axes` to their lower edges, or as near as rounding in derived axes allows. */
static void add_lower_edge(Survey *survey, uint32_t axes) {
    const Site *site = survey->site;
    for (int64_t sixty_fourths = 0; sixty_fourths <= 32;
         sixty_fourths += sixty_fourths ? sixty_fourths : 1) {
        Spot spot = upper_corner(survey->buckets, site->index, false);
        for (int i = 0; i < site->op->axis_count; i++) {
            const Axis *axis = &site->op->axes[i];
            int64_t low = site->bucket.low[i] > 1 ? site->bucket.low[i] : 1;
            if (axes >> i & 1 && axis->keyed && !axis->values && low < spot.points[i])
                spot.points[i] =
                    low + axis->multiple_of - 1 +
                    (int64_t)((double)(spot.points[i] - low) / 64 * (double)sixty_fourths);
        }
        if (lands_in_bucket(survey, &spot)) {
            add_bound(survey, false, true);
            return;
        }
    }
}

/* Makes as many sizes odd as will stay valid, and in the bucket that the spot is in. */
static int add_odd(Survey *survey, Spot *spot, bool unaligned) {
    spot->odd = 0;
    if (site_bind_spot(survey->site, spot, &survey->plan))
        return -1;
    size_t index = buckets_locate(survey->buckets, &survey->plan.env);
    /* Through a derived axis, a small step can empty the shape, which would check nothing. */
    int64_t fewest_bytes = plan_argument_bytes(&survey->plan) / 4;
    for (int attempt = 0; attempt <= ODD_ATTEMPTS; attempt++) {
        spot->odd = attempt == 0             ? UINT32_MAX
                    : attempt < ODD_ATTEMPTS ? (uint32_t)hash_word(0, (uint64_t)attempt)
                                             : 0;
        int added = -1;
        if (!site_bind_spot(survey->site, spot, &survey->plan) &&
            buckets_locate(survey->buckets, &survey->plan.env) == index &&
            plan_argument_bytes(&survey->plan) >= fewest_bytes)
            added = add_bound(survey, unaligned, false);
        if (added >= 0)
            return added;
    }
    return -1;
}

/* The axis whose shrinking leaves the fewest bytes, if that makes a large shape small. */
static int find_shrinkable(Survey *survey) {
    const Site *site = survey->site;
    Spot spot = upper_corner(survey->buckets, site->index, true);
    int64_t fewest = site->bytes / 4;
    int best = -1;
    for (spot.shrunk = 0; site->bytes >= LARGE_BYTES && spot.shrunk < site->op->axis_count;
         spot.shrunk++) {
        int64_t bytes =
            site_bind_spot(site, &spot, &survey->plan) ? 0 : plan_argument_bytes(&survey->plan);
        if (bytes > site->bytes / (4 * SHRINK) && bytes < fewest) {
            fewest = bytes;
            best = spot.shrunk;
        }
    }
    return best;
}

static void add_other_choices(Survey *survey, const Spot *base) {
    const Op *op = survey->site->op;
    for (int i = 0; i < op->axis_count; i++)
        for (int value = 1; !op->axes[i].keyed && value < op->axes[i].value_count; value++) {
            Spot spot = *base;
            spot.points[i] = value;
            if (!site_bind_spot(survey->site, &spot, &survey->plan))
                add_bound(survey, true, false);
        }
}

/* Returns whether the other shapes have no data set left to run. */
static bool add_main_unaligned(Survey *survey) {
    const Site *site = survey->site;
    int fixed = 0;
    for (int i = 0; i < site->op->data_count; i++)
        fixed += site->exact || data_reads_files(site->op, &site->op->data[i]);
    if (fixed && !site_bind(site, &site->shape, &survey->plan))
        survey->probes->odd = add_bound(survey, true, false);
    return fixed == site->op->data_count;
}

void site_probes(const Buckets *buckets, const Site *site, Probes *probes) {
    *probes = (Probes){.odd = -1};
    Survey survey = {.buckets = buckets, .site = site, .probes = probes};
    if (op_is_function(site->op) || add_main_unaligned(&survey))
        return;
    Spot full = upper_corner(buckets, site->index, true), small = full;
    probes->odd = add_odd(&survey, &full, true);
    small.shrunk = find_shrinkable(&survey);
    int screen = small.shrunk < 0 ? -1 : add_odd(&survey, &small, true);
    probes->screens = screen >= 0;
    probes->odd = probes->screens ? screen : probes->odd;
    add_lower_edge(&survey, 0);
    add_lower_edge(&survey, UINT32_MAX);
    for (int i = 0; i < site->op->axis_count; i++)
        add_lower_edge(&survey, 1U << i);
    Spot cheap = probes->screens ? small : full;
    add_other_choices(&survey, &cheap);
    /* Only aligned arrays take a kernel's vector path, and only an odd size has a tail there. */
    cheap.longest_tail = true;
    add_odd(&survey, &cheap, false);
}
