/* Matches a step's arguments with its kernel's parameters. Where a binary does not tell their
 * types, only the sizes are compared. */
#include "base/types.h"
#include "runtime/plan/arguments.h"
#include "runtime/plan/number.h"
#include "runtime/plan/slot.h"
#include "runtime/plan/tensor_map.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* A call's own parameters come first in its layout. */
static const LayoutEntry *queried(const Step *step, const KernelInfo *kernel,
                                  const KernelArg *passed) {
    return &kernel->layout[passed->query + (kernel->is_call ? step->arg_count : 0)];
}

Slot slot_of(const Step *step, const KernelInfo *kernel, int index) {
    const KernelArg *passed = &step->args[index];
    if (index >= step->arg_count && step->args[passed->parameter].kind == PASS_BYTES)
        return (Slot){step,           passed,      true, {ELEMENT_VOID, 0, 1, PARAM_POINTER},
                      sizeof(void *), passed->lane};
    const LayoutEntry *entry = passed->path      ? queried(step, kernel, passed)
                               : kernel->is_call ? &kernel->layout[passed->parameter]
                                                 : NULL;
    Slot slot = {step, passed, .is_typed = entry || kernel->param_types};
    slot.bytes = entry ? (int)entry->bytes : kernel->param_bytes[passed->parameter];
    slot.offset = entry ? (int)entry->offset : 0;
    if (slot.is_typed)
        slot.type = entry ? entry->type : kernel->param_types[passed->parameter];
    int lane_bytes = slot.type.flags & PARAM_POINTER ? (int)sizeof(void *) : slot.type.bytes;
    int lanes = slot.type.flags & PARAM_POINTER ? 1 : slot.type.lanes;
    if (passed->lane >= 0 && lane_bytes && (passed->lane + 1) * lane_bytes <= slot.bytes) {
        slot.offset += passed->lane * lane_bytes;
        slot.bytes = lane_bytes;
        slot.type.lanes = slot.type.flags & PARAM_POINTER ? slot.type.lanes : 1;
    } else if (passed->lane >= 0 || (lane_bytes && lane_bytes * lanes != slot.bytes)) {
        slot.type = (ParamType){ELEMENT_STRUCT, 0, 0, 0}; /* no single value fits it */
    }
    return slot;
}

static void print_slot(Slot slot, Buffer *text) {
    const KernelArg *passed = slot.passed;
    if (passed->lane >= 0)
        buffer_printf(text, "element %d of ", passed->lane);
    if (passed->path)
        buffer_printf(text, "the field %s of ", passed->path);
    buffer_printf(text, "the %s's parameter %d is ",
                  slot.step->kind == STEP_CALL ? "function" : "kernel", passed->parameter + 1);
    if (slot.is_typed)
        param_type_print(slot.type, slot.bytes, text);
    else
        buffer_printf(text, "of %d bytes", slot.bytes);
}

/* "NAME is `what`, but the kernel's parameter 2 is float`why`". Frees `what`. */
__attribute__((cold)) static int refuse(int error, Slot slot, const char *name, Buffer *what,
                                        const char *why) {
    const Place *at = &slot.step->place;
    Buffer type = {0};
    print_slot(slot, &type);
    error_set("%s:%d:%d: %s is %s, but %s%s", at->file, at->line, at->column, name,
              buffer_text(what), buffer_text(&type), why);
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

int slot_value(Slot slot, Env *env, uint64_t *word) {
    const Expr *expr = slot.passed->value;
    Value value;
    TRY(expr_eval(expr, env, &value));
    if (value.kind == VALUE_SYMBOL)
        return FAIL_AT(expr->place, "'%s' is a symbol, which no parameter takes", expr->text);
    ParamType type = slot.is_typed ? slot.type : guess_type(value, slot.bytes);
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
    for (int i = 0; i < step->passed_count; i++)
        if (step->args[i].kind == PASS_VALUE)
            TRY(slot_value(slot_of(step, kernel, i), &plan->env, &words[step->is_packed ? 0 : i]));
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
        return is_integer(element) || element.kind == ELEMENT_BOOL;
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

static int64_t passed_bytes(const Arg *declared, const PlannedArg *arg,
                            const PlannedStep *planned) {
    return arg->role == ARG_SCALAR         ? type_info[arg->type].bytes
           : arg->role == ARG_LIST         ? batch_table_bytes(planned->batch)
           : is_optional_scratch(declared) ? (int64_t)sizeof arg->passed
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
    if (arg->type == SEGOPS_B128 || is_vector_bits ||
        (type_info[arg->type].bytes == 1 && arg->type != SEGOPS_I8 && is_struct(type)))
        return !(type.flags & PARAM_POINTER);
    return param_is_number(type) && type.kind == param_type_of(arg->type).kind;
}

static bool passes_as_it_is(const Plan *plan, Slot slot, int64_t bytes) {
    int index = slot.passed->arg;
    return bytes == slot.bytes &&
           (!slot.is_typed || suits(slot.type, &plan->op->args[index], &plan->args[index]));
}

static bool is_converted(const Plan *plan, Slot slot) {
    const PlannedArg *arg = &plan->args[slot.passed->arg];
    return slot.is_typed && arg->role == ARG_SCALAR && !passes_as_it_is(plan, slot, arg->bytes) &&
           param_is_number(param_type_of(arg->type)) && param_is_number(slot.type);
}

static int match_argument(Plan *plan, PlannedStep *planned, Slot slot) {
    int index = slot.passed->arg;
    const Arg *declared = &plan->op->args[index];
    const PlannedArg *arg = &plan->args[index];
    int64_t bytes = passed_bytes(declared, arg, planned);
    if (passes_as_it_is(plan, slot, bytes))
        return SEGOPS_OK;
    if (is_converted(plan, slot)) {
        planned->converted |= planned->is_packed ? 0 : 1U << slot.passed->parameter;
        plan->converts = true;
        return SEGOPS_OK;
    }
    Buffer what = {0};
    if (arg->role == ARG_LIST)
        buffer_printf(&what, "a list, passed as a struct of %" PRId64 " bytes", bytes);
    else if (is_optional_scratch(declared))
        buffer_printf(&what, "optional scratch, passed as a struct of a pointer and a count");
    else if (arg->present)
        buffer_printf(&what, "%s of %s", arg->role == ARG_SCALAR ? "a scalar" : "an array",
                      type_info[arg->type].name);
    else
        buffer_printf(&what, "an array");
    return refuse(SEGOPS_ERR_COMPILE, slot, declared->name, &what, "");
}

static int match_bytes(Slot slot) {
    if (slot.passed->byte_count == slot.bytes)
        return SEGOPS_OK;
    Buffer what = {0};
    buffer_printf(&what, "%d bytes", slot.passed->byte_count);
    return refuse(SEGOPS_ERR_COMPILE, slot, "the argument", &what, "");
}

/* For a stream, a tensor map, a struct or a vector. */
static int match_whole(const KernelInfo *kernel, Slot slot) {
    PassKind kind = slot.passed->kind;
    int bytes = kind == PASS_STRUCT       ? (int)queried(slot.step, kernel, slot.passed)->bytes
                : kind == PASS_TENSOR_MAP ? TENSOR_MAP_BYTES
                                          : slot.bytes;
    bool is_pointer = slot.type.flags & PARAM_POINTER,
         is_vector = !is_pointer && slot.type.lanes > 1;
    bool fits = kind == PASS_STREAM   ? is_pointer && slot.type.kind <= ELEMENT_VOID
                : kind == PASS_VECTOR ? is_vector
                                      : is_struct(slot.type) || is_vector;
    if (fits && bytes == slot.bytes)
        return SEGOPS_OK;
    Buffer what = {0};
    if (kind == PASS_STRUCT)
        buffer_printf(&what, "a struct of %d bytes", bytes);
    else
        buffer_printf(&what, "%s",
                      kind == PASS_STREAM   ? "a stream"
                      : kind == PASS_VECTOR ? "a vector"
                                            : "a tensor map, passed by value");
    return refuse(SEGOPS_ERR_COMPILE, slot, "the argument", &what, "");
}

/* A damaged binary must not lead outside a parameter. */
static int check_counts(const Step *step, const KernelInfo *kernel) {
    const Place *at = &step->place;
    if (!kernel->is_call && kernel->param_count != step->arg_count)
        return FAIL(SEGOPS_ERR_COMPILE,
                    "%s:%d:%d: the step passes %d arguments, but its kernel takes %d", at->file,
                    at->line, at->column, step->arg_count, kernel->param_count);
    bool is_whole =
        kernel->is_call == (step->kind == STEP_CALL) &&
        kernel->layout_count >= step->query_count + (kernel->is_call ? step->arg_count : 0);
    int64_t all_bytes = 0;
    for (int i = 0; is_whole && step->is_packed && i < step->passed_count; i++) {
        Slot slot = slot_of(step, kernel, i);
        const KernelArg *owner = &step->args[slot.passed->parameter];
        all_bytes += i < step->arg_count ? slot.bytes : 0;
        is_whole = slot.bytes >= 0 && slot.offset >= 0 &&
                   (slot.passed->path
                        ? (int64_t)slot.offset + slot.bytes <= queried(step, kernel, owner)->bytes
                        : slot.passed->lane >= 0 || !slot.offset);
    }
    if (!is_whole)
        return FAIL(SEGOPS_ERR_COMPILE, "%s:%d:%d: the step's binary does not tell its layout",
                    at->file, at->line, at->column);
    if (all_bytes > MAX_PARAMETER_BYTES)
        return FAIL(SEGOPS_ERR_RESOURCES, "%" PRId64 " bytes of parameters > %d", all_bytes,
                    MAX_PARAMETER_BYTES);
    return SEGOPS_OK;
}

int plan_check_kernel(Plan *plan, PlannedStep *planned, const KernelInfo *kernel) {
    const Step *step = planned->step;
    TRY(check_counts(step, kernel));
    planned->converted = 0;
    for (int i = 0; i < step->passed_count; i++)
        if (step->args[i].kind == PASS_ARG)
            TRY(match_argument(plan, planned, slot_of(step, kernel, i)));
        else if (step->args[i].kind == PASS_BYTES)
            TRY(match_bytes(slot_of(step, kernel, i)));
        else if (step->args[i].kind != PASS_VALUE)
            TRY(match_whole(kernel, slot_of(step, kernel, i)));
    if (step->kind == STEP_KERNEL) {
        int threads = geometry_threads(&planned->geometry),
            shared = (int)planned->geometry.shared_bytes;
        TRY(kernel_check_fit(kernel, plan->env.gpu, threads, shared));
        if (step->uses_occupancy || step->is_cooperative)
            TRY(plan_occupancy(plan, planned,
                               kernel_resident_blocks(kernel, plan->env.gpu, threads, shared)));
    }
    plan->env.batch = plan_average_batch(plan, planned->batch);
    return plan_words(plan, step, kernel, planned->words);
}

static int convert_scalar(const Plan *plan, Slot slot, long double number, int error,
                          uint64_t *word) {
    if (number_is_exact(slot.type, number)) {
        *word = number_store(slot.type, number);
        return SEGOPS_OK;
    }
    int index = slot.passed->arg;
    Buffer what = {0};
    buffer_printf(&what, "the %s ", type_info[plan->args[index].type].name);
    if (!type_info[plan->args[index].type].is_float || !isfinite(number))
        buffer_printf(&what, "%.0Lf", number);
    else
        value_print((Value){.kind = VALUE_FLOAT, .real = (double)number}, &what);
    return refuse(error, slot, plan->op->args[index].name, &what, CANNOT_HOLD);
}

int slot_scalar(const Plan *plan, Slot slot, uint64_t words[2]) {
    const PlannedArg *arg = &plan->args[slot.passed->arg];
    memcpy(words, arg->passed, sizeof arg->passed);
    if (!is_converted(plan, slot))
        return SEGOPS_OK;
    return convert_scalar(plan, slot, number_load(param_type_of(arg->type), arg->passed[0]),
                          SEGOPS_ERR_ARGUMENT, words);
}

int plan_convert_scalars(const Plan *plan, PlannedStep *planned, const KernelInfo *kernel) {
    for (uint32_t left = planned->converted; left; left &= left - 1) {
        int i = __builtin_ctz(left);
        uint64_t words[2];
        TRY(slot_scalar(plan, slot_of(planned->step, kernel, i), words));
        planned->words[i] = words[0];
    }
    return SEGOPS_OK;
}

int plan_check_tuning_values(Plan *plan, const PlannedStep *planned, const KernelInfo *kernel) {
    for (int i = 0; i < planned->step->passed_count; i++) {
        Slot slot = slot_of(planned->step, kernel, i);
        if (slot.passed->kind != PASS_ARG || !is_converted(plan, slot))
            continue;
        ParamType own = param_type_of(plan->args[slot.passed->arg].type);
        Value value;
        uint64_t word;
        TRY(expr_eval(plan->op->args[slot.passed->arg].value, &plan->env, &value));
        long double number = value.kind == VALUE_FLOAT ? value.real : (long double)value.integer;
        if (!is_integer(own) || number_is_exact(own, number))
            TRY(convert_scalar(plan, slot, number_load(own, number_store(own, number)),
                               SEGOPS_ERR_COMPILE, &word));
    }
    return SEGOPS_OK;
}
