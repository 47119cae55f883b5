/* A call's shape: from the caller's numbers or from text into an Env, and back. */
#ifndef RUNTIME_PLAN_SHAPE_H
#define RUNTIME_PLAN_SHAPE_H

#include "runtime/space/space.h"

/* A value for each axis that a call brings, coded as segops_launch() takes them. */
typedef struct {
    int64_t at[MAX_AXES];
} Shape;

/* Sets the axes of `env`, whose gpu is set, and then does shape_complete(). */
int shape_bind(const Op *op, const int64_t *shape, size_t axes, Env *env);
/* Checks the axes that a call brings, derives the others, and checks the preconditions.
 * SEGOPS_ERR_ARGUMENT where the op refuses the shape. */
int shape_complete(const Op *op, Env *env);
Shape shape_of(const Op *op, const Env *env);
/* What stands for the value in a Shape. */
int64_t axis_code(const Axis *axis, Value value);

/* Appends "dtype=i32,n=1000". */
void shape_print(const Op *op, const Env *env, Buffer *text);
/* Reads that form. A choice that is left out takes its first value. */
int shape_parse(const Op *op, const char *text, Env *env);

/* The position of a choice's value, or -1. */
int axis_position(const Axis *axis, Value value);
int axis_position_of_text(const Axis *axis, const char *text);

typedef struct {
    char name[MAX_NAME_BYTES], value[MAX_NAME_BYTES];
} Pair;

/* Takes the next "name=value" off a comma-separated text. False if it is malformed. */
bool pair_take(const char **text, Pair *pair);
/* The position of the axis, or -1. */
int op_find_axis(const Op *op, const char *name);

#endif
