/* The shapes at which a winner is checked: its bucket's edges, odd and unaligned sizes, and each
 * value of a choice that is not part of the key. A program's own function has none. */
#ifndef TUNER_PROBLEM_PROBES_H
#define TUNER_PROBLEM_PROBES_H

#include "tuner/problem/site.h"

typedef struct {
    Shape shape;
    int64_t bytes;
    bool unaligned;
    bool binding; /* a winner must also be legal here; elsewhere it may be passed over */
} Probe;

enum { MAX_PROBES = 48, LARGE_BYTES = 24 << 20 };

typedef struct {
    Probe all[MAX_PROBES];
    int count;
    int odd;      /* the position of an odd, unaligned probe that every candidate runs */
    bool screens; /* that probe is a small version of a large shape, and so is timed too */
} Probes;

void site_probes(const Buckets *buckets, const Site *site, Probes *probes);

#endif
