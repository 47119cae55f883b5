/* A table's cells as its file gives them, before they are indexed. */
#ifndef TUNER_REPLAY_SHEET_H
#define TUNER_REPLAY_SHEET_H

#include "base/arena.h"
#include "base/buffer.h"
#include "runtime/expr/expr.h"

/* Starts the names of the columns that describe a trial. No parameter's name has a dot. */
#define NOTE_PREFIX "trial."

typedef struct {
    const char **cells; /* one for each parameter */
    double ms;
    size_t place;
} SheetRow;

typedef struct {
    const char *origin;
    const char *place_prefix; /* between the origin and a row's place in a message */
    Arena *arena;
    int param_count;
    const char *names[MAX_PARAMS];
    Buffer rows; /* of SheetRow */
    uint64_t scope;
} Sheet;

#define SHEET_FAIL(sheet, place, format, ...)                                                      \
    FAIL(SEGOPS_ERR_ARGUMENT, "%s%s%zu: " format, (sheet)->origin, (sheet)->place_prefix,          \
         (size_t)(place), __VA_ARGS__)

int sheet_add_param(Sheet *sheet, size_t place, const char *name);
/* `scope` is a hash of the op, GPU and bucket that the row names, if any; all rows must agree. */
int sheet_add_row(Sheet *sheet, size_t place, uint64_t scope, SheetRow **row);
SheetRow *sheet_rows(const Sheet *sheet, size_t *count);
/* Whether the note of this name, less its prefix, is part of the scope. */
bool note_is_scope(const char *name);
/* Milliseconds in one of the unit, such as "us" or "seconds"; 0 for any other word. */
double time_unit_ms(const char *unit);

int sheet_parse_csv(Sheet *sheet, const char *text);
int sheet_parse_t4(Sheet *sheet, const char *text);

#endif
