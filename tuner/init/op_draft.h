/* The keys of one kernel's op. */
#ifndef TUNER_INIT_OP_DRAFT_H
#define TUNER_INIT_OP_DRAFT_H

#include "tuner/init/kernels.h"

/* Lines of YAML. A comment that is the same for every op starts in the first column. */
const char *op_draft(Reading *reading, const Survey *survey, const Compiled *compiled,
                     const Kernel *kernel);

#endif
