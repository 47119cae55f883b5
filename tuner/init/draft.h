/* A commented space for a CUDA file, with a mark wherever the file does not tell a value. */
#ifndef TUNER_INIT_DRAFT_H
#define TUNER_INIT_DRAFT_H

#include "tuner/init/compiled.h"

/* The keys `source` and `options`. Paths are as the space will name them. */
const char *draft_settings(Reading *reading, const char *source, const char *const *options,
                           int option_count);
/* Fails if there is no kernel that a space can launch. */
const char *draft_space(Reading *reading, const Survey *survey, const Compiled *compiled,
                        const char *settings);

#endif
