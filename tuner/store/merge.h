/* Which of two records with one key a merge keeps (docs/caches.md). */
#ifndef TUNER_STORE_MERGE_H
#define TUNER_STORE_MERGE_H

#include "cache/record.h"

/* A strict total order, so that neither the order nor the grouping of merges matters. That rules
 * out "the faster if comparable, else the later", which can run in a circle. */
bool record_outranks(const Record *record, const Record *rival);

#endif
