#include "tuner/problem/recorded_op.h"

#include "runtime/serve/recording.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

/* An optional array that the call left out keeps the fill that it has. */
static int fill_from_file(const Plan *plan, const char *folder, int arg, Arena *memory,
                          Fill *fill) {
    char path[PATH_MAX];
    struct stat status;
    recording_file(folder, plan, arg, path);
    if (stat(path, &status) != 0)
        return errno == ENOENT && plan->op->args[arg].optional
                   ? SEGOPS_OK
                   : FAIL(SEGOPS_ERR_ARGUMENT, "cannot read %s: %s", path, strerror(errno));
    if (status.st_size != plan->args[arg].bytes)
        return FAIL(SEGOPS_ERR_ARGUMENT, "%s has %" PRId64 " bytes, but the argument has %" PRId64,
                    path, (int64_t)status.st_size, plan->args[arg].bytes);
    *fill = (Fill){.kind = FILL_RAW, .path = arena_string(memory, path)};
    return fill->path ? SEGOPS_OK : FAIL_MEMORY();
}

int recorded_op_make(const Plan *plan, const char *folder, Arena *memory, const Op **op) {
    const Op *own = plan->op;
    if (plan->list.arg >= 0 || op_is_function(own))
        return FAIL(SEGOPS_ERR_ARGUMENT, "%s has a list or `code`, and takes no recorded data",
                    own->name);
    Op *copy = arena_alloc(memory, 1, sizeof *copy);
    DataSet *sets = arena_alloc(memory, (size_t)own->data_count + 1, sizeof *sets);
    Fill *fills = arena_alloc(memory, (size_t)own->arg_count + 1, sizeof *fills);
    if (!copy || !sets || !fills)
        return FAIL_MEMORY();
    for (int i = 0; i < own->call_arg_count; i++) {
        fills[i] = own->data[0].fills[i];
        if (recording_holds(&plan->args[i]))
            TRY(fill_from_file(plan, folder, i, memory, &fills[i]));
    }
    sets[0] = (DataSet){.name = "recorded", .timed = true, .expect_nan = true, .fills = fills};
    for (int i = 0; i < own->data_count; i++) {
        sets[i + 1] = own->data[i];
        sets[i + 1].timed = false;
    }
    *copy = *own;
    copy->data = sets;
    copy->data_count++;
    *op = copy;
    return SEGOPS_OK;
}
