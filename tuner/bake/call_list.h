/* A file that names calls of shipped ops. A line has an op, and then perhaps a condition on its
 * shape; `#` starts a comment. */
#ifndef TUNER_BAKE_CALL_LIST_H
#define TUNER_BAKE_CALL_LIST_H

#include "tuner/store/origins.h"

typedef struct {
    const char *op;
    const char *condition; /* NULL for all calls */
} ListedOp;

typedef struct {
    ListedOp *all;
    size_t count;
    Buffer text;
} CallList;

/* Start from {0}. Checks each line against the spaces. Free the list even after a failure. */
int call_list_read(const char *path, const SpaceList *spaces, CallList *list);
void call_list_free(CallList *list);
/* NULL if the list lacks the op. */
const ListedOp *call_list_find(const CallList *list, const char *op);

#endif
