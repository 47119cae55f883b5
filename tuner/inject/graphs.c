/* A graph that has been timed goes on writing times while timing is paused, into the records of its
 * last timed launch. Their kernels then seem to last for the whole pause. */
#include "tuner/inject/inject.h"

enum { KEPT_LAUNCHES = 256 };

/* The latest that were timed. */
static struct {
    CUgraphExec graph;
    _Atomic uint32_t correlation;
    _Atomic bool is_overwritten;
} launches[KEPT_LAUNCHES];
static unsigned timed_count;

void graphs_note_launch(CUgraphExec graph, uint32_t correlation, bool is_timed) {
    if (is_timed) {
        unsigned at = timed_count++ % KEPT_LAUNCHES;
        launches[at].is_overwritten = false;
        launches[at].graph = graph;
        launches[at].correlation = correlation;
        return;
    }
    for (unsigned age = 1; age <= KEPT_LAUNCHES; age++) {
        unsigned at = (timed_count - age) % KEPT_LAUNCHES;
        if (launches[at].graph == graph) {
            launches[at].is_overwritten = true;
            return;
        }
    }
}

bool graphs_have_overwritten(uint32_t correlation) {
    for (int i = 0; i < KEPT_LAUNCHES; i++)
        if (launches[i].correlation == correlation)
            return launches[i].is_overwritten;
    return false;
}
