/* A recorded search space: the result of each legal configuration (docs/search.md).
 * Parameters are sorted by name and values by size, so the order in the file changes nothing. */
#ifndef TUNER_REPLAY_TABLE_H
#define TUNER_REPLAY_TABLE_H

#include "base/arena.h"
#include "tuner/replay/objective.h"
#include "tuner/replay/scope.h"
#include "tuner/search/search.h"

enum { MAX_TABLE_BYTES = 1 << 30 };

typedef struct {
    const uint16_t *at; /* as in a Config, then ROW_END */
    double cost;        /* what the search is told: positive, and INFINITY for a failure */
    double value, ms;   /* the objective and the time; NAN where there is none */
    size_t place;       /* its line, or its position among the results */
} TableRow;

typedef struct time_table {
    Scope scope;
    struct time_table *next; /* of another scope in the same file */
    int param_count;
    const char *names[MAX_PARAMS];
    const char *const *values[MAX_PARAMS];
    Dimension dimensions[MAX_PARAMS];
    const TableRow *rows; /* distinct, sorted by their values, and at least one */
    size_t row_count;
    Objective objective;
    bool has_ratios;                      /* every value of the objective is positive */
    const char *result_names[MAX_PARAMS]; /* of the columns that are not searched */
    int result_count;
} TimeTable;

/* SEGOPS_ERR_ARGUMENT names the place and the cause. The table lives in `arena`. A NULL `objective`
 * is the file's own. */
int time_table_parse(const char *origin, const void *bytes, size_t length, const char *objective,
                     Arena *arena, TimeTable *table);
int time_table_read(const char *path, const char *objective, Arena *arena, TimeTable *table);

/* A row that starts with the first `assigned` values, or NULL. */
const TableRow *time_table_find(const TimeTable *table, const Config *config, int assigned);

#endif
