/* Runs a search against a recorded table. A table has one time for each row, and no op, shape or
 * default, so this needs the search alone and not the engine. */
#ifndef TUNER_EVAL_TABLE_REPLAY_H
#define TUNER_EVAL_TABLE_REPLAY_H

#include "tuner/replay/table.h"

typedef struct {
    const char *strategy;
    int64_t evaluations, failures; /* a failure is an evaluation too */
    const TableRow *best;          /* NULL if every evaluation failed */
    int64_t best_at;               /* the evaluation that found it, from 1 */
    const TableRow *optimum;       /* of the whole table; the search never sees it */
} Replay;

int replay_table(const TimeTable *table, const SearchOptions *options, Replay *replay);

#endif
