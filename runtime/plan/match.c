/* Matches a step's arguments with its kernel's parameters. Where a binary does not tell their
 * types, only the sizes are compared. */
#include "base/types.h"
#include "runtime/plan/arguments.h"
#include "runtime/plan/number.h"

#include <inttypes.h>
#include <math.h>

/* One argument of a step, and its parameter. */
typedef struct {
    const Step *step;
    const KernelInfo *kernel;
    int position;
} Slot;

static ParamType type_at(Slot slot) { return slot.kernel->param_types[slot.position]; }

/* "NAME is `what`, but the kernel's parameter 2 is float`why`". Frees `what`. */
__attribute__((cold)) static int refuse(int error, Slot slot, const char *name, Buffer *what,
                                        const char *why) {
    const Place *at = &slot.step->place;
    int bytes = slot.kernel->param_bytes[slot.position];
    Buffer type = {0};
    if (slot.kernel->param_types)
        param_type_print(type_at(slot), bytes, &type);
    else
        buffer_printf(&type, "of %d bytes", bytes);
    error_set("%s:%d:%d: %s is %s, but the kernel's parameter %d is %s%s", at->file, at->line,
              at->column, name, buffer_text(what), slot.position + 1, buffer_text(&type), why);
    buffer_free(&type);
    buffer_free(what);
    return error;
}

#define CANNOT_HOLD ", which cannot hold that exactly"

/* A value that depends on the call rules out only this call. */
__attribute__((cold)) static int refuse_value(Slot slot, const Expr *expr, Value value,
                                              ParamType type) {
    Buffer what = {0}, name = {0};
    buffer_printf(&name, "'%s'", expr->text);
    buffer_printf(&what, "the %s ", value.kind == VALUE_FLOAT ? "float" : "integer");
    value_print(value, &what);
    bool varies = uses_anything(expr->uses);
    bool could_round = value.kind == VALUE_INT && type.kind == ELEMENT_FLOAT && type.bytes >= 4;
    int error = refuse(param_is_number(type) && varies ? SEGOPS_ERR_RESOURCES : SEGOPS_ERR_COMPILE,
                       slot, buffer_text(&name), &what,
                       !param_is_number(type) ? ""
                       : could_round          ? CANNOT_HOLD "; float(...) rounds it"
                                              : CANNOT_HOLD);
    buffer_free(&name);
    return error;
}

/* Takes the parameter to be of the value's kind. One of 32 bits or more is usually signed. */
static ParamType guess_type(Value value, int bytes) {
    ElementKind kind = value.kind == VALUE_FLOAT         ? ELEMENT_FLOAT
                       : bytes >= 4 || value.integer < 0 ? ELEMENT_SIGNED
                                                         : ELEMENT_UNSIGNED;
    bool exists = bytes == 4 || bytes == 8 || (bytes <= 2 && bytes > 0 && kind != ELEMENT_FLOAT);
    return exists ? (ParamType){(uint8_t)kind, (uint8_t)bytes, 1, 0} : (ParamType){0};
}

static bool is_integer(ParamType type) {
    return type.kind == ELEMENT_SIGNED || type.kind == ELEMENT_UNSIGNED;
}

static int make_word(Slot slot, const Expr *expr, Env *env, uint64_t *word) {
    Value value;
    TRY(expr_eval(expr, env, &value));
    if (value.kind == VALUE_SYMBOL)
        return FAIL_AT(expr->place, "'%s' is a symbol, which no parameter takes", expr->text);
    ParamType type = slot.kernel->param_types
                         ? type_at(slot)
                         : guess_type(value, slot.kernel->param_bytes[slot.position]);
    bool is_real = value.kind == VALUE_FLOAT;
    *word = (uint64_t)value.integer;
    if (!is_real && is_integer(type) && type.lanes == 1 && !type.flags && type.bytes - 1U < 8 &&
        integer_fits(type, value.integer))
        return SEGOPS_OK;
    if (type.flags & PARAM_POINTER && !is_real && !*word && !expr->uses.axes && !expr->uses.params)
        return SEGOPS_OK; /* a null pointer */
    if (!param_is_number(type))
        return refuse_value(slot, expr, value, type);
    long double number = is_real ? value.real : (long double)value.integer;
    bool rounds = is_real && type.kind == ELEMENT_FLOAT && type.bytes == 4;
    if (rounds ? isinf((float)number) && !isinf(number) : !number_is_exact(type, number))
        return refuse_value(slot, expr, value, type);
    *word = number_store(type, number);
    return SEGOPS_OK;
}

int plan_words(Plan *plan, const Step *step, const KernelInfo *kernel, uint64_t *words) {
    for (int i = 0; i < step->arg_count; i++)
        if (step->args[i].arg < 0)
            TRY(make_word((Slot){step, kernel, i}, step->args[i].value, &plan->env, &words[i]));
    return SEGOPS_OK;
}

/* What a struct holds is not known. Atomics and clearing need outputs as other types than the
 * caller's: an integer of either sign, and any 8 bytes as unsigned long long. Code without
 * <cuda_fp16.h> holds 16-bit floats as unsigned short. */
static bool points_to(ParamType target, const PlannedArg *array) {
    ParamType element = param_type_of(array->type);
    bool is_bytes = is_integer(target) && target.bytes == 1 && target.lanes == 1;
    if (target.kind == ELEMENT_VOID || target.kind == ELEMENT_STRUCT || is_bytes)
        return true;
    if (array->type == SEGOPS_B128)
        return target.bytes * target.lanes == type_info[SEGOPS_B128].bytes;
    if (target.bytes != element.bytes)
        return false;
    if (target.kind == ELEMENT_BOOL || target.kind == ELEMENT_POINTER || target.flags & PARAM_ENUM)
        return is_integer(element);
    if (target.kind == ELEMENT_UNSIGNED && target.bytes == 2 && !is_integer(element))
        return true;
    bool is_output = role_is_output(array->role);
    return target.kind == element.kind ||
           (is_output && ((is_integer(target) && is_integer(element)) ||
                          (target.kind == ELEMENT_UNSIGNED && target.bytes == 8)));
}

/* An array with an `align` may be copied in unsigned words of up to that size. A larger alignment
 * than any word's, as T1 files have, says nothing about the kernel. */
static bool is_in_words(ParamType target, const Arg *arg, const PlannedArg *array) {
    int bytes = target.bytes * target.lanes;
    return arg->align && target.kind == ELEMENT_UNSIGNED && bytes <= array->align &&
           bytes >= type_info[array->type].bytes && (target.lanes > 1 || array->align <= 16);
}

/* Scratch has no contents that the caller could misread, and an absent array none at all. */
static bool takes_array(ParamType type, const Arg *arg, const PlannedArg *array) {
    if (!(type.flags & PARAM_POINTER))
        return type.kind == ELEMENT_HOLDER ||
               (type.kind == ELEMENT_STRUCT && array->role == ARG_SCRATCH);
    return !array->present || array->role == ARG_SCRATCH || points_to(type, array) ||
           is_in_words(type, arg, array);
}

static bool is_struct(ParamType type) {
    return !(type.flags & PARAM_POINTER) &&
           (type.kind == ELEMENT_STRUCT || type.kind == ELEMENT_HOLDER);
}

static int64_t passed_bytes(const PlannedArg *arg, const PlannedStep *planned) {
    return arg->role == ARG_SCALAR ? type_info[arg->type].bytes
           : arg->role == ARG_LIST ? batch_table_bytes(planned->batch)
                                   : (int64_t)sizeof(void *);
}

/* Whether the bytes can be passed as they are. A u8 stands for any byte, as CUDA's fp8 types are.
 */
static bool suits(ParamType type, const Arg *declared, const PlannedArg *arg) {
    if (arg->role == ARG_LIST)
        return is_struct(type);
    if (arg->role != ARG_SCALAR)
        return takes_array(type, declared, arg);
    bool is_vector_bits = type.lanes > 1 && (arg->type == SEGOPS_U32 || arg->type == SEGOPS_U64);
    if (arg->type == SEGOPS_B128 || is_vector_bits || (arg->type == SEGOPS_U8 && is_struct(type)))
        return !(type.flags & PARAM_POINTER);
    return param_is_number(type) && type.kind == param_type_of(arg->type).kind;
}

static int match_argument(Plan *plan, PlannedStep *planned, Slot slot) {
    int index = slot.step->args[slot.position].arg;
    const PlannedArg *arg = &plan->args[index];
    bool has_types = slot.kernel->param_types;
    if (passed_bytes(arg, planned) == slot.kernel->param_bytes[slot.position] &&
        (!has_types || suits(type_at(slot), &plan->op->args[index], arg)))
        return SEGOPS_OK;
    if (has_types && arg->role == ARG_SCALAR && arg->type != SEGOPS_B128 &&
        param_is_number(type_at(slot))) {
        planned->converted |= 1U << slot.position;
        plan->converts = true;
        return SEGOPS_OK;
    }
    Buffer what = {0};
    if (arg->role == ARG_LIST)
        buffer_printf(&what, "a list, passed as a struct of %" PRId64 " bytes",
                      passed_bytes(arg, planned));
    else if (arg->present)
        buffer_printf(&what, "%s of %s", arg->role == ARG_SCALAR ? "a scalar" : "an array",
                      type_info[arg->type].name);
    else
        buffer_printf(&what, "an array");
    return refuse(SEGOPS_ERR_COMPILE, slot, plan->op->args[index].name, &what, "");
}

int plan_check_kernel(Plan *plan, PlannedStep *planned, const KernelInfo *kernel) {
    const Step *step = planned->step;
    const Place *at = &step->place;
    if (kernel->param_count != step->arg_count)
        return FAIL(SEGOPS_ERR_COMPILE,
                    "%s:%d:%d: the step passes %d arguments, but its kernel takes %d", at->file,
                    at->line, at->column, step->arg_count, kernel->param_count);
    planned->converted = 0;
    for (int i = 0; i < step->arg_count; i++)
        if (step->args[i].arg >= 0)
            TRY(match_argument(plan, planned, (Slot){step, kernel, i}));
    TRY(kernel_check_fit(kernel, plan->env.gpu, geometry_threads(&planned->geometry),
                         (int)planned->geometry.shared_bytes));
    plan->env.batch = plan_average_batch(plan, planned->batch);
    return plan_words(plan, step, kernel, planned->words);
}

static int convert_scalar(const Plan *plan, Slot slot, long double number, int error,
                          uint64_t *word) {
    if (number_is_exact(type_at(slot), number)) {
        *word = number_store(type_at(slot), number);
        return SEGOPS_OK;
    }
    int index = slot.step->args[slot.position].arg;
    Buffer what = {0};
    buffer_printf(&what, "the %s ", type_info[plan->args[index].type].name);
    if (!type_info[plan->args[index].type].is_float || !isfinite(number))
        buffer_printf(&what, "%.0Lf", number);
    else
        value_print((Value){.kind = VALUE_FLOAT, .real = (double)number}, &what);
    return refuse(error, slot, plan->op->args[index].name, &what, CANNOT_HOLD);
}

int plan_convert_scalars(const Plan *plan, PlannedStep *planned, const KernelInfo *kernel) {
    for (uint32_t left = planned->converted; left; left &= left - 1) {
        int i = __builtin_ctz(left);
        const PlannedArg *arg = &plan->args[planned->step->args[i].arg];
        TRY(convert_scalar(plan, (Slot){planned->step, kernel, i},
                           number_load(param_type_of(arg->type), arg->passed[0]),
                           SEGOPS_ERR_ARGUMENT, &planned->words[i]));
    }
    return SEGOPS_OK;
}

int plan_check_tuning_values(Plan *plan, const PlannedStep *planned, const KernelInfo *kernel) {
    for (uint32_t left = planned->converted; left; left &= left - 1) {
        int i = __builtin_ctz(left), index = planned->step->args[i].arg;
        ParamType own = param_type_of(plan->args[index].type);
        Value value;
        uint64_t word;
        TRY(expr_eval(plan->op->args[index].value, &plan->env, &value));
        long double number = value.kind == VALUE_FLOAT ? value.real : (long double)value.integer;
        if (!is_integer(own) || number_is_exact(own, number))
            TRY(convert_scalar(plan, (Slot){planned->step, kernel, i},
                               number_load(own, number_store(own, number)), SEGOPS_ERR_COMPILE,
                               &word));
    }
    return SEGOPS_OK;
}
