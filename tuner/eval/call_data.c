#include "tuner/eval/call_data.h"

#include "base/hash.h"
#include "base/types.h"
#include "runtime/cuda/driver.h"
#include "runtime/plan/assumptions.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static int fill_file(const PlannedArg *arg, const void *from, size_t bytes, int file) {
    void *contents = file < 0 || ftruncate(file, (off_t)bytes)
                         ? MAP_FAILED
                         : mmap(NULL, bytes + 1, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (contents == MAP_FAILED)
        return FAIL(SEGOPS_ERR_MEMORY, "no host memory for a copy of %zu bytes: %s", bytes,
                    strerror(errno));
    int error = SEGOPS_OK;
    if (arg->role == ARG_SCALAR)
        memcpy(contents, from, bytes);
    else if (bytes)
        error = CU(MemcpyDtoHAsync, contents, (uintptr_t)from, bytes, NULL);
    if (!error)
        error = CU(StreamSynchronize, NULL);
    munmap(contents, bytes + 1);
    return error;
}

/* A file's time is part of what makes trials comparable, so it gets the same one in every run. */
static int make_file(const PlannedArg *arg, const void *from, time_t stamp, int *number) {
    int file = memfd_create("segtune", MFD_CLOEXEC);
    *number = file + 1;
    TRY(fill_file(arg, from, (size_t)(arg->count * type_info[arg->type].bytes), file));
    futimens(file, (const struct timespec[]){{.tv_sec = stamp}, {.tv_sec = stamp}});
    return SEGOPS_OK;
}

static int copy_argument(const segtune_call *call, const Plan *plan, int index, CallData *data) {
    const Arg *declared = &plan->op->args[index];
    const PlannedArg *arg = &plan->args[index];
    const void *given = call->args[index];
    if (!given && arg->count && !declared->optional)
        return FAIL(SEGOPS_ERR_ARGUMENT, "%s is a null pointer", declared->name);
    if (given && arg->role != ARG_OUT)
        TRY(make_file(arg, given, 1, &data->inputs[index]));
    if (!call->expected || !role_is_output(arg->role))
        return SEGOPS_OK;
    if (!call->expected[index] && arg->count)
        return FAIL(SEGOPS_ERR_ARGUMENT, "the reference gives no values for %s", declared->name);
    uint64_t name = hash_string(0, call->reference_name ? call->reference_name : "");
    return make_file(arg, call->expected[index], (time_t)(name >> 33), &data->expected[index]);
}

int call_data_copy(const segtune_call *call, const Plan *plan, CallData *data) {
    const Op *op = plan->op;
    bool is_usable = call->args;
    for (int i = 0; i < op->call_arg_count; i++)
        is_usable &= op->args[i].role != ARG_LIST;
    if (!is_usable)
        return call->expected
                   ? FAIL(SEGOPS_ERR_ARGUMENT,
                          "%s is tuned on its own data sets, as it has a list or no "
                          "arguments are given, so only its space can have the reference",
                          op->name)
                   : SEGOPS_OK;
    if (call->arg_count != (size_t)op->call_arg_count)
        return FAIL(SEGOPS_ERR_ARGUMENT, "%s takes %d arguments, not %zu", op->name,
                    op->call_arg_count, call->arg_count);
    if (call->expected && op->reference.compare.step_count)
        return FAIL(SEGOPS_ERR_ARGUMENT,
                    "%s has `compare`, so only its space can have the reference", op->name);
    data->process = getpid();
    data->has_expected = call->expected;
    for (int i = 0; i < op->call_arg_count; i++)
        if (plan->args[i].present)
            TRY(copy_argument(call, plan, i, data));
    return SEGOPS_OK;
}

static Fill fill_from(const CallData *data, int number, char path[CALL_PATH_BYTES]) {
    snprintf(path, CALL_PATH_BYTES, "/proc/%d/fd/%d", data->process, number - 1);
    return number ? (Fill){.kind = FILL_RAW, .path = path} : (Fill){.kind = FILL_DEFAULT};
}

void call_data_apply(const CallData *data, const SpaceList *spaces, CallOp *storage) {
    if (!data->process)
        return;
    Op *op = (Op *)&spaces->all[0].space->ops[data->op];
    for (int i = 0; i < op->call_arg_count; i++) {
        storage->fills[i] = fill_from(data, data->inputs[i], storage->paths[0][i]);
        storage->expected[i] = fill_from(data, data->expected[i], storage->paths[1][i]);
    }
    storage->data =
        (DataSet){.name = "call", .timed = true, .expect_nan = true, .fills = storage->fills};
    if (data->has_expected)
        op->reference = (Reference){.kind = REFERENCE_FILES,
                                    .expected = storage->expected,
                                    .tolerance = op->reference.tolerance,
                                    .own_tolerances = op->reference.own_tolerances,
                                    .id = op_reference_id(op)};
    op->data = &storage->data;
    op->data_count = 1;
}

void call_data_free(CallData *data) {
    for (int i = 0; i < MAX_ARGS; i++) {
        if (data->inputs[i])
            close(data->inputs[i] - 1);
        if (data->expected[i])
            close(data->expected[i] - 1);
    }
}
