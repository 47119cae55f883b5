/* The input is a space in YAML or T1, then perhaps "@@" and k.cu, then "@@" and h.cuh. */
#include "runtime/space/space.h"

#include <stdlib.h>
#include <string.h>

static void evaluate(const Op *op) {
    static const Gpu gpu = {.cc = 90, .sms = 132, .shared_per_block = 232448};
    Env env = {.gpu = &gpu};
    for (int i = 0; i < op->axis_count; i++)
        env.axes[i] = op->axes[i].values ? op->axes[i].values[0] : value_int(1000);
    for (int i = 0; i < op->param_count; i++)
        env.params[i] = op->params[i].values[op->defaults[0].config.at[i]];
    Value value;
    for (int i = 0; i < op->constraint_count; i++)
        expr_eval(op->constraints[i], &env, &value);
    for (int i = 0; i < op->launch.macro_count; i++)
        expr_eval(op->launch.macros[i].value, &env, &value);
    for (int i = 0; i < op->reference.program.macro_count; i++)
        expr_eval(op->reference.program.macros[i].value, &env, &value);
}

static void check_reads_back(const Space *space) {
    Space *again;
    SpaceOptions options = {.bundle = &space->files, .missing_source_ok = true};
    if (space_read(space->files.files[0].path, &options, &again))
        abort();
    for (int i = 0; i < space->op_count; i++)
        if (again->ops[i].fingerprint != space->ops[i].fingerprint)
            abort();
    space_free(again);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    MemoryFile files[] = {{.path = "s.yaml"}, {.path = "k.cu"}, {.path = "h.cuh"}};
    const char *at = (const char *)bytes, *end = at + length;
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        const char *divider = memmem(at, (size_t)(end - at), "@@", 2);
        files[i].text = at;
        files[i].length = (size_t)((divider ? divider : end) - at);
        at = divider ? divider + 2 : end;
    }
    Space *space;
    SpaceOptions options = {.bundle = &(Bundle){files, COUNT_OF(files)}, .missing_source_ok = true};
    if (space_read("s.yaml", &options, &space)) {
        if (strncmp(segops_last_error(), "s.yaml", strlen("s.yaml")) != 0)
            abort(); /* every refusal has a place */
        return 0;
    }
    for (int i = 0; i < space->op_count; i++)
        evaluate(&space->ops[i]);
    check_reads_back(space);
    space_free(space);
    return 0;
}
