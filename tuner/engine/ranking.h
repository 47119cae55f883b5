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
    bool is_settled;   /* it has been in a re-match, so its times are taken as exact */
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

/* What the candidates of a bucket are scored against. */
typedef struct {
    int count;                   /* of timed data sets */
    int size_of[MAX_DATA_SETS];  /* below `count`, and the same for data sets of one size */
    const Candidate *by_default; /* the default, where it has run in full; else NULL */
    const Candidate *leader;     /* the best that has run in full, or NULL */
} Ranking;

/* What a log has of a measurement. */
Measure measure_of_timing(const Timing *timing);
/* Sorts the values, and gives their median and its relative standard error. */
double median_of(double *values, int count, double *noise);

/* Outside a graph, a launch takes the longer of its GPU time and its host time. */
double measure_us(const Measure *measure);
/* What is minimised: joules where they were measured, else time. */
double measure_cost(const Measure *measure);

/* Starts a ranking of data sets whose arguments have so many bytes. */
Ranking ranking_of_sizes(const double *bytes, int count);
/* Returns whether it has become the leader. */
bool ranking_offer(Ranking *ranking, const Candidate *candidate);
/* INFINITY if there is no leader. */
double ranking_best_score(const Ranking *ranking);

/* A cost, of which less is better; INFINITY is rejected. Each size of data set counts the same, and
 * within a size the slowest counts most. One that is slower than the default scores behind it.
 * No other candidate matters, but for an estimate: where it has not run, the leader stands in. */
double candidate_score(const Candidate *candidate, const Ranking *ranking);
bool candidate_is_complete(const Candidate *candidate, const Ranking *ranking);
/* The position of the data set that takes it longest. */
int candidate_slowest(const Candidate *candidate, const Ranking *ranking);
double candidate_worst_us(const Candidate *candidate, const Ranking *ranking);

/* The time on a data set beyond which the others of its size are not worth running. */
double clear_loss_us(const Ranking *ranking, int set);
/* Whether `a` is ahead of `b` by more than the noise. */
bool clearly_beats(const Candidate *a, const Candidate *b, const Ranking *ranking);
/* Whether more samples could still put `b` ahead of `a` by enough to matter. */
bool could_overtake(const Candidate *b, const Candidate *a, const Ranking *ranking);

#endif
