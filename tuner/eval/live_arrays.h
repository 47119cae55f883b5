/* Checks a function on its program's own arrays. Which of them are outputs is found by running it.
 */
#ifndef TUNER_EVAL_LIVE_ARRAYS_H
#define TUNER_EVAL_LIVE_ARRAYS_H

#include "tuner/eval/callbacks.h"
#include "tuner/measure/verify.h"

/* Starts zeroed, and must not move. The program's arrays come first, then copies of its results. */
typedef struct {
    Harness *harness;
    const segtune_callbacks *callbacks;
    int given_count;
    bool has_results, has_unchecked;
    segtune_config first; /* the reference, where the program has none */
    CUdeviceptr originals[MAX_ARGS];
    bool unchecked[MAX_ARGS];
    Buffers buffers;
    /* The op, with these arrays as its arguments. */
    Op op;
    Arg args[MAX_ARGS];
    char names[MAX_ARGS][MAX_NAME_BYTES];
    DataSet data;
    Fill fills[MAX_ARGS];
} LiveArrays;

/* Saves the arrays. Call live_close() even after a failure. */
int live_open(Harness *harness, const segtune_callbacks *callbacks, const Site *site,
              LiveArrays *live);
/* Finds the outputs with this configuration. An error is that configuration's. */
int live_find_outputs(LiveArrays *live, const segtune_config *first);
/* Then finds their right values. SEGOPS_ERR_DATA if zeros, or doing nothing, would pass. */
int live_set_up(LiveArrays *live);
/* Makes another configuration the reference. */
int live_trust(LiveArrays *live, const Config *config);
/* The outputs' share of all the arrays' bytes; 0 while there are none. */
double live_written_share(const LiveArrays *live);
/* Queues what undoes a run. */
int live_reset(LiveArrays *live);
/* Judges the last run, and repairs any input that it changed. */
int live_verify(LiveArrays *live, Result *result);
/* Gives all arrays their values back. */
int live_restore(LiveArrays *live);
void live_close(LiveArrays *live);

#endif
