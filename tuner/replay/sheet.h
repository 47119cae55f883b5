/* A table's cells as its file gives them, before they are indexed. */
#ifndef TUNER_REPLAY_SHEET_H
#define TUNER_REPLAY_SHEET_H

#include "base/arena.h"
#include "base/buffer.h"
#include "runtime/space/space.h"
#include "tuner/replay/objective.h"

#include <math.h>

/* Starts the names of the columns that describe a trial. No parameter's name has a dot. */
#define NOTE_PREFIX "trial."

typedef struct {
    const char **cells; /* one for each parameter */
    double value;       /* of the objective; NAN for a failure */
    double ms;          /* NAN where it has no time */
    size_t place;
} SheetRow;

typedef struct {
    const char *origin;
    const char *place_prefix; /* between the origin and a row's place in a message */
    Arena *arena;
    const char *wanted; /* the objective that the user asks for, or NULL */
    Objective objective;
    int param_count, result_count;
    const char *names[MAX_PARAMS], *result_names[MAX_PARAMS];
    Buffer rows; /* of SheetRow */
    uint64_t scope;
    bool may_repeat; /* a tuner's log, in which a configuration's best run counts */
} Sheet;

#define SHEET_FAIL(sheet, place, format, ...)                                                      \
    FAIL(SEGOPS_ERR_ARGUMENT, "%s%s%zu: " format, (sheet)->origin, (sheet)->place_prefix,          \
         (size_t)(place), __VA_ARGS__)

static inline bool same_outcome(double a, double b) { return a == b || (isnan(a) && isnan(b)); }

/* Takes the one that is wanted, else the file's own. */
int sheet_set_objective(Sheet *sheet, const char *own);
int sheet_add_param(Sheet *sheet, size_t place, const char *name);
/* `scope` is a hash of the op, GPU and bucket that the row names, if any; all rows must agree.
 * The row starts as a failure. */
int sheet_add_row(Sheet *sheet, size_t place, uint64_t scope, SheetRow **row);
SheetRow *sheet_rows(const Sheet *sheet, size_t *count);
/* Whether the note of this name, less its prefix, is part of the scope. */
bool note_is_scope(const char *name);
/* Milliseconds in one of the unit, such as "us" or "seconds"; 0 for any other word. */
double time_unit_ms(const char *unit);
/* Whether the text stands in place of a failed configuration's time. */
bool text_means_failure(const char *text);
/* Removes the columns that look like results, if the others tell the rows apart. */
int sheet_remove_results(Sheet *sheet);

int sheet_parse_csv(Sheet *sheet, const char *text);
int sheet_parse_json(Sheet *sheet, const char *text);

#endif
