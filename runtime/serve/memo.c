#include "runtime/serve/memo.h"

#include <stdlib.h>

enum { MEMO_SET_BITS = 5, MEMO_WAYS = 2 };

/* Large, but only the pages of memos that are used are ever touched. */
typedef struct {
    unsigned next_way;
    Memo sets[1 << MEMO_SET_BITS][MEMO_WAYS];
} Memos;

static _Thread_local Memos *memos;
static pthread_key_t memos_key;

static void free_memos(void *own) {
    free(own);
    memos = NULL;
}

static void make_key(void) { pthread_key_create(&memos_key, free_memos); }

static Memos *make_memos(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_key);
    memos = calloc(1, sizeof *memos);
    pthread_setspecific(memos_key, memos);
    return memos;
}

static bool holds(const Memo *memo, const segops_op *op, const Context *context,
                  const int64_t *shape, size_t axes) {
    bool same = memo->serial == op->serial && memo->context_id == context->id &&
                memo->snapshot == op->handle->current;
    for (size_t i = 0; same && i < axes; i++)
        same = memo->shape.at[i] == shape[i];
    return same;
}

static int fill(Memo *memo, segops_op *op, const Context *context, bool load, const int64_t *shape,
                size_t axes) {
    memo->serial = 0;
    Chooser chooser = {.gpu = context->gpu, .context = context, .load = load};
    Snapshot *snapshot = snapshot_hold(op->handle);
    int error = choose(op, &chooser, shape, axes, &memo->choice, &memo->plan);
    snapshot_drop(snapshot);
    if (error)
        return error;
    memo->snapshot = snapshot;
    memo->serial = op->serial;
    memo->context_id = context->id;
    memo->loaded = load;
    for (size_t i = 0; i < axes; i++)
        memo->shape.at[i] = shape[i];
    memo->tally = recorder_find(op, &memo->shape, &memo->choice, &memo->plan);
    return SEGOPS_OK;
}

int memo_find(segops_op *op, const Context *context, bool load, const int64_t *shape, size_t axes,
              Memo **memo) {
    if (axes != (size_t)op->op->call_axis_count || (axes && !shape))
        return shape_bind(op->op, shape, axes, NULL); /* which names the fault */
    Memos *own = memos ? memos : make_memos();
    if (!own)
        return FAIL_MEMORY();
    uint64_t hash = op->serial + (context->id << 32);
    for (size_t i = 0; i <= axes; i++)
        hash = ((hash ^ hash >> 29) + (i < axes ? (uint64_t)shape[i] : 0)) * 0x9e3779b97f4a7c15U;
    Memo *set = own->sets[hash >> (64 - MEMO_SET_BITS)];
    for (int way = 0; way < MEMO_WAYS; way++) {
        *memo = &set[way];
        if (holds(*memo, op, context, shape, axes))
            return (*memo)->loaded || !load ? SEGOPS_OK
                                            : fill(*memo, op, context, load, shape, axes);
    }
    for (int tried = 0; tried < MEMO_WAYS; tried++) {
        *memo = &set[set[0].serial && !set[1].serial ? 1 : own->next_way++ % MEMO_WAYS];
        if (!(*memo)->in_use)
            return fill(*memo, op, context, load, shape, axes);
    }
    return FAIL(SEGOPS_ERR_ARGUMENT, "launches are nested too deeply inside scratch allocators");
}
