/* The lookup order: the first record that is verified and legal for the call is served, or else
 * the first legal default. Borrowed winners and defaults yield to later ones where `try_if` is
 * false. */
#ifndef RUNTIME_SERVE_CHOOSE_H
#define RUNTIME_SERVE_CHOOSE_H

#include "runtime/launch/context.h"
#include "runtime/plan/plan.h"
#include "runtime/serve/table.h"

typedef struct {
    Advice advice; /* a default has no entry */
    Config config;
    bool stale; /* a stale winner of the call's shape or bucket was passed over */
} Choice;

typedef struct {
    const Gpu *gpu;
    const Context *context; /* NULL where the GPU is only named */
    bool load;              /* compile and load the kernels, so that the plan can be issued */
    /* If set, judges the kernels of a plan in place of a context. */
    int (*check)(Plan *plan, void *user);
    /* If set, hears of each choice that is passed over; segops_last_error() has the reason. */
    void (*passed_over)(const Choice *choice, Plan *plan, void *user);
    void *user;
} Chooser;

int choose(segops_op *op, const Chooser *chooser, const int64_t *shape, size_t axes, Choice *choice,
           Plan *plan);

/* "shape", "bucket", "nearest", "other gpu" or "default". */
const char *match_name(segops_match match);
/* Appends one line: the call, what it got and how that matched. */
void choice_print(const Choice *choice, Plan *plan, Buffer *text);

#endif
