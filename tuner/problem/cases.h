/* Every input on which a bucket's winner is verified. */
#ifndef TUNER_PROBLEM_CASES_H
#define TUNER_PROBLEM_CASES_H

#include "tuner/problem/problem.h"

typedef struct {
    Case input;
    bool binding;  /* a winner must be legal here; elsewhere it may be passed over */
    bool is_main;  /* at the tuning shape */
    bool is_first; /* of those at its shape */
} CheckedCase;

typedef struct {
    CheckedCase *all; /* those at the tuning shape come first; the caller frees it */
    int count;
} Cases;

int cases_list(Problem *problem, Cases *cases);

#endif
