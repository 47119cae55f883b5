/* What the readers of a step's keys share. */
#ifndef RUNTIME_SPACE_STEP_READER_H
#define RUNTIME_SPACE_STEP_READER_H

#include "runtime/space/reader.h"

typedef struct {
    OpReader *reader;
    Purpose purpose;
    Uses allowed;
    Step *step; /* the one that is being read */
} StepReader;

/* These add to the step's `extras_hash`. The second also notes what the expression, which may be
 * NULL, uses, and returns it. */
void step_note_text(const StepReader *steps, const char *text);
const Expr *step_note_expr(const StepReader *steps, const Expr *expr);
/* Fails if steps of this purpose cannot name the argument. */
void step_check_available(const StepReader *steps, const Item *item, int position);
/* For a use that relies on the size of the array. */
void step_check_sized(const StepReader *steps, const Item *item, int position);

/* step_args.c: the key `args`, after `batch` */
void read_step_args(const StepReader *steps, const Item *map, Uses allowed);

#endif
