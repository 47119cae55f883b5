/* Programs that tune as they run, such as the ranks of a job, take turns: one at a time on a GPU,
 * and one at a time for the same winner. Where files cannot be locked, none waits. */
#ifndef TUNER_RUN_TURN_H
#define TUNER_RUN_TURN_H

#include "runtime/launch/context.h"
#include "tuner/run/settings.h"

/* Starts zeroed. */
typedef struct {
    bool is_open;
    int gpu_file, cache_file; /* or -1 */
} Turn;

/* `site` names the op and its shape. Call turn_end() even after a failure. */
int turn_take(const Settings *settings, const Context *context, uint64_t site, Turn *turn);
/* The other processes on this GPU that wait for their turn, and so leave it idle. */
unsigned turn_count_waiting(const void *own);
void turn_end(Turn *turn);

#endif
