/* A tuning finds one job's winner: a search, a re-match of the finalists, and the winner's checks.
 */
#ifndef TUNER_ENGINE_TUNE_BUCKET_H
#define TUNER_ENGINE_TUNE_BUCKET_H

#include "tuner/engine/ranking.h"
#include "tuner/eval/device.h"
#include "tuner/eval/fitting.h"
#include "tuner/run/warm_start.h"

/* What the tunings on one thread share. */
typedef struct {
    const Settings *settings;
    Past *past;
    CompilerPool *pool;
    Device *device; /* NULL where logged trials stand in for the GPU */
    int lookahead;  /* candidates that compile while another is measured */
} Venue;

typedef struct {
    Problem problem; /* first, so that the search's callbacks can find the rest */
    const Venue *venue;
    Job *job;
    uint64_t setup, domain_id;
    double started;
    Candidate **candidates;
    size_t count;
    Bests bests;
    double leader_score;
    double best_screen_us[MAX_DATA_SETS];
    int losses[MAX_DATA_SETS]; /* how many candidates each data set has dropped */
    int compiler_version;
    bool out_of_time; /* a budget in time ended the search */
    char warning[WARNING_BYTES];
} Tuning;

/* Leaves the outcome in the job, whose state it does not change. */
int tune_bucket(const Venue *venue, Job *job);
/* Whether the job's stored record makes a tuning needless. */
bool tuning_is_settled(const Venue *venue, const Job *job, const Record *record);
/* The most bytes that the arguments of one case may take. */
int64_t tuning_memory_cap(const Venue *venue);

/* For the files of this folder. */

Candidate *tuning_find(const Tuning *tuning, const Config *config);
Candidate *tuning_add(Tuning *tuning, const Config *config);
/* NULL if the stored winner is no longer legal, or has not been tried. */
Candidate *tuning_find_stored(Tuning *tuning, const Record *stored);
/* A tuning whose problem is not open yet. */
Tuning *tuning_create(const Venue *venue, Job *job);
void tuning_free(Tuning *tuning);
/* Brings `bests` and `leader_score` up to date with all candidates. */
void tuning_rank(Tuning *tuning);
/* Takes the reason from segops_last_error(). */
void candidate_reject(Candidate *candidate, Verdict verdict);
/* Marks the candidate as timed on a disturbed GPU, and with it the tuning's record. */
void tuning_flag(Tuning *tuning, Candidate *candidate, const char *warning);

/* trial.c */
/* Judges, verifies and times a candidate. Unless `in_full`, a clear loser is dropped early. */
int trial_run(Tuning *tuning, Candidate *candidate, bool in_full);
/* Verifies it at every probe, and on the data sets that are not timed. */
int trial_probe(Tuning *tuning, Candidate *candidate);
/* Sends a request with all that it needs. Its errors name the input. */
int trial_request(Tuning *tuning, const Request *request, double expected_us, Reply *reply);

/* logbook.c */
int trial_report(Tuning *tuning, const Candidate *candidate);
/* Fills the candidate from a logged trial. */
void trial_recall(Tuning *tuning, const Trial *trial, Candidate *candidate);
/* False if the trial's parameters are not legal here. */
bool trial_config(Tuning *tuning, const Trial *trial, Config *config);

/* loop.c */
int search_loop_run(Tuning *tuning);

/* rematch.c */
/* Sets `winner` to NULL if every candidate is rejected. */
int rematch_run(Tuning *tuning, Candidate **winner);

/* extent.c */
/* Checks the winner beyond its bucket while that is cheap, and appends the boxes where it is right.
 */
void coverage_verify(Tuning *tuning, const Config *winner, Buffer *boxes);

/* outcome.c: what a tuning leaves in its job */
int outcome_of_search(Tuning *tuning, const Candidate *winner);
int outcome_of_refresh(Tuning *tuning, const Record *stored, Candidate *winner);
/* For a stored winner that has passed its checks again. */
void outcome_of_recheck(Tuning *tuning, const Record *stored, const Candidate *winner);
/* Takes the stored winner out of service. */
void outcome_withdraw(Tuning *tuning, const Record *stored);
/* Whether the record is of a finished search like the one that the job asks for. */
bool outcome_answers(const Venue *venue, const Job *job, const Record *record);
/* Of all that makes two trials comparable. */
uint64_t outcome_setup(const Venue *venue, const Site *site);

#endif
