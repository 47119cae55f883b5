/* Each thread's recent plans, so that a repeated shape costs one comparison. */
#ifndef RUNTIME_SERVE_MEMO_H
#define RUNTIME_SERVE_MEMO_H

#include "runtime/serve/choose.h"
#include "runtime/serve/recorder.h"

typedef struct {
    uint64_t serial;          /* of the op; 0 in an empty memo */
    const Snapshot *snapshot; /* that it was chosen from, whose entry may be freed by now */
    unsigned long long context_id;
    bool loaded;
    bool in_use; /* by a call further up the stack, whose allocator called us */
    Tally *tally;
    Shape shape;
    Choice choice;
    Plan plan;
} Memo;

/* Finds or makes the plan for a call. It stays valid until the thread's next memo_find(), and
 * beyond that while `in_use` is set. */
int memo_find(segops_op *op, const Context *context, bool load, const int64_t *shape, size_t axes,
              Memo **memo);

#endif
