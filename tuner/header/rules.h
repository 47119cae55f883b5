/* The body of a header's function: tests of the shape, each of which returns a configuration. */
#ifndef TUNER_HEADER_RULES_H
#define TUNER_HEADER_RULES_H

#include "tuner/header/c_expr.h"
#include "tuner/header/header.h"

typedef struct {
    CPrinter printer;
    Config *configs; /* that the rules return, by their positions */
    size_t config_count;
    HeaderCounts *counts;
    Buffer text;
} Rules;

int rules_write(segops_op *op, const Gpu *gpus, int gpu_count, Rules *rules);

#endif
