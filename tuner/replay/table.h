/* A recorded search space: the time of each legal configuration, from CSV or T4 (docs/search.md).
 * Parameters are sorted by name and values by size, so the order in the file changes nothing. */
#ifndef TUNER_REPLAY_TABLE_H
#define TUNER_REPLAY_TABLE_H

#include "base/arena.h"
#include "tuner/search/search.h"

enum { MAX_TABLE_BYTES = 1 << 28 };

typedef struct {
    const uint16_t *at; /* as in a Config, then ROW_END */
    double ms;          /* INFINITY for a failure */
    size_t place;       /* its line, or its position among the results */
} TableRow;

typedef struct {
    int param_count;
    const char *names[MAX_PARAMS];
    const char *const *values[MAX_PARAMS];
    Dimension dimensions[MAX_PARAMS];
    const TableRow *rows; /* distinct, sorted by their values, and at least one */
    size_t row_count;
} TimeTable;

/* SEGOPS_ERR_ARGUMENT names the place and the cause. The table lives in `arena`. */
int time_table_parse(const char *origin, const void *bytes, size_t length, Arena *arena,
                     TimeTable *table);
int time_table_read(const char *path, Arena *arena, TimeTable *table);

/* A row that starts with the first `assigned` values, or NULL. */
const TableRow *time_table_find(const TimeTable *table, const Config *config, int assigned);

#endif
