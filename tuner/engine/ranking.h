/* Statistics, scores and stopping rules. Needs no GPU. */
#ifndef TUNER_ENGINE_RANKING_H
#define TUNER_ENGINE_RANKING_H

#include "tuner/measure/request.h"

typedef struct {
    int samples; /* 0 where it has not run */
    double gpu_us, host_us, joules;
    bool in_graph; /* then the host's time does not count */
    double noise;  /* the relative standard error of its cost */
} Measure;

typedef struct {
    Config config;
    Verdict verdict;
    const char *reason;
    bool is_recorded;  /* its trial is from a log, and it cannot run again */
    bool was_free;     /* refused before any compile, so it cost no trial */
    bool was_given_up; /* its timeout was only that of a search with better things to do */
    double compile_ms;
    Resources resources;
    double error;        /* the largest in its checks, relative to the size of the outputs there */
    bool met_wide_check; /* one that zeros, or the unchanged input, would have passed too */
    char warning[WARNING_BYTES];     /* what disturbed the GPU while it was timed */
    Measure measures[MAX_DATA_SETS]; /* in the order of the problem's timed cases */
} Candidate;

static inline bool candidate_is_proved_wrong(const Candidate *candidate) {
    return !candidate->is_recorded && verdict_is_wrong(candidate->verdict);
}

/* The best cost on each data set, among the candidates that may win. */
typedef struct {
    double best[MAX_DATA_SETS];
    int count;
    const Candidate *by_default; /* the default, where it has run in full; else NULL */
} Bests;

/* Sorts the values, and gives their median and its relative standard error. */
double median_of(double *values, int count, double *noise);

/* Outside a graph, a launch takes the longer of its GPU time and its host time. */
double measure_us(const Measure *measure);
/* What is minimised: joules where they were measured, else time. */
double measure_cost(const Measure *measure);

/* `by_default` may be NULL. */
void bests_reset(Bests *bests, int count, const Candidate *by_default);
/* Returns whether any best has changed. */
bool bests_offer(Bests *bests, const Candidate *candidate);
/* The worst slowdown against the bests, plus a little of the mean so that it breaks ties.
 * 1 is best on all data sets; INFINITY is rejected. Uses the data sets that it has run on.
 * Tuning must not make the worst case worse, so a candidate whose greatest cost is clearly above
 * the default's scores that much behind the default. */
double candidate_score(const Candidate *candidate, const Bests *bests);
bool candidate_is_complete(const Candidate *candidate, const Bests *bests);
/* The position of the data set that takes it longest. */
int candidate_slowest(const Candidate *candidate, const Bests *bests);

/* The time on a data set beyond which a candidate cannot catch a leader with this score. */
double clear_loss_us(double best_us, double leader_score);
/* The time on a data set within which a candidate that has lost on others would still pass the
 * leader, by showing how slow the leader is there. 0 where that means beating what any candidate
 * has done on any data set. */
double comeback_us(const Candidate *candidate, const Bests *bests, int set, double leader_score);
/* Whether `a` is ahead of `b` by more than the noise. */
bool clearly_beats(const Candidate *a, const Candidate *b, const Bests *bests);
/* Whether more samples could still put `b` ahead of `a` by enough to matter. */
bool could_overtake(const Candidate *b, const Candidate *a, const Bests *bests);

#endif
