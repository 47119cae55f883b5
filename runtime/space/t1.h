/* T1, the JSON format that autotuners exchange problems in. */
#ifndef RUNTIME_SPACE_T1_H
#define RUNTIME_SPACE_T1_H

#include "runtime/space/document.h"
#include "runtime/space/files.h"

bool is_t1(const Item *root);
/* The same problem as a space's keys. Their places are still those in the T1 file. Sets
 * `seconds` where its budget is a time. */
const Item *t1_translate(Files *files, const Item *root, double *seconds);

#endif
