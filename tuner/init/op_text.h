/* One op of a draft while it is written: its names, and the lines of each key. */
#ifndef TUNER_INIT_OP_TEXT_H
#define TUNER_INIT_OP_TEXT_H

#include "runtime/space/marks.h"

/* Start from {.reading = ...}. */
typedef struct {
    Reading *reading;
    StringMap taken, macro_stems;
    StringMap names; /* by what the source calls the thing */
    const char *shape, *params, *lets, *args, *data, *defines;
} OpText;

#define ADD(reading, text, format, ...)                                                            \
    ((text) = reading_format(reading, "%s" format, (text) ? (text) : "", __VA_ARGS__))

typedef enum { AS_AXIS, AS_PARAM, AS_LET } Meaning;

/* A free name like `wanted`, which may be NULL. */
const char *op_text_claim(OpText *op, const char *wanted);
/* The name by which a macro of the source gets its value. Call these first. */
const char *op_text_claim_macro(OpText *op, const char *macro);
/* Adds the line of a claimed name. A NULL value is marked. Returns the name. */
const char *op_text_declare(OpText *op, Meaning meaning, const char *name, const char *value);
/* The same for an axis of types, which is marked. */
const char *op_text_declare_type(OpText *op, const char *name);
void op_text_remember(OpText *op, const char *key, const char *name);

#endif
