/* The time from segops_open() until an op's first launch is queued, with CUDA already up:
 *   first_launch BAKED_CACHE OP SHAPE        as in: first_launch saxpy.lmdb saxpy n=65536
 * For a shipped op, `-` in place of the cache stands for the usual layers.
 * Each round is a new process, since loaded code stays. */
#include "runtime/launch/context.h"
#include "runtime/plan/plan.h"
#include "runtime/plan/shape.h"
#include "runtime/serve/handle.h"
#include "tuner/process/system.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ROUNDS = 5, ARRAY_BYTES = 1 << 24 };

typedef struct {
    Shape shape;
    size_t axes, arg_count;
    bool is_scalar[MAX_ARGS];
} Call;

static int open_handle(const char *path, segops **handle) {
    segops_options options = SEGOPS_INIT(segops_options);
    options.caches = strcmp(path, "-") == 0 ? NULL : (const char *[]){path, NULL};
    return segops_open(&options, handle);
}

static int read_call(const Op *op, const char *shape, Call *call) {
    static Plan plan;
    static Gpu gpu;
    TRY(gpu_by_name("h100", &gpu));
    plan.env.gpu = &gpu;
    TRY(shape_parse(op, shape, &plan.env));
    TRY(plan_arguments(op, &plan));
    *call = (Call){.shape = shape_of(op, &plan.env),
                   .axes = (size_t)op->call_axis_count,
                   .arg_count = (size_t)op->call_arg_count};
    for (int i = 0; i < op->call_arg_count; i++) {
        call->is_scalar[i] = op->args[i].role == ARG_SCALAR;
        if (op->args[i].role == ARG_LIST || plan.args[i].bytes > ARRAY_BYTES)
            return FAIL(SEGOPS_ERR_ARGUMENT, "%s is a list, or has over %d bytes", op->args[i].name,
                        ARRAY_BYTES);
    }
    return SEGOPS_OK;
}

static int time_first_launch(const char *path, const char *name, const Call *call) {
    static const double zero;
    const void *args[MAX_ARGS];
    Entered entered;
    TRY(context_enter(&entered));
    for (size_t i = 0; i < call->arg_count; i++) {
        CUdeviceptr array;
        TRY(CU(MemAlloc, &array, ARRAY_BYTES));
        TRY(CU(MemsetD8Async, array, 0, ARRAY_BYTES, NULL));
        args[i] =
            call->is_scalar[i] ? &zero : (const void *)array; // NOLINT(performance-no-int-to-ptr)
    }
    TRY(CU(StreamSynchronize, NULL));
    segops *handle;
    segops_op *op;
    double start = now_seconds();
    TRY(open_handle(path, &handle));
    double opened = now_seconds();
    TRY(segops_find(handle, name, &op));
    double found = now_seconds();
    TRY(segops_warm(op, call->shape.at, call->axes));
    double loaded = now_seconds();
    TRY(segops_launch(op, call->shape.at, call->axes, args, call->arg_count, NULL, NULL));
    double queued = now_seconds();
    printf("%7.2f %7.2f %7.2f %7.2f %7.2f\n", 1e3 * (opened - start), 1e3 * (found - opened),
           1e3 * (loaded - found), 1e3 * (queued - loaded), 1e3 * (queued - start));
    return CU(StreamSynchronize, NULL);
}

static int prepare(char **argv, Call *call) {
    segops *handle;
    segops_op *op;
    TRY(open_handle(argv[1], &handle));
    int error = segops_find(handle, argv[2], &op);
    if (!error)
        error = read_call(op->op, argv[3], call);
    segops_close(handle);
    return error;
}

static bool succeeds(int error) {
    if (error)
        fprintf(stderr, "first_launch: %s\n", segops_last_error());
    fflush(stdout);
    return !error;
}

static bool child_succeeds(pid_t child) {
    int status;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

int main(int argc, char **argv) {
    if (argc != 4) {
        fputs("usage: first_launch BAKED_CACHE|- OP SHAPE\n", stderr);
        return 2;
    }
    /* A child reads the call too, so that no round inherits a warm heap. */
    Call *call =
        mmap(NULL, sizeof *call, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (call == MAP_FAILED)
        return 1;
    printf("%s %s, milliseconds\n%7s %7s %7s %7s %7s\n", argv[2], argv[3], "open", "find", "load",
           "launch", "all");
    fflush(stdout);
    for (int round = 0; round <= ROUNDS; round++) {
        pid_t child = fork();
        if (child == 0)
            _exit(
                !succeeds(round ? time_first_launch(argv[1], argv[2], call) : prepare(argv, call)));
        if (!child_succeeds(child))
            return 1;
    }
    return 0;
}
