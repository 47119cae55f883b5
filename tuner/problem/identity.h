/* Hashes that say when stored work still counts. */
#ifndef TUNER_PROBLEM_IDENTITY_H
#define TUNER_PROBLEM_IDENTITY_H

#include "tuner/problem/site.h"

/* Of how candidates are fed and checked at a site. */
uint64_t identity_of_checks(const Site *site);
/* Of that, and of which candidates there are. */
uint64_t identity_of_search(const Site *site);
/* Of which calls the op accepts, and so of where a winner must be right. Never 0. */
uint64_t identity_of_domain(const Op *op);
/* Of all that a worker reads from the op's files for itself. */
uint64_t identity_of_op(const Op *op);

#endif
