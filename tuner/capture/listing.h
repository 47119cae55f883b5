/* The kernels of all of a program's processes, costliest first. */
#ifndef TUNER_CAPTURE_LISTING_H
#define TUNER_CAPTURE_LISTING_H

#include "runtime/compile/cubin.h"
#include "runtime/expr/reading.h"

typedef struct {
    const char *name;    /* as a source would write it */
    const char *library; /* NULL for the program's own */
    double ns, launches, launches_outside_graphs;
    bool is_estimate, is_wanted;
    Resources resources; /* of its longest launch */
    uint64_t longest_ns, saved_ns;
    const char *saved; /* the folder of its launch, or NULL */
    const char *cause; /* why there is none, where that is known */
} Listed;

typedef struct {
    Listed *kernels;
    int count, processes;
    const char *failure; /* of some process, or NULL */
} Listing;

/* Reads the tables under `folder`. */
Listing listing_read(Reading *reading, const char *folder);

#endif
