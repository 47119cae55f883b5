/* A table's cells as its file gives them, before they are indexed. */
#ifndef TUNER_REPLAY_SHEET_H
#define TUNER_REPLAY_SHEET_H

#include "base/arena.h"
#include "base/buffer.h"
#include "base/map.h"
#include "runtime/space/space.h"
#include "tuner/replay/objective.h"
#include "tuner/replay/scope.h"

#include <math.h>

/* Starts the names of the columns that describe a trial. No parameter's name has a dot. */
#define NOTE_PREFIX "trial."

typedef struct {
    const char **cells; /* one for each parameter */
    double value;       /* of the objective; NAN for a failure */
    double ms;          /* NAN where it has no time */
    size_t place;
    const char *time_text; /* in CSV, until the decimal mark is known */
} SheetRow;

typedef struct sheet {
    MapNode node;
    const char *origin;
    const char *place_prefix; /* between the origin and a row's place in a message */
    Arena *arena;
    const char *wanted; /* the objective that the user asks for, or NULL */
    Objective objective;
    int param_count, result_count;
    const char *names[MAX_PARAMS], *result_names[MAX_PARAMS];
    Buffer rows;     /* of SheetRow */
    bool may_repeat; /* a tuner's log, in which a configuration's best run counts */
    Scope scope;
    struct sheet *next; /* of another scope in the same file */
    /* Only the first sheet has these. */
    struct sheet *last;
    Map scopes;
} Sheet;

#define SHEET_FAIL(sheet, place, format, ...)                                                      \
    FAIL(SEGOPS_ERR_ARGUMENT, "%s%s%zu: " format, (sheet)->origin, (sheet)->place_prefix,          \
         (size_t)(place), __VA_ARGS__)

static inline bool same_outcome(double a, double b) { return a == b || (isnan(a) && isnan(b)); }

/* Takes the one that is wanted, else the file's own. */
int sheet_set_objective(Sheet *sheet, const char *own);
int sheet_add_param(Sheet *sheet, size_t place, const char *name);
/* The first sheet takes the first scope. Each new one gets a sheet with no rows, and with the
 * first's parameters if the file has one header for all. */
int sheet_of_scope(Sheet *first, const Scope *scope, bool has_header, Sheet **sheet);
/* The row starts as a failure. */
int sheet_add_row(Sheet *sheet, size_t place, SheetRow **row);
SheetRow *sheet_rows(const Sheet *sheet, size_t *count);
/* Frees the sheets that follow too. */
void sheet_free(Sheet *first);
/* Milliseconds in one of the unit, such as "us" or "seconds"; 0 for any other word. */
double time_unit_ms(const char *unit);
/* Whether the text stands in place of a failed configuration's time. */
bool text_means_failure(const char *text);
/* Removes the columns that look like results, if the others tell the rows apart. */
int sheet_remove_results(Sheet *sheet);
/* Removes the columns that no row has a value in, such as another op's parameters. */
void sheet_remove_empty(Sheet *sheet);

int sheet_parse_csv(Sheet *sheet, const char *text);
int sheet_parse_json(Sheet *sheet, const char *text);

#endif
