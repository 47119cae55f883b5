#include "tuner/bake/cover.h"

#include "tuner/process/system.h"

#include <stdint.h>
#include <string.h>

enum { MOST_STEPS = 100000000 }; /* offers looked at, once there is an answer */

typedef struct {
    const Offer *offers;
    size_t count, config_count;
    size_t *takers; /* for each bucket, how many chosen configurations it can take */
    size_t *gains;  /* for each configuration, the open buckets that can take it */
    size_t *barred; /* for each, the depth whose earlier branch had it; or 0 */
    bool *is_in, *best;
    size_t best_size, steps;
} Cover;

static void set_chosen(Cover *cover, size_t config, bool is_in) {
    cover->is_in[config] = is_in;
    for (size_t i = 0; i < cover->count; i++)
        if (cover->offers[i].config == config)
            cover->takers[cover->offers[i].bucket] += is_in ? 1 : SIZE_MAX;
    cover->steps += cover->count;
}

/* The first offer of the open bucket that has fewest, or `count` if none is open. */
static size_t find_hardest(const Cover *cover) {
    size_t hardest = cover->count, fewest = SIZE_MAX;
    for (size_t first = 0, end; first < cover->count; first = end) {
        for (end = first;
             end < cover->count && cover->offers[end].bucket == cover->offers[first].bucket;)
            end++;
        if (!cover->takers[cover->offers[first].bucket] && end - first < fewest) {
            hardest = first;
            fewest = end - first;
        }
    }
    return hardest;
}

/* The bucket's configuration that serves most open buckets, or SIZE_MAX. */
static size_t find_most_useful(Cover *cover, size_t first) {
    memset(cover->gains, 0, cover->config_count * sizeof *cover->gains);
    for (size_t i = 0; i < cover->count; i++)
        cover->gains[cover->offers[i].config] += !cover->takers[cover->offers[i].bucket];
    size_t best = SIZE_MAX;
    for (size_t i = first;
         i < cover->count && cover->offers[i].bucket == cover->offers[first].bucket; i++) {
        size_t config = cover->offers[i].config;
        if (!cover->barred[config] &&
            (best == SIZE_MAX || cover->gains[config] > cover->gains[best]))
            best = config;
    }
    return best;
}

/* Branch and bound, whose first answer is the greedy one. */
static void extend(Cover *cover, size_t size) {
    size_t first = find_hardest(cover);
    if (first == cover->count) {
        memcpy(cover->best, cover->is_in, cover->config_count);
        cover->best_size = size;
        return;
    }
    while (size + 1 < cover->best_size &&
           (cover->best_size == SIZE_MAX || cover->steps < MOST_STEPS)) {
        size_t config = find_most_useful(cover, first);
        if (config == SIZE_MAX)
            break;
        set_chosen(cover, config, true);
        extend(cover, size + 1);
        set_chosen(cover, config, false);
        cover->barred[config] = size + 1;
    }
    for (size_t config = 0; config < cover->config_count; config++)
        cover->barred[config] = cover->barred[config] == size + 1 ? 0 : cover->barred[config];
}

int cover_choose(const Offer *offers, size_t count, size_t config_count, bool *is_chosen) {
    Cover cover = {.offers = offers,
                   .count = count,
                   .config_count = config_count,
                   .best = is_chosen,
                   .best_size = SIZE_MAX};
    size_t bucket_count = count ? offers[count - 1].bucket + 1 : 0;
    int error = ALLOCATE(cover.takers, bucket_count + 2 * config_count);
    if (!error)
        error = ALLOCATE(cover.is_in, config_count);
    if (!error) {
        cover.gains = cover.takers + bucket_count;
        cover.barred = cover.gains + config_count;
        extend(&cover, 0);
    }
    free(cover.takers);
    free(cover.is_in);
    return error;
}
