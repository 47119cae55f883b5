/* A caller's arguments as an op's only data set. They are copied to files in memory, which workers
 * open through /proc. */
#ifndef TUNER_EVAL_CALL_DATA_H
#define TUNER_EVAL_CALL_DATA_H

#include "runtime/plan/plan.h"
#include "tuner/segtune.h"
#include "tuner/store/origins.h"

typedef struct {
    int process; /* that holds the files; 0 where there are none */
    int op;
    bool has_expected;
    int inputs[MAX_ARGS], expected[MAX_ARGS]; /* each is a descriptor plus one, or 0 */
    unsigned waiting;                         /* the idle processes on its GPU */
} CallData;

enum { CALL_PATH_BYTES = 40 };

/* What the changed op points to. Starts zeroed. */
typedef struct {
    DataSet data;
    Fill fills[MAX_ARGS], expected[MAX_ARGS];
    char paths[2][MAX_ARGS][CALL_PATH_BYTES];
} CallOp;

/* `plan` has the call's arguments. Call call_data_free() even after a failure. */
int call_data_copy(const segtune_call *call, const Plan *plan, CallData *data);
/* Changes the op of the first space, which no other thread may be using. */
void call_data_apply(const CallData *data, const SpaceList *spaces, CallOp *storage);
void call_data_free(CallData *data);

#endif
