#include "tuner/measure/host_fill.h"

#include "base/file.h"
#include "base/types.h"
#include "runtime/plan/number.h"
#include "tuner/measure/npy.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static int read_raw(const char *path, const PlannedArg *arg, Buffer *contents) {
    TRY(file_read(path, SIZE_MAX, contents));
    if ((int64_t)contents->length != arg->bytes)
        return FAIL(SEGOPS_ERR_SPACE, "%s has %zu bytes, but the argument has %" PRId64, path,
                    contents->length, arg->bytes);
    return SEGOPS_OK;
}

/* A fraction is cut off for an integer type, as a cast does. */
static int compute(const Expr *formula, const PlannedArg *arg, Env env, Buffer *contents) {
    ParamType type = param_type_of(arg->type);
    if (!param_is_number(type))
        return FAIL_AT(formula->place, "a formula cannot fill %s", type_info[arg->type].name);
    char *bytes = buffer_extend(contents, (size_t)arg->bytes);
    TRY(buffer_check(contents));
    for (int64_t i = 0; i < arg->count; i++) {
        Value value;
        env.batch.FORMULA_INDEX = i;
        TRY(expr_eval(formula, &env, &value));
        long double number = value.kind == VALUE_FLOAT ? value.real : (long double)value.integer;
        if (!type_info[arg->type].is_float && !number_is_exact(type, number = truncl(number)))
            return FAIL_AT(formula->place, "at i = %" PRId64 " this is %Lg, which is no %s", i,
                           number, type_info[arg->type].name);
        uint64_t word = number_store(type, number);
        memcpy(bytes + i * type.bytes, &word, type.bytes);
    }
    return SEGOPS_OK;
}

int host_fill(const Fill *fill, const PlannedArg *arg, const Env *env, Buffer *contents,
              const char **elements) {
    if (fill->kind == FILL_FILE)
        return npy_read(fill->path, arg->type, arg->count, contents, elements);
    TRY(fill->kind == FILL_RAW ? read_raw(fill->path, arg, contents)
                               : compute(fill->first, arg, *env, contents));
    *elements = contents->data;
    return SEGOPS_OK;
}
