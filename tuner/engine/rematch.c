/* The re-match: the best few run interleaved until their order is settled. The leader wins if it
 * clearly beats the default, and is right at every probe. */
#include "tuner/engine/tuning.h"

#include <math.h>

enum { MOST_MATCHES = 3, MOST_ROUNDS = 4, ROUND_SAMPLES = 6 };
/* Nothing this far behind the leader is ahead of it by chance. */
static const double FINALIST_MARGIN = 1.08, DEFAULT_MARGIN = 1.25;
/* A round of slow launches takes fewer samples, so that it lasts about this long. */
static const double ROUND_US = 1e5;

typedef struct {
    Candidate *candidate;
    bool is_running;
    Measure pooled[MAX_DATA_SETS];
    double values[MAX_DATA_SETS][MOST_ROUNDS * ROUND_SAMPLES], joules[MAX_DATA_SETS][MOST_ROUNDS];
} Finalist;

typedef struct {
    Tuning *tuning;
    Finalist all[MAX_CONFIGS];
    int count;
} Rematch;

static double score(const Rematch *rematch, const Candidate *candidate) {
    return candidate_score(candidate, &rematch->tuning->ranking);
}

static bool is_finalist(const Rematch *rematch, const Candidate *candidate) {
    for (int i = 0; i < rematch->count; i++)
        if (rematch->all[i].candidate == candidate)
            return true;
    return false;
}

static Candidate *best_outside(const Rematch *rematch) {
    const Tuning *tuning = rematch->tuning;
    Candidate *best = NULL;
    for (size_t i = 0; i < tuning->count; i++) {
        Candidate *candidate = tuning->candidates[i];
        bool can_run =
            !candidate->is_recorded || candidate_is_complete(candidate, &tuning->ranking);
        if (can_run && score(rematch, candidate) < (best ? score(rematch, best) : INFINITY) &&
            !is_finalist(rematch, candidate))
            best = candidate;
    }
    return best;
}

static void admit(Rematch *rematch, Candidate *candidate) {
    rematch->all[rematch->count++] = (Finalist){.candidate = candidate, .is_running = true};
}

/* Whether it is close to the leader, in its score or on its slowest data set. */
static bool default_contends(const Ranking *ranking) {
    return ranking->by_default &&
           (candidate_score(ranking->by_default, ranking) <=
                DEFAULT_MARGIN * ranking_best_score(ranking) ||
            candidate_worst_us(ranking->by_default, ranking) <=
                DEFAULT_MARGIN * candidate_worst_us(ranking->leader, ranking));
}

/* One that was dropped early can be among the best after a leader is rejected; it then runs in
 * full. */
static int choose_finalists(Rematch *rematch) {
    Tuning *tuning = rematch->tuning;
    rematch->count = 0;
    tuning_rank(tuning);
    for (Candidate *next; rematch->count < MAX_CONFIGS - 1 && (next = best_outside(rematch));) {
        if (rematch->count &&
            score(rematch, next) > FINALIST_MARGIN * ranking_best_score(&tuning->ranking))
            break;
        if (candidate_is_complete(next, &tuning->ranking)) {
            admit(rematch, next);
            continue;
        }
        TRY(trial_run(tuning, next, true));
        TRY(trial_report(tuning, next, false));
        tuning_rank(tuning);
    }
    Candidate *by_default = tuning_find_default(tuning);
    if (default_contends(&tuning->ranking) && !is_finalist(rematch, by_default))
        admit(rematch, by_default);
    return SEGOPS_OK;
}

static void pool_samples(Finalist *finalist, int set, int round, const Samples *samples,
                         bool in_graph) {
    Measure *pooled = &finalist->pooled[set];
    for (int i = 0; i < samples->sample_count; i++)
        finalist->values[set][pooled->samples++] = samples->gpu_us[i];
    if (!pooled->samples)
        return;
    pooled->host_us = samples->host_us;
    pooled->in_graph = in_graph;
    pooled->gpu_us = median_of(finalist->values[set], pooled->samples, &pooled->noise);
    finalist->joules[set][round] = samples->joules;
    if (samples->joules > 0)
        pooled->joules = median_of(finalist->joules[set], round + 1, &pooled->noise);
    else if (measure_us(pooled) > pooled->gpu_us)
        pooled->noise /= 10; /* the GPU's time then only breaks ties */
    finalist->candidate->measures[set] = *pooled;
}

/* Among several, a fault has no one culprit; each runs alone to find it. */
static int find_culprit(Rematch *rematch, Request *request, Finalist *const *running, int count) {
    request->config_count = 1;
    request->samples = MAX_SAMPLES;
    for (int i = 0; i < count; i++) {
        Reply reply;
        request->configs[0] = running[i]->candidate->config;
        TRY(tuning_measure(rematch->tuning, request, &reply));
        if (reply.verdict != VERDICT_OK) {
            tuning_reject(rematch->tuning, running[i]->candidate, reply.verdict, reply.reason);
            return trial_report(rematch->tuning, running[i]->candidate, false);
        }
    }
    return FAIL(SEGOPS_ERR_CUDA, "a finalist failed in the re-match, and none does so alone");
}

static int run_set(Rematch *rematch, int set, int round, bool *failed) {
    Problem *problem = rematch->tuning->problem;
    Request request = {.input = problem->timed[set], .watch = set == problem->timed_count - 1};
    Finalist *running[MAX_CONFIGS];
    double slowest_us = 1;
    int count = 0;
    for (Finalist *finalist = rematch->all; finalist < rematch->all + rematch->count; finalist++)
        if (finalist->is_running) {
            request.configs[count] = finalist->candidate->config;
            running[count++] = finalist;
            slowest_us = fmax(slowest_us, measure_us(&finalist->candidate->measures[set]));
        }
    request.config_count = count;
    request.expected_us = slowest_us;
    request.samples = (int)fmax(2, fmin(ROUND_SAMPLES, ROUND_US / slowest_us));
    Reply reply;
    TRY(tuning_measure(rematch->tuning, &request, &reply));
    *failed = reply.verdict != VERDICT_OK;
    if (*failed)
        return find_culprit(rematch, &request, running, count);
    for (int i = 0; i < count; i++)
        pool_samples(running[i], set, round, &reply.samples[i],
                     rematch->tuning->options->method.in_graph);
    return SEGOPS_OK;
}

static Candidate *find_leader(const Rematch *rematch) {
    Candidate *leader = rematch->all[0].candidate;
    for (int i = 1; i < rematch->count; i++)
        if (score(rematch, rematch->all[i].candidate) < score(rematch, leader))
            leader = rematch->all[i].candidate;
    return leader;
}

/* Keeps the leader and whoever could still pass it running. Returns whether there are any. */
static bool thin_out(Rematch *rematch) {
    const Ranking *ranking = &rematch->tuning->ranking;
    Candidate *leader = find_leader(rematch);
    bool open = false;
    for (Finalist *finalist = rematch->all; finalist < rematch->all + rematch->count; finalist++) {
        bool threat = finalist->is_running && finalist->candidate != leader &&
                      could_overtake(finalist->candidate, leader, ranking);
        open |= threat;
        finalist->is_running = threat || (finalist->is_running && finalist->candidate == leader);
    }
    return open;
}

static int run_rounds(Rematch *rematch, bool *failed) {
    Tuning *tuning = rematch->tuning;
    int fewest_rounds = tuning->options->method.energy ? 2 : 1;
    for (int round = 0; round < MOST_ROUNDS; round++) {
        for (int set = 0; set < tuning->problem->timed_count; set++) {
            TRY(run_set(rematch, set, round, failed));
            if (*failed)
                return SEGOPS_OK;
        }
        tuning_rank(tuning);
        if (round + 1 >= fewest_rounds && !thin_out(rematch))
            break;
    }
    for (int i = 0; i < rematch->count; i++) {
        rematch->all[i].candidate->is_settled = true;
        TRY(trial_report(tuning, rematch->all[i].candidate, false));
    }
    tuning_rank(tuning);
    return SEGOPS_OK;
}

static int decide(Rematch *rematch, Candidate **winner) {
    Tuning *tuning = rematch->tuning;
    const Ranking *ranking = &tuning->ranking;
    for (int match = 1;; match++) {
        bool failed = false;
        *winner = NULL;
        TRY(choose_finalists(rematch));
        if (rematch->count == 0)
            return SEGOPS_OK;
        if (!rematch->all[0].candidate->is_recorded)
            TRY(run_rounds(rematch, &failed));
        if (failed)
            continue;
        *winner = find_leader(rematch);
        /* The finalists may owe their places to lucky trials, and now be behind another. */
        if (match < MOST_MATCHES && clearly_beats(ranking->leader, *winner, ranking))
            continue;
        if (ranking->by_default && !clearly_beats(*winner, ranking->by_default, ranking))
            *winner = tuning_find_default(tuning);
        TRY(trial_probe(tuning, *winner));
        if ((*winner)->verdict == VERDICT_OK)
            return SEGOPS_OK;
        TRY(trial_report(tuning, *winner, false));
    }
}

int rematch_run(Tuning *tuning, Candidate **winner) {
    return decide(&(Rematch){.tuning = tuning}, winner);
}
