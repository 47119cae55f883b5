/* The host time that a warm segops_launch() adds to the bare driver calls for the same steps.
 * Run from the checkout's root. */
#include "runtime/launch/kernel.h"
#include "runtime/serve/memo.h"
#include "tuner/engine/ranking.h"
#include "tuner/process/system.h"

#include <stdio.h>

enum { ROUNDS = 301, LAUNCHES = 64, ARRAY_BYTES = 1 << 26 };

typedef struct {
    const char *op;
    int64_t shape[MAX_AXES];
} Call;

/* A plan's steps with all that the driver needs worked out ahead. */
typedef struct {
    Plan plan;
    CUdeviceptr arrays[MAX_ARGS];
    const void *args[MAX_ARGS];
    void *params[MAX_STEPS][MAX_KERNEL_ARGS];
    CUlaunchConfig configs[MAX_STEPS];
    CUlaunchAttribute attributes[MAX_STEPS][2];
} Bare;

static int prepare(const Plan *plan, CUstream stream, Bare *bare) {
    static const double scalar;
    bare->plan = *plan;
    for (int i = 0; i < plan->op->arg_count; i++) {
        TRY(CU(MemAlloc, &bare->arrays[i], ARRAY_BYTES));
        TRY(CU(MemsetD8Async, bare->arrays[i], 0, ARRAY_BYTES, stream));
        bare->args[i] = plan->op->args[i].role == ARG_SCALAR
                            ? &scalar
                            : (const void *)bare->arrays[i]; // NOLINT(performance-no-int-to-ptr)
    }
    for (int s = 0; s < plan->step_count; s++) {
        PlannedStep *planned = &bare->plan.steps[s];
        bare->configs[s] = kernel_launch_config(&planned->geometry, stream, bare->attributes[s]);
        for (int i = 0; planned->kernel && i < planned->step->arg_count; i++) {
            int arg = planned->step->args[i].arg;
            bare->params[s][i] = arg < 0 ? (void *)&planned->words[i]
                                 : plan->op->args[arg].role == ARG_SCALAR
                                     ? (void *)&scalar
                                     : (void *)&bare->arrays[arg];
        }
    }
    return SEGOPS_OK;
}

static int launch_bare(Bare *bare, CUstream stream) {
    for (int s = 0; s < bare->plan.step_count; s++) {
        const PlannedStep *planned = &bare->plan.steps[s];
        const CUlaunchConfig *c = &bare->configs[s];
        int target = planned->step->target;
        if (planned->step->kind == STEP_ZERO)
            TRY(CU(MemsetD8Async, bare->arrays[target], 0, (size_t)bare->plan.args[target].bytes,
                   stream));
        else if (c->numAttrs)
            TRY(CU(LaunchKernelEx, c, planned->kernel->function, bare->params[s], NULL));
        else
            TRY(CU(LaunchKernel, planned->kernel->function, c->gridDimX, c->gridDimY, c->gridDimZ,
                   c->blockDimX, c->blockDimY, c->blockDimZ, c->sharedMemBytes, stream,
                   bare->params[s], NULL));
    }
    return SEGOPS_OK;
}

/* The two take turns in short bursts, which never fill the driver's queue. */
static int race(segops_op *op, const Call *call, Bare *bare, CUstream stream) {
    double us[2][ROUNDS], added[ROUNDS], noise;
    size_t axes = (size_t)op->op->call_axis_count, args = (size_t)op->op->call_arg_count;
    for (int turn = 0; turn < 2 * ROUNDS; turn++) {
        int round = turn / 2, ours = (turn + round) % 2;
        TRY(CU(StreamSynchronize, stream));
        double start = now_seconds();
        for (int i = 0; i < LAUNCHES; i++)
            TRY(ours ? segops_launch(op, call->shape, axes, bare->args, args, NULL, stream)
                     : launch_bare(bare, stream));
        us[ours][round] = (now_seconds() - start) * 1e6 / LAUNCHES;
    }
    for (int round = 0; round < ROUNDS; round++)
        added[round] = us[1][round] - us[0][round];
    printf("%-10s %5d %9.3f %15.3f %9.3f\n", call->op, bare->plan.step_count,
           median_of(us[0], ROUNDS, &noise), median_of(us[1], ROUNDS, &noise),
           median_of(added, ROUNDS, &noise));
    return SEGOPS_OK;
}

static int run(segops **handle) {
    static const Call calls[] = {{"saxpy", {4096}},
                                 {"bincount", {SEGOPS_I32, 4096, 64}},
                                 {"bincount", {SEGOPS_I32, 1 << 20, 2048}}};
    static Bare bare;
    segops_options options = SEGOPS_INIT(segops_options);
    options.spaces = (const char *[]){"examples/saxpy.yaml", NULL};
    Entered entered;
    CUstream stream;
    TRY(segops_open(&options, handle));
    TRY(context_enter(&entered));
    TRY(CU(StreamCreate, &stream, CU_STREAM_NON_BLOCKING));
    printf("%s, microseconds of host time\n%-10s %5s %9s %15s %9s\n", entered.context->gpu->name,
           "op", "steps", "bare", "segops_launch", "added");
    for (const Call *call = calls; call < calls + COUNT_OF(calls); call++) {
        segops_op *op;
        Memo *memo;
        TRY(segops_find(*handle, call->op, &op));
        TRY(memo_find(op, entered.context, true, call->shape, (size_t)op->op->call_axis_count,
                      &memo));
        TRY(prepare(&memo->plan, stream, &bare));
        TRY(race(op, call, &bare, stream));
    }
    return SEGOPS_OK;
}

int main(void) {
    segops *handle = NULL;
    int error = run(&handle);
    if (error)
        fprintf(stderr, "launch_cost: %s\n", segops_last_error());
    segops_close(handle);
    return error != 0;
}
