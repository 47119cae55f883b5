/* A contest finds one job's winner: a search, a re-match of the finalists, and the winner's checks.
 */
#ifndef TUNER_TUNE_CONTEST_H
#define TUNER_TUNE_CONTEST_H

#include "tuner/tune/device.h"
#include "tuner/tune/fitting.h"
#include "tuner/tune/past.h"
#include "tuner/tune/ranking.h"

/* What the contests on one thread share. */
typedef struct {
    const Settings *settings;
    Past *past;
    CompilerPool *pool;
    Device *device; /* NULL where logged trials stand in for the GPU */
    int lookahead;  /* candidates that compile while another is measured */
} Venue;

typedef struct {
    Field field; /* first, so that the search's callbacks can find the rest */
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
} Contest;

/* Leaves the outcome in the job, whose state it does not change. */
int contest_run(const Venue *venue, Job *job);
/* Whether the job's stored record makes a contest needless. */
bool contest_is_settled(const Venue *venue, const Job *job, const Record *record);
/* The most bytes that the arguments of one case may take. */
int64_t contest_memory_cap(const Venue *venue);

/* For the files of this folder. */

Candidate *contest_find(const Contest *contest, const Config *config);
Candidate *contest_add(Contest *contest, const Config *config);
/* NULL if the stored winner is no longer legal, or has not been tried. */
Candidate *contest_find_stored(Contest *contest, const Record *stored);
/* A contest whose field is not open yet. */
Contest *contest_create(const Venue *venue, Job *job);
void contest_free(Contest *contest);
/* Brings `bests` and `leader_score` up to date with all candidates. */
void contest_rank(Contest *contest);
/* Takes the reason from segops_last_error(). */
void candidate_reject(Candidate *candidate, Verdict verdict);
/* Marks the candidate as timed on a disturbed GPU, and with it the contest's record. */
void contest_flag(Contest *contest, Candidate *candidate, const char *warning);

/* trial.c */
/* Judges, verifies and times a candidate. Unless `in_full`, a clear loser is dropped early. */
int trial_run(Contest *contest, Candidate *candidate, bool in_full);
/* Verifies it at every probe, and on the data sets that are not timed. */
int trial_probe(Contest *contest, Candidate *candidate);
/* Sends a request with all that it needs. Its errors name the input. */
int trial_request(Contest *contest, const Request *request, double expected_us, Reply *reply);

/* logbook.c */
int logbook_write(Contest *contest, const Candidate *candidate);
/* Fills the candidate from a logged trial. */
void logbook_recall(Contest *contest, const Trial *trial, Candidate *candidate);
/* False if the trial's parameters are not legal here. */
bool logbook_config(Contest *contest, const Trial *trial, Config *config);

/* heats.c */
int heats_run(Contest *contest);

/* finals.c */
/* Sets `winner` to NULL if every candidate is rejected. */
int finals_run(Contest *contest, Candidate **winner);

/* lending.c */
/* Checks the winner beyond its bucket while that is cheap, and appends the boxes where it is right.
 */
void lending_verify(Contest *contest, const Config *winner, Buffer *boxes);

/* outcome.c: what a contest leaves in its job */
int outcome_of_search(Contest *contest, const Candidate *winner);
int outcome_of_refresh(Contest *contest, const Record *stored, Candidate *winner);
/* For a stored winner that has passed its checks again. */
void outcome_of_recheck(Contest *contest, const Record *stored, const Candidate *winner);
/* Takes the stored winner out of service. */
void outcome_withdraw(Contest *contest, const Record *stored);
/* Whether the record is of a finished search like the one that the job asks for. */
bool outcome_answers(const Venue *venue, const Job *job, const Record *record);
/* Of all that makes two trials comparable. */
uint64_t outcome_setup(const Venue *venue, const Site *site);

#endif
