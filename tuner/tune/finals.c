/* The re-match: the best few run interleaved until their order is settled. The leader wins if it
 * clearly beats the default, and is right at every probe. */
#include "tuner/tune/contest.h"

#include "tuner/process/system.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_ROUNDS = 4, ROUND_SAMPLES = 6 };
/* Nothing this far behind the leader is ahead of it by chance. */
static const double FINALIST_MARGIN = 1.08, DEFAULT_MARGIN = 1.25;
/* A round of slow launches takes fewer samples, so that it lasts about this long. */
static const double ROUND_US = 1e5;

typedef struct {
    Candidate *candidate;
    bool racing;
    Measure pooled[MAX_DATA_SETS];
    double values[MAX_DATA_SETS][MOST_ROUNDS * ROUND_SAMPLES], joules[MAX_DATA_SETS][MOST_ROUNDS];
} Finalist;

typedef struct {
    Contest *contest;
    Candidate *standard; /* if it may win */
    Finalist all[MAX_RIVALS];
    int count;
} Finals;

static double score(const Finals *finals, const Candidate *candidate) {
    return candidate_score(candidate, &finals->contest->bests);
}

static bool is_finalist(const Finals *finals, const Candidate *candidate) {
    for (int i = 0; i < finals->count; i++)
        if (finals->all[i].candidate == candidate)
            return true;
    return false;
}

static Candidate *best_outside(const Finals *finals) {
    const Contest *contest = finals->contest;
    Candidate *best = NULL;
    for (size_t i = 0; i < contest->count; i++) {
        Candidate *candidate = contest->candidates[i];
        bool can_run = contest->venue->device || candidate_is_complete(candidate, &contest->bests);
        if (can_run && score(finals, candidate) < (best ? score(finals, best) : INFINITY) &&
            !is_finalist(finals, candidate))
            best = candidate;
    }
    return best;
}

static void admit(Finals *finals, Candidate *candidate) {
    finals->all[finals->count++] = (Finalist){.candidate = candidate, .racing = true};
}

/* One that was dropped early can be among the best after a leader is rejected; it then runs in
 * full. */
static int choose_finalists(Finals *finals) {
    Contest *contest = finals->contest;
    finals->count = 0;
    contest_rank(contest);
    for (Candidate *next; finals->count < MAX_RIVALS - 1 && (next = best_outside(finals));) {
        if (finals->count && score(finals, next) > FINALIST_MARGIN * contest->leader_score)
            break;
        if (candidate_is_complete(next, &contest->bests)) {
            admit(finals, next);
            continue;
        }
        TRY(trial_run(contest, next, true));
        TRY(logbook_write(contest, next));
        contest_rank(contest);
    }
    Field *field = &contest->field;
    Candidate *standard = field->has_standard ? contest_find(contest, &field->standard) : NULL;
    bool contends = standard && candidate_is_complete(standard, &contest->bests) &&
                    score(finals, standard) <= DEFAULT_MARGIN * contest->leader_score;
    finals->standard = contends ? standard : NULL;
    if (contends && !is_finalist(finals, standard))
        admit(finals, standard);
    return SEGOPS_OK;
}

static void pool_samples(Finalist *finalist, int set, int round, const Samples *samples) {
    Measure *pooled = &finalist->pooled[set];
    for (int i = 0; i < samples->sample_count; i++)
        finalist->values[set][pooled->samples++] = samples->gpu_us[i];
    if (!pooled->samples)
        return;
    pooled->host_us = samples->host_us;
    pooled->gpu_us = median_of(finalist->values[set], pooled->samples, &pooled->noise);
    finalist->joules[set][round] = samples->joules;
    if (samples->joules > 0)
        pooled->joules = median_of(finalist->joules[set], round + 1, &pooled->noise);
    else if (pooled->host_us > pooled->gpu_us)
        pooled->noise /= 10; /* the GPU's time then only breaks ties */
    finalist->candidate->measures[set] = *pooled;
}

/* Among several, a fault has no one culprit; each runs alone to find it. */
static int find_culprit(Finals *finals, Request *request, Finalist *const *racers, int count,
                        double expected_us) {
    request->rival_count = 1;
    request->samples = MAX_SAMPLES;
    for (int i = 0; i < count; i++) {
        Reply reply;
        request->rivals[0] = racers[i]->candidate->config;
        TRY(trial_request(finals->contest, request, expected_us, &reply));
        if (reply.verdict != VERDICT_OK) {
            candidate_reject(racers[i]->candidate, reply.verdict);
            return logbook_write(finals->contest, racers[i]->candidate);
        }
    }
    return FAIL(SEGOPS_ERR_CUDA, "a finalist failed in the re-match, and none does so alone");
}

static int race_set(Finals *finals, int set, int round, bool *upset) {
    Field *field = &finals->contest->field;
    Request request = {.input = field->timed[set], .watch = set == field->timed_count - 1};
    Finalist *racers[MAX_RIVALS];
    double slowest_us = 1;
    int count = 0;
    for (Finalist *finalist = finals->all; finalist < finals->all + finals->count; finalist++)
        if (finalist->racing) {
            request.rivals[count] = finalist->candidate->config;
            racers[count++] = finalist;
            slowest_us = fmax(slowest_us, measure_us(&finalist->candidate->measures[set]));
        }
    request.rival_count = count;
    request.samples = (int)fmax(2, fmin(ROUND_SAMPLES, ROUND_US / slowest_us));
    Reply reply;
    TRY(trial_request(finals->contest, &request, slowest_us, &reply));
    *upset = reply.verdict != VERDICT_OK;
    if (*upset)
        return find_culprit(finals, &request, racers, count, slowest_us);
    for (int i = 0; i < count; i++)
        pool_samples(racers[i], set, round, &reply.samples[i]);
    return SEGOPS_OK;
}

static Candidate *find_leader(const Finals *finals) {
    Candidate *leader = finals->all[0].candidate;
    for (int i = 1; i < finals->count; i++)
        if (score(finals, finals->all[i].candidate) < score(finals, leader))
            leader = finals->all[i].candidate;
    return leader;
}

/* Keeps the leader and whoever could still pass it in the race. Returns whether there are any. */
static bool thin_out(Finals *finals) {
    const Bests *bests = &finals->contest->bests;
    Candidate *leader = find_leader(finals);
    bool open = false;
    for (Finalist *finalist = finals->all; finalist < finals->all + finals->count; finalist++) {
        bool threat = finalist->racing && finalist->candidate != leader &&
                      could_overtake(finalist->candidate, leader, bests);
        open |= threat;
        finalist->racing = threat || (finalist->racing && finalist->candidate == leader);
    }
    return open;
}

static int rematch(Finals *finals, bool *upset) {
    Contest *contest = finals->contest;
    int fewest_rounds = contest->venue->settings->method.energy ? 2 : 1;
    for (int round = 0; round < MOST_ROUNDS; round++) {
        for (int set = 0; set < contest->field.timed_count; set++) {
            TRY(race_set(finals, set, round, upset));
            if (*upset)
                return SEGOPS_OK;
        }
        contest_rank(contest);
        if (round + 1 >= fewest_rounds && !thin_out(finals))
            break;
    }
    for (int i = 0; i < finals->count; i++)
        TRY(logbook_write(contest, finals->all[i].candidate));
    return SEGOPS_OK;
}

static int decide(Finals *finals, Candidate **winner) {
    Contest *contest = finals->contest;
    for (;;) {
        bool upset = false;
        *winner = NULL;
        TRY(choose_finalists(finals));
        if (finals->count == 0)
            return SEGOPS_OK;
        if (contest->venue->device)
            TRY(rematch(finals, &upset));
        if (upset)
            continue;
        *winner = find_leader(finals);
        if (finals->standard && !clearly_beats(*winner, finals->standard, &contest->bests))
            *winner = finals->standard;
        if (contest->venue->device)
            TRY(trial_probe(contest, *winner));
        if ((*winner)->verdict == VERDICT_OK)
            return SEGOPS_OK;
        TRY(logbook_write(contest, *winner));
    }
}

int finals_run(Contest *contest, Candidate **winner) {
    Finals *finals = must_alloc(1, sizeof *finals);
    finals->contest = contest;
    int error = decide(finals, winner);
    free(finals);
    return error;
}
