/* Whether shipped caches are fit for a release. */
#ifndef TESTS_SUPPORT_RELEASE_H
#define TESTS_SUPPORT_RELEASE_H

#include "tuner/store/freshness.h"

/* Appends a line for each op that has no record for the GPU, or any that is stale, retired or
 * illegal, or does not say when and with what it was measured. */
int release_find_faults(const SpaceList *spaces, const Gpu *gpu, const Record *records,
                        size_t count, Buffer *faults);

#endif
