/* A file that names calls of shipped ops. A line has an op, and then perhaps a condition on its
 * shape; `#` starts a comment. */
#ifndef TUNER_BAKE_CALL_LIST_H
#define TUNER_BAKE_CALL_LIST_H

#include "tuner/store/origins.h"

typedef struct {
    const Op *op;
    const Expr *condition; /* NULL for all calls */
} ListedOp;

/* Start from {0}, and free `all`. It points into the spaces that it was read with. */
typedef struct {
    ListedOp *all;
    size_t count;
} CallList;

int call_list_read(const char *path, const SpaceList *spaces, CallList *list);
/* NULL if the list lacks the op. */
const ListedOp *call_list_find(const CallList *list, const Op *op);

#endif
