#include "tuner/engine/spending.h"

#include <math.h>

/* A search has settled after so many trials without this gain. */
enum { SETTLING_TRIALS = 32, MOST_TRIALS = 128 };
static const double GAIN = 1.01;

/* The best kernels move their bytes at a share of the memory's peak that is lowest where reads and
 * writes alternate, after a fixed time to start. */
static const double BEST_SHARE = 0.98, LOSS_BY_MIXING = 0.28, STARTING_US = 1.5;
/* A kernel that is much quicker does not touch all of its arguments, so the floor is not known. One
 * candidate may be near it by chance, so it takes several. */
static const double ABOVE_FLOOR = 1.02, BELOW_FLOOR = 0.92;
enum { FLOOR_WITNESSES = 3 };

enum { LEADERS = 4, RESULTS_FOR_PATIENCE = 8 };
static const double SLOWER_COMPILE = 4, LEAST_SHARE_OF_TIMEOUT = 0.2;

/* 0 where memory is not what limits a launch. */
static double floor_us(Tuning *tuning, int set) {
    Problem *problem = tuning->problem;
    double peak = tuning->evaluator->peak_bytes_per_us;
    if (peak == 0 || tuning->options->method.warm_l2 ||
        site_bind(problem->site, &problem->timed[set].shape, &problem->plan))
        return 0;
    Traffic traffic = plan_traffic(&problem->plan);
    double share =
        BEST_SHARE - LOSS_BY_MIXING * traffic.written_share * (1 - traffic.written_share);
    return STARTING_US + traffic.bytes / (share * peak);
}

static bool is_at_floor(Tuning *tuning) {
    double floors[MAX_DATA_SETS];
    int sets = tuning->problem->timed_count, witnesses = 0;
    for (int set = 0; set < sets; set++)
        floors[set] = floor_us(tuning, set);
    for (size_t i = 0; i < tuning->count; i++) {
        const Candidate *candidate = tuning->candidates[i];
        bool is_witness = candidate_is_complete(candidate, &tuning->ranking);
        for (int set = 0; set < sets && is_witness; set++) {
            double us = measure_us(&candidate->measures[set]);
            if (us < BELOW_FLOOR * floors[set])
                return false;
            is_witness = us <= ABOVE_FLOOR * floors[set];
        }
        witnesses += is_witness;
    }
    return witnesses >= FLOOR_WITNESSES;
}

int64_t spending_trials_left(Tuning *tuning, size_t old_count, const char **stopped) {
    int64_t spent = 0, since_gain = 0;
    double best = INFINITY;
    for (size_t i = 0; i < tuning->count; i++) {
        const Candidate *candidate = tuning->candidates[i];
        double score = candidate_score(candidate, &tuning->ranking);
        bool counts = i >= old_count && !candidate->was_free;
        spent += counts;
        since_gain += counts && !isinf(best);
        if (candidate_is_complete(candidate, &tuning->ranking) && GAIN * score < best) {
            best = score;
            since_gain = 0;
        }
    }
    int64_t to_settle = SETTLING_TRIALS - since_gain, to_limit = MOST_TRIALS - spent;
    bool at_floor = is_at_floor(tuning);
    *stopped = at_floor ? "floor" : to_settle <= to_limit ? "settled" : "limit";
    return at_floor ? 0 : to_settle <= to_limit ? to_settle : to_limit;
}

/* Returns how many candidates have a score. */
static int find_leaders(const Tuning *tuning, const Candidate **leaders) {
    int count = 0;
    for (size_t i = 0; i < tuning->count; i++) {
        const Candidate *candidate = tuning->candidates[i];
        double score = candidate_score(candidate, &tuning->ranking);
        if (isinf(score))
            continue;
        int at = count < LEADERS ? count : LEADERS;
        for (; at > 0 && candidate_score(leaders[at - 1], &tuning->ranking) > score; at--)
            leaders[at] = leaders[at - 1];
        leaders[at] = candidate;
        count++;
    }
    return count;
}

/* A binary from the disk does not say how long it took. */
double spending_compile_patience(const Tuning *tuning) {
    const Candidate *leaders[LEADERS + 1];
    if (find_leaders(tuning, leaders) < RESULTS_FOR_PATIENCE)
        return INFINITY;
    double slowest_ms = 0;
    int known = 0;
    for (int i = 0; i < LEADERS; i++) {
        slowest_ms = fmax(slowest_ms, leaders[i]->compile_ms);
        known += leaders[i]->compile_ms > 0;
    }
    return 2 * known < LEADERS ? INFINITY
                               : fmax(SLOWER_COMPILE * slowest_ms / 1e3,
                                      LEAST_SHARE_OF_TIMEOUT * tuning->options->timeout);
}
