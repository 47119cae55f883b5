/* A commented starting space for a CUDA file. */
#ifndef TUNER_INIT_DRAFT_H
#define TUNER_INIT_DRAFT_H

#include "tuner/init/survey.h"

/* `source` is the file's path as the space will name it. Fails if no kernel can be described. */
const char *draft_space(Reading *reading, const Survey *survey, const char *source);

#endif
