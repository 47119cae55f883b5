#include "tuner/measure/verify.h"

#include "base/text.h"
#include "base/types.h"
#include "tuner/measure/tolerance.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct {
    Guards guards;
    int args[MAX_GUARDS]; /* guards come in pairs: before and after an array */
} GuardList;

/* One for each argument, and the last for the guards. */
typedef struct {
    Findings of[MAX_ARGS + 1];
} Inspection;

static void guard_array(GuardList *list, int arg, CUdeviceptr start, int64_t bytes) {
    for (int after = 0; after < 2; after++) {
        int at = list->guards.count++;
        list->guards.start[at] = after ? start + (CUdeviceptr)bytes : start - GUARD_BYTES;
        list->guards.bytes[at] = GUARD_BYTES;
        list->args[at] = arg;
    }
}

static void guard_own_arrays(GuardList *list, const Launch *launch) {
    const Plan *plan = &launch->plan;
    for (int i = 0; i < plan->op->arg_count; i++)
        if (plan->args[i].present && launch_owns(plan->op, i))
            guard_array(list, i, launch->memory + (CUdeviceptr)plan->args[i].scratch_offset,
                        plan->args[i].bytes);
}

int verify_before(Harness *harness, const Buffers *buffers, const Launch *launch) {
    for (int i = 0; i < buffers->plan.op->checked_arg_count; i++) {
        const ArgBuffer *arg = &buffers->args[i];
        if (arg->is_output && !arg->initial)
            TRY(HARNESS_LAUNCH(harness, KERNEL_POISON, arg->array.count, &arg->array,
                               &arg->sealed));
    }
    GuardList list = {0};
    guard_own_arrays(&list, launch);
    TRY(harness_set(harness, launch->memory, launch->plan.scratch_bytes, 0xff));
    return HARNESS_LAUNCH(harness, KERNEL_SET_GUARDS, list.guards.count, &list.guards);
}

int verify_launch(Harness *harness, Buffers *buffers, Launch *launch) {
    if (!launch)
        return buffers_run_reference(harness, buffers);
    TRY(verify_before(harness, buffers, launch));
    TRY(launch_issue(launch, harness->stream));
    return launch_finish(harness, buffers, launch);
}

enum { INSPECT_INPUTS = 1, INSPECT_EXPECTED = 2, INSPECT_OUTPUTS = 4 };

/* Unless `list` is NULL, the outputs' guards are added to it, and all are looked at. */
static int inspect(Harness *harness, Buffers *buffers, int parts, GuardList *list,
                   Inspection *inspection) {
    TRY(harness_set(harness, harness->notes, sizeof *inspection, 0));
    for (int i = 0; i < buffers->plan.op->checked_arg_count; i++) {
        const ArgBuffer *arg = &buffers->args[i];
        CUdeviceptr own = harness->notes + (size_t)i * sizeof(Findings);
        long long words = arg->sealed_bytes / 16;
        if (parts & (arg->is_output ? INSPECT_EXPECTED : INSPECT_INPUTS))
            TRY(HARNESS_LAUNCH(harness, KERNEL_CHECKSUM, words / 4, &arg->sealed, &words, &own));
        if (arg->is_output && parts & INSPECT_OUTPUTS)
            TRY(HARNESS_LAUNCH(harness, KERNEL_COMPARE, arg->array.count, &arg->array,
                               &arg->tolerance, &own));
        if (arg->is_output && list)
            guard_array(list, i, arg->array.data, buffers->plan.args[i].bytes);
    }
    CUdeviceptr last = harness->notes + MAX_ARGS * sizeof(Findings);
    if (list)
        TRY(HARNESS_LAUNCH(harness, KERNEL_CHECK_GUARDS, list->guards.count, &list->guards, &last));
    return harness_read(harness, inspection, harness->notes, sizeof *inspection);
}

static bool guard_is_damaged(const Op *op, const GuardList *list, const Inspection *inspection,
                             Result *result) {
    unsigned long long number = inspection->of[MAX_ARGS].last_wrong;
    if (number)
        snprintf(result->reason, sizeof result->reason, "it wrote %s %s",
                 number % 2 ? "before the start of" : "past the end of",
                 op->args[list->args[number - 1]].name);
    return number;
}

int verify_seal_inputs(Harness *harness, Buffers *buffers) {
    Inspection inspection;
    TRY(inspect(harness, buffers, INSPECT_INPUTS, NULL, &inspection));
    for (int i = 0; i < buffers->plan.op->checked_arg_count; i++)
        buffers->args[i].checksum = inspection.of[i].checksum;
    return SEGOPS_OK;
}

int verify_seal(Harness *harness, Buffers *buffers) {
    const Op *op = buffers->plan.op;
    GuardList list = {0};
    Inspection inspection;
    TRY(inspect(harness, buffers, INSPECT_INPUTS | INSPECT_EXPECTED, &list, &inspection));
    Result result;
    if (guard_is_damaged(op, &list, &inspection, &result))
        return FAIL(SEGOPS_ERR_DATA, "%s", result.reason);
    for (int i = 0; i < op->checked_arg_count; i++) {
        if (!buffers->args[i].is_output && buffers->args[i].checksum != inspection.of[i].checksum)
            return FAIL(SEGOPS_ERR_DATA, "it changed the input %s; if that is right, make it inout",
                        op->args[i].name);
        buffers->args[i].checksum = inspection.of[i].checksum;
    }
    return tolerance_set(harness, buffers);
}

static int read_element(Harness *harness, const Array *array, CUdeviceptr data, int64_t index,
                        uint64_t *bits) {
    *bits = 0;
    return harness_read(harness, bits, data + (CUdeviceptr)(index * array->bytes),
                        (size_t)array->bytes);
}

static void print_element(const Array *array, uint64_t bits, Buffer *text) {
    int shift = 64 - 8 * array->bytes;
    if (array_is_float(array))
        buffer_printf(text, "%.9g", number_to_real(bits, array->bytes, array->kind));
    else if (array->kind == NUMBER_SIGNED)
        buffer_printf(text, "%" PRId64, (int64_t)(bits << shift) >> shift);
    else
        buffer_printf(text, "%" PRIu64, bits);
}

static int describe_difference(Harness *harness, const Buffers *buffers, int index,
                               const Findings *findings, Buffer *text) {
    const ArgBuffer *arg = &buffers->args[index];
    const Array *array = &arg->array;
    int64_t first = array->count - (int64_t)findings->last_wrong;
    uint64_t got, expected, mask = UINT64_MAX >> (64 - 8 * array->bytes);
    TRY(read_element(harness, array, array->data, first, &got));
    TRY(read_element(harness, array, arg->sealed, first, &expected));
    buffer_printf(text, "%s[%" PRId64 "] is ", buffers->plan.op->args[index].name, first);
    print_element(array, got, text);
    if (!arg->initial && got == (poison_for(expected, array->bytes, array->kind) & mask))
        buffer_printf(text, " as before the launch");
    buffer_printf(text, ", not ");
    print_element(array, expected, text);
    buffer_printf(text, "; %llu of %lld elements differ", findings->wrong, array->count);
    if (array->bytes > 1 && expected == (0x0101010101010101U * UNWRITTEN_BYTE & mask))
        buffer_printf(
            text, " (the reference did not write it; an array that is partly written is inout)");
    return SEGOPS_OK;
}

/* At least twice `needed`, as other inputs give other errors, and with one digit. */
static double with_room(double needed) {
    double unit = pow(10, floor(log10(2 * needed)));
    return ceil(2 * needed / unit) * unit;
}

/* An error that does not shrink with its element needs `abs`. */
static void describe_near_miss(const Buffers *buffers, const Inspection *inspection, Buffer *text) {
    double relative = 0, absolute = 0;
    for (int i = 0; i < buffers->plan.op->checked_arg_count; i++) {
        const Findings *findings = &inspection->of[i];
        double peak = buffers->args[i].check.peak, most = findings->most_absolute.real;
        if (findings->far || findings->hopeless)
            return;
        if (findings->most_relative.real * peak <= 3 * most)
            relative = fmax(relative, findings->most_relative.real);
        else {
            absolute = fmax(absolute, most);
            relative = fmax(relative, peak > 0 ? most / peak : 0);
        }
    }
    buffer_printf(text, "; a near miss, which would pass with tolerance: {rel: %g",
                  relative > 0 ? with_room(relative) : 0);
    if (absolute > 0)
        buffer_printf(text, ", abs: %g", with_room(absolute));
    buffer_printf(text, "}");
}

static int judge_outputs(Harness *harness, Buffers *buffers, const Inspection *inspection,
                         Result *result) {
    int first_wrong = -1;
    *result = (Result){.may_be_rounding = !buffers->calibrated};
    for (int i = buffers->plan.op->checked_arg_count - 1; i >= 0; i--) {
        const Findings *findings = &inspection->of[i];
        first_wrong = findings->wrong ? i : first_wrong;
        result->may_be_rounding &=
            !findings->hopeless && !(findings->wrong && buffers->args[i].tolerance.is_explicit);
        result->error = fmax(result->error, findings->error.real);
        result->digest += findings->digest * (2U * (unsigned)i + 1);
    }
    result->may_be_rounding &= first_wrong >= 0;
    if (first_wrong < 0)
        return SEGOPS_OK;
    result->kind = RESULT_WRONG;
    Buffer text = {0};
    int error =
        describe_difference(harness, buffers, first_wrong, &inspection->of[first_wrong], &text);
    describe_near_miss(buffers, inspection, &text);
    snprintf(result->reason, sizeof result->reason, "%s", buffer_text(&text));
    buffer_free(&text);
    return error;
}

int verify_outputs(Harness *harness, Buffers *buffers, Result *result) {
    Inspection inspection;
    TRY(inspect(harness, buffers, INSPECT_OUTPUTS, NULL, &inspection));
    return judge_outputs(harness, buffers, &inspection, result);
}

int verify_after(Harness *harness, Buffers *buffers, const Launch *launch, Result *result) {
    const Op *op = buffers->plan.op;
    GuardList list = {0};
    Inspection inspection;
    guard_own_arrays(&list, launch);
    TRY(launch_finish(harness, buffers, launch));
    TRY(inspect(harness, buffers, INSPECT_INPUTS | INSPECT_EXPECTED | INSPECT_OUTPUTS, &list,
                &inspection));
    *result = (Result){.kind = RESULT_DAMAGED};
    if (guard_is_damaged(op, &list, &inspection, result))
        return SEGOPS_OK;
    for (int i = 0; i < op->checked_arg_count; i++)
        if (inspection.of[i].checksum != buffers->args[i].checksum) {
            snprintf(result->reason, sizeof result->reason,
                     buffers->args[i].is_output ? "it wrote far outside %s"
                                                : "it changed the input %s",
                     op->args[i].name);
            return SEGOPS_OK;
        }
    return judge_outputs(harness, buffers, &inspection, result);
}
