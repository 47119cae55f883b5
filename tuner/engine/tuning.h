/* A bucket that is being tuned, and the engine's stages. For the files of this folder. */
#ifndef TUNER_ENGINE_TUNING_H
#define TUNER_ENGINE_TUNING_H

#include "tuner/engine/ranking.h"
#include "tuner/engine/tune_bucket.h"

typedef struct {
    const Options *options;
    Problem *problem;
    const Prior *prior;
    const Evaluator *evaluator;
    const Observer *observer;
    Outcome *outcome;
    int64_t budget;
    uint64_t setup, domain_id;
    double started;
    Candidate **candidates;
    size_t count;
    Ranking ranking;
    double best_screen_us[MAX_DATA_SETS];
    int losses[MAX_DATA_SETS]; /* how many candidates each data set has dropped */
    int compiler_version, compiler_trials;
    const char *stopped; /* why a search without a set budget ended early; or NULL */
    bool out_of_time;    /* a budget in time ended the search */
    char warning[WARNING_BYTES];
} Tuning;

/* tuning.c: the candidates, and the calls to the evaluator */
Candidate *tuning_find(const Tuning *tuning, const Config *config);
/* NULL if there is no default, or it has not been tried. */
Candidate *tuning_find_default(const Tuning *tuning);
/* NULL if the stored winner is no longer legal, or has not been tried. */
Candidate *tuning_find_stored(const Tuning *tuning, const Record *stored);
int tuning_add(Tuning *tuning, const Config *config, Candidate **added);
void tuning_free_candidates(Tuning *tuning);
/* Sorts the timed data sets by size, before any candidate is ranked. */
int tuning_start_ranking(Tuning *tuning);
/* Brings the ranking up to date with all candidates. */
void tuning_rank(Tuning *tuning);
void tuning_reject(Tuning *tuning, Candidate *candidate, Verdict verdict, const char *reason);
/* Marks the candidate as timed on a disturbed GPU, and with it the bucket's record. */
void tuning_flag(Tuning *tuning, Candidate *candidate, const char *warning);
/* These two add to `binaries` unless that is NULL. */
void tuning_prepare_at(Tuning *tuning, const Shape *shape, const Config *config,
                       BinaryList *binaries);
/* At each shape that its trial has. */
void tuning_prepare(Tuning *tuning, const Config *config, BinaryList *binaries);
int tuning_judge(Tuning *tuning, const Config *config, bool may_compile, Judgement *judgement);
/* The units of work in one launch, which is 1 unless the op has `work`. */
int tuning_work(Tuning *tuning, const Shape *shape, const Config *config, double *work);
/* Times in the request and the reply are for one unit of work. */
int tuning_measure(Tuning *tuning, const Request *request, Reply *reply);

/* trial.c */
/* Judges, verifies and times a candidate. Unless `in_full`, a clear loser is dropped early. */
int trial_run(Tuning *tuning, Candidate *candidate, bool in_full);
/* Verifies it at every probe, and on the data sets that are not timed. */
int trial_probe(Tuning *tuning, Candidate *candidate);

/* logging.c */
/* Tells the observer of the candidate. */
int trial_report(Tuning *tuning, const Candidate *candidate, bool is_first_run);
/* Fills the candidate from a logged trial. */
void trial_recall(Tuning *tuning, const Trial *trial, Candidate *candidate);

/* marks.c: for candidates that can end the process */
/* Logs a fault before a configuration's first run, and its trial replaces that. */
int marks_measure(Tuning *tuning, const Request *request, Reply *reply);
/* Makes the first configuration that runs the default, and has the checks made with it. */
int marks_find_first(Tuning *tuning);

/* search_loop.c: includes sanity_before(), while the first candidates compile */
int search_loop_run(Tuning *tuning);

/* rematch.c */
/* Sets `winner` to NULL if every candidate is rejected. */
int rematch_run(Tuning *tuning, Candidate **winner);

/* compiler_knobs.c */
bool options_tune_compiler(const Options *options, const Evaluator *evaluator, const Op *op);
/* After the re-match: replaces the winner only by a form of it that is clearly faster. */
int compiler_knobs_tune(Tuning *tuning, Candidate **winner);

/* sanity.c: that the checks can fail */
/* Before the search. SEGOPS_ERR_DATA where a kernel that computes nothing would pass, or where
 * the reference reads outside an input. */
int sanity_before(Tuning *tuning);
/* After the re-match; `winner` may be NULL. SEGOPS_ERR_DATA where most candidates agree with each
 * other against the default, or where the winner passed a tolerance that zeros would pass too. */
int sanity_after(Tuning *tuning, Candidate *winner);

/* consensus.c */
/* Runs the candidates anew, so logged ones count too. SEGOPS_ERR_DATA names the difference. */
int consensus_check(Tuning *tuning);

/* coverage.c */
/* Checks the winner beyond its bucket while that is cheap, and appends the boxes where it is right.
 */
void coverage_verify(Tuning *tuning, const Config *winner, Buffer *boxes);

/* record.c: these fill the outcome */
int record_winner(Tuning *tuning, const Candidate *winner);
/* For a stored winner that has passed its checks again. */
void record_confirmed(Tuning *tuning, const Record *stored, const Candidate *winner);
/* Takes the stored winner out of service. */
void record_withdrawn(Tuning *tuning, const Record *stored);
/* Whether the record is of a finished search like the one that the options ask for. */
bool record_answers(const Options *options, const Evaluator *evaluator, const Site *site,
                    const Record *record);
/* Of all that makes two trials comparable. */
uint64_t record_setup(const Options *options, const Evaluator *evaluator, const Site *site);

/* refresh.c */
/* Records the stored winner or the one that beats it, and notes a regression. */
int refresh_record(Tuning *tuning, Candidate *winner);

#endif
