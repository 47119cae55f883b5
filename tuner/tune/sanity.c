#include "tuner/tune/sanity.h"

int sanity_before(Contest *contest) {
    (void)contest;
    return SEGOPS_OK;
}

int sanity_after(Contest *contest, Candidate *winner) {
    (void)contest;
    (void)winner;
    return SEGOPS_OK;
}
