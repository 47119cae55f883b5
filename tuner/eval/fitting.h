/* Compiles a plan's kernels and judges them without a GPU. A real run and --dry-run both use this,
 * and so give the same verdicts. */
#ifndef TUNER_EVAL_FITTING_H
#define TUNER_EVAL_FITTING_H

#include "tuner/engine/evaluator.h"
#include "tuner/process/compiler_pool.h"

/* Queues the plan's compiles, and adds them to `binaries` unless that is NULL. */
int fitting_submit(CompilerPool *pool, Plan *plan, BinaryList *binaries);
/* Waits for them, and checks each step against its kernel. */
int fitting_check(CompilerPool *pool, Plan *plan, BinaryList *binaries);
/* The same for a configuration, with the steps that compare its outputs. */
int fitting_check_config(CompilerPool *pool, Problem *problem, const Shape *shape,
                         const Config *config, BinaryList *binaries);

/* The default that the runtime would serve: the first that compiles and fits. `binaries` may be
 * NULL. */
int fitting_find_default(CompilerPool *pool, Problem *problem, const Shape *shape, Config *config,
                         BinaryList *binaries);
/* Checks the reference and the set-up steps of a case, and settles its `reference`. */
int fitting_check_case(CompilerPool *pool, Problem *problem, Case *input, BinaryList *binaries);
/* What to put before the message when the reference has failed. */
const char *fitting_blame(const Op *op);

/* Queues what a configuration needs at a shape, as fitting_submit() does. Judging it shows any
 * failure. */
void fitting_prepare(CompilerPool *pool, Problem *problem, const Shape *shape, const Config *config,
                     BinaryList *binaries);
/* The same for the reference and the set-up steps of a case. */
void fitting_prepare_case(CompilerPool *pool, Problem *problem, const Case *input);
/* Tells the problem what the compiled kernel of a configuration needs, if it has one. */
void fitting_note_footprint(CompilerPool *pool, Problem *problem, const Config *config);
/* Judges it at each shape where a winner must be legal. With `pool` NULL, only as far as that needs
 * no compile. Returns an error only for what is no fault of the candidate. */
int fitting_judge(CompilerPool *pool, Problem *problem, const Config *config, Judgement *judgement);

#endif
