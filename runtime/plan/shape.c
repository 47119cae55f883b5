#include "runtime/plan/shape.h"

#include "base/text.h"
#include "base/types.h"

#include <inttypes.h>
#include <string.h>

int axis_position(const Axis *axis, Value value) {
    for (int i = 0; i < axis->value_count; i++)
        if (value_equal(axis->values[i], value))
            return i;
    return -1;
}

int axis_position_of_text(const Axis *axis, const char *text) {
    Value value = {.kind = axis->values[0].kind};
    switch (value.kind) {
    case VALUE_TYPE:
        value.integer = type_by_name(text);
        return axis_position(axis, value);
    case VALUE_INT:
        return text_to_int(text, &value.integer) ? axis_position(axis, value) : -1;
    case VALUE_FLOAT:
        return text_to_real(text, &value.real) ? axis_position(axis, value) : -1;
    case VALUE_SYMBOL:
        for (int i = 0; i < axis->value_count; i++)
            if (strcmp(axis->values[i].symbol, text) == 0)
                return i;
    }
    return -1;
}

static int fail_choice(const Op *op, const Axis *axis, const char *given) {
    Buffer values = {0};
    for (int i = 0; i < axis->value_count; i++) {
        buffer_printf(&values, "%s", i ? ", " : "");
        value_print(axis->values[i], &values);
    }
    error_set("%s: %s is %s, but must be one of %s", op->name, axis->name, given,
              buffer_text(&values));
    buffer_free(&values);
    return SEGOPS_ERR_ARGUMENT;
}

static int fail_choice_value(const Op *op, const Axis *axis, Value value) {
    Buffer given = {0};
    value_print(value, &given);
    int error = fail_choice(op, axis, buffer_text(&given));
    buffer_free(&given);
    return error;
}

static int check_axis(const Op *op, const Axis *axis, Value value) {
    if (axis->values)
        return axis_position(axis, value) < 0 ? fail_choice_value(op, axis, value) : SEGOPS_OK;
    const char *rule = value.integer < axis->min           ? "at least"
                       : value.integer > axis->max         ? "at most"
                       : value.integer % axis->multiple_of ? "a multiple of"
                                                           : NULL;
    if (!rule)
        return SEGOPS_OK;
    int64_t bound = value.integer < axis->min   ? axis->min
                    : value.integer > axis->max ? axis->max
                                                : axis->multiple_of;
    return FAIL(SEGOPS_ERR_ARGUMENT, "%s: %s is %" PRId64 ", but must be %s %" PRId64, op->name,
                axis->name, value.integer, rule, bound);
}

static int derive_axis(const Op *op, int index, Env *env) {
    const Axis *axis = &op->axes[index];
    Value value = value_int(0);
    if (axis->values)
        TRY(expr_eval(axis->from, env, &value));
    else
        TRY(expr_int(axis->from, env, &value.integer));
    env->axes[index] = value;
    return check_axis(op, axis, value);
}

/* Checks the preconditions that need no axis beyond `known`, and that needed one before. */
static int check_requirements(const Op *op, uint32_t known, uint32_t newly_known, Env *env) {
    for (int i = 0; i < op->requirement_count; i++) {
        const Requirement *requirement = &op->requirements[i];
        uint32_t needs = requirement->that->uses.axes;
        bool holds = true;
        if (!(needs & ~known) && (needs & newly_known || newly_known == known))
            TRY(expr_holds(requirement->that, env, &holds));
        if (!holds)
            return FAIL(SEGOPS_ERR_ARGUMENT, "%s: %s", op->name, requirement->message);
    }
    return SEGOPS_OK;
}

int shape_complete(const Op *op, Env *env) {
    env_changed(env);
    uint32_t known = 0;
    for (int i = 0; i < op->axis_count; i++)
        if (!op->axes[i].from) {
            TRY(check_axis(op, &op->axes[i], env->axes[i]));
            known |= 1U << i;
        }
    /* Each precondition runs as early as it can, so that it may guard a derived axis. */
    TRY(check_requirements(op, known, known, env));
    for (int i = 0; i < op->axis_count; i++)
        if (op->axes[i].from) {
            TRY(derive_axis(op, i, env));
            known |= 1U << i;
            TRY(check_requirements(op, known, 1U << i, env));
        }
    return SEGOPS_OK;
}

static bool is_coded_by_position(const Axis *axis) {
    return axis->values &&
           (axis->values[0].kind == VALUE_SYMBOL || axis->values[0].kind == VALUE_FLOAT);
}

static int decode_axis(const Op *op, const Axis *axis, int64_t code, Value *value) {
    *value = value_int(code);
    if (is_coded_by_position(axis)) {
        if (code < 0 || code >= axis->value_count)
            return FAIL(SEGOPS_ERR_ARGUMENT, "%s: %s is %" PRId64 ", but its positions are 0 to %d",
                        op->name, axis->name, code, axis->value_count - 1);
        *value = axis->values[code];
    } else if (axis->values && axis->values[0].kind == VALUE_TYPE) {
        if (code < 0 || code >= TYPE_COUNT)
            return fail_choice_value(op, axis, *value);
        value->kind = VALUE_TYPE;
    }
    return SEGOPS_OK;
}

int shape_bind(const Op *op, const int64_t *shape, size_t axes, Env *env) {
    if (axes != (size_t)op->call_axis_count)
        return FAIL(SEGOPS_ERR_ARGUMENT, "%s: the shape has %zu values, but the op has %d axes",
                    op->name, axes, op->call_axis_count);
    if (axes && !shape)
        return FAIL(SEGOPS_ERR_ARGUMENT, "%s: the shape is a null pointer", op->name);
    for (size_t i = 0, given = 0; given < axes; i++)
        if (!op->axes[i].from)
            TRY(decode_axis(op, &op->axes[i], shape[given++], &env->axes[i]));
    return shape_complete(op, env);
}

int64_t axis_code(const Axis *axis, Value value) {
    return is_coded_by_position(axis) ? axis_position(axis, value) : value.integer;
}

Shape shape_of(const Op *op, const Env *env) {
    Shape shape = {0};
    for (int i = 0, given = 0; i < op->axis_count; i++) {
        const Axis *axis = &op->axes[i];
        if (!axis->from)
            shape.at[given++] = axis_code(axis, env->axes[i]);
    }
    return shape;
}

void shape_print(const Op *op, const Env *env, Buffer *text) {
    buffer_extend(text, 0);
    for (int i = 0, given = 0; i < op->axis_count; i++)
        if (!op->axes[i].from) {
            buffer_printf(text, "%s%s=", given++ ? "," : "", op->axes[i].name);
            value_print(env->axes[i], text);
        }
}

static bool copy_trimmed(const char *start, const char *end, char *copy) {
    while (start < end && *start == ' ')
        start++;
    while (start < end && end[-1] == ' ')
        end--;
    if (start == end || end - start >= MAX_NAME_BYTES)
        return false;
    memcpy(copy, start, (size_t)(end - start));
    copy[end - start] = '\0';
    return true;
}

bool pair_take(const char **text, Pair *pair) {
    const char *start = *text, *end = strchrnul(start, ',');
    const char *equals = memchr(start, '=', (size_t)(end - start));
    *text = *end ? end + 1 : end;
    return equals && copy_trimmed(start, equals, pair->name) &&
           copy_trimmed(equals + 1, end, pair->value);
}

int op_find_axis(const Op *op, const char *name) {
    for (int i = 0; i < op->axis_count; i++)
        if (strcmp(op->axes[i].name, name) == 0)
            return i;
    return -1;
}

static int fail_unknown_axis(const Op *op, const char *name) {
    Buffer names = {0};
    for (int i = 0; i < op->axis_count; i++)
        if (!op->axes[i].from)
            buffer_printf(&names, "%s%s", names.length ? ", " : "", op->axes[i].name);
    error_set("%s: a call brings no axis '%s'; it brings %s", op->name, name,
              names.length ? buffer_text(&names) : "none");
    buffer_free(&names);
    return SEGOPS_ERR_ARGUMENT;
}

/* A whole number, or a power such as 2**20. */
static bool parse_size(char *text, int64_t *size) {
    char *stars = strstr(text, "**");
    if (!stars)
        return text_to_int(text, size);
    int64_t base, exponent;
    *stars = '\0';
    bool valid = text_to_int(text, &base) && text_to_int(stars + 2, &exponent) && exponent >= 0 &&
                 exponent < 64;
    *stars = '*';
    for (*size = 1; valid && exponent > 0; exponent--)
        valid = !__builtin_mul_overflow(*size, base, size);
    return valid;
}

static int parse_axis(const Op *op, const Axis *axis, char *text, Value *value) {
    if (axis->values) {
        int position = axis_position_of_text(axis, text);
        if (position < 0)
            return fail_choice(op, axis, text);
        *value = axis->values[position];
        return SEGOPS_OK;
    }
    *value = value_int(0);
    if (!parse_size(text, &value->integer))
        return FAIL(SEGOPS_ERR_ARGUMENT, "%s: %s is '%s', but must be a size such as 1000 or 2**20",
                    op->name, axis->name, text);
    return SEGOPS_OK;
}

int shape_parse(const Op *op, const char *text, Env *env) {
    uint32_t given = 0;
    for (const char *rest = text; *rest;) {
        Pair pair;
        if (!pair_take(&rest, &pair))
            return FAIL(SEGOPS_ERR_ARGUMENT, "%s: '%s' is not a list of AXIS=VALUE", op->name,
                        text);
        int index = op_find_axis(op, pair.name);
        if (index < 0 || op->axes[index].from)
            return fail_unknown_axis(op, pair.name);
        if (given >> index & 1)
            return FAIL(SEGOPS_ERR_ARGUMENT, "%s: %s is given twice", op->name, pair.name);
        given |= 1U << index;
        TRY(parse_axis(op, &op->axes[index], pair.value, &env->axes[index]));
    }
    for (int i = 0; i < op->axis_count; i++) {
        const Axis *axis = &op->axes[i];
        if (axis->from || given >> i & 1)
            continue;
        if (!axis->values)
            return FAIL(SEGOPS_ERR_ARGUMENT, "%s: the shape lacks %s", op->name, axis->name);
        env->axes[i] = axis->values[0];
    }
    return shape_complete(op, env);
}
