#include "tuner/measure/buffers.h"

#include "base/types.h"
#include "runtime/launch/issue.h"
#include "tuner/measure/generate.h"
#include "tuner/measure/margins.h"
#include "tuner/measure/verify.h"
#include "tuner/process/system.h"

#include <stdlib.h>
#include <string.h>

enum { ALIGNED = 256 };

static int64_t round_up(int64_t bytes) { return (bytes + ALIGNED - 1) / ALIGNED * ALIGNED; }

/* An odd multiple of the alignment that the argument declares, and another for each `which`. */
static int64_t misalignment(const Buffers *buffers, int arg, int64_t which) {
    return buffers->input.unaligned
               ? buffers->plan.args[arg].align * (2 * (which % 4) + 1) % ALIGNED
               : 0;
}

int buffers_create(const Harness *harness, const Op *op, const Case *input, Buffers **made) {
    TRY(ALLOCATE(*made, 1));
    Buffers *buffers = *made;
    buffers->input = *input;
    buffers->data = &op->data[input->data_set];
    buffers->plan.env.gpu = harness->context->gpu;
    TRY(shape_bind(op, input->shape.at, (size_t)op->call_axis_count, &buffers->plan.env));
    TRY(plan_arguments(op, &buffers->plan));
    for (int i = 0; i < op->checked_arg_count; i++) {
        if (i >= op->call_arg_count)
            TRY(plan_argument(&buffers->plan, i));
        if (op->args[i].is_partial)
            buffers->plan.args[i] = (PlannedArg){.role = ARG_OUT};
        int copies = 1 + role_is_output(op->args[i].role) + (op->args[i].role == ARG_INOUT);
        buffers->bytes += copies * buffers->plan.args[i].bytes +
                          2 * margin_bytes(&buffers->plan.args[i]) + 2 * GUARD_BYTES;
    }
    return SEGOPS_OK;
}

/* Places `bytes` between guards in new memory. */
static int allocate_guarded(Harness *harness, Buffers *buffers, int arg, int64_t bytes) {
    ArgBuffer *made = &buffers->args[arg];
    int64_t margin = margin_bytes(&buffers->plan.args[arg]),
            shift = misalignment(buffers, arg, arg);
    int64_t inner = round_up(shift + bytes), offset = margin + shift;
    segops_type type = buffers->plan.args[arg].type;
    TRY(harness_allocate(harness, inner + 2 * margin, &made->memory));
    CUdeviceptr guarded = made->memory + (CUdeviceptr)(margin - GUARD_BYTES);
    TRY(harness_set(harness, guarded, inner + 2 * GUARD_BYTES, GUARD_BYTE));
    if (!made->is_output) {
        made->sealed = guarded;
        made->sealed_bytes = inner + 2 * GUARD_BYTES;
    }
    made->array = array_of(made->memory + (CUdeviceptr)offset, type, bytes / type_info[type].bytes);
    buffers->pointers[arg] = as_pointer(made->array.data);
    return SEGOPS_OK;
}

static int make_list(Harness *harness, Buffers *buffers, int arg) {
    const PlannedList *list = &buffers->plan.list;
    ArgBuffer *made = &buffers->args[arg];
    int64_t *lengths;
    const void **items;
    buffers->list = (segops_list){.size = sizeof buffers->list, .count = (size_t)list->items};
    TRY(ALLOCATE(lengths, list->items));
    buffers->list.lengths = lengths;
    TRY(ALLOCATE(items, list->items));
    buffers->list.data = items;
    generate_lengths(list, buffers->data->fills[arg].lengths, lengths);
    int64_t item_bytes = list->repeat * type_info[buffers->plan.args[arg].type].bytes, bytes = 0;
    int64_t gap = buffers->input.unaligned ? 3 * ALIGNED : 0;
    for (int64_t i = 0; i < list->items; i++)
        bytes += round_up(lengths[i] * item_bytes) + gap;
    TRY(allocate_guarded(harness, buffers, arg, bytes));
    CUdeviceptr at = made->array.data;
    for (int64_t i = 0; i < list->items; i++) {
        int64_t shift = i % 3 ? misalignment(buffers, arg, i) : 0;
        items[i] = lengths[i] ? as_pointer(at + (CUdeviceptr)shift) : NULL;
        at += (CUdeviceptr)(round_up(lengths[i] * item_bytes) + gap);
    }
    buffers->pointers[arg] = &buffers->list;
    return SEGOPS_OK;
}

static int make_output(Harness *harness, Buffers *buffers, int arg, bool in_place) {
    ArgBuffer *made = &buffers->args[arg];
    int64_t bytes = buffers->plan.args[arg].bytes;
    made->is_output = true;
    TRY(allocate_guarded(harness, buffers, arg, bytes));
    made->sealed_bytes = round_up(bytes + 1) * (in_place ? 2 : 1);
    TRY(harness_allocate(harness, made->sealed_bytes, &made->sealed));
    TRY(harness_set(harness, made->sealed, made->sealed_bytes, 0));
    if (in_place)
        made->initial = made->sealed + (CUdeviceptr)made->sealed_bytes / 2;
    return SEGOPS_OK;
}

static int make_argument(Harness *harness, Buffers *buffers, int arg) {
    ArgRole role = buffers->plan.op->args[arg].role;
    ArgBuffer *made = &buffers->args[arg];
    if (!buffers->plan.args[arg].present)
        return SEGOPS_OK;
    if (role == ARG_SCALAR) {
        buffers->pointers[arg] = made->scalar;
        return generate_scalar(buffers, arg);
    }
    if (role == ARG_LIST)
        TRY(make_list(harness, buffers, arg));
    else if (role_is_output(role))
        TRY(make_output(harness, buffers, arg, role == ARG_INOUT));
    else
        TRY(allocate_guarded(harness, buffers, arg, buffers->plan.args[arg].bytes));
    if (role == ARG_OUT)
        return SEGOPS_OK;
    made->is_read = true;
    TRY(generate_array(harness, buffers, arg));
    return margins_create(harness, buffers, arg);
}

static int run_program(Harness *harness, Buffers *buffers, const Program *program) {
    Config reference = buffers->input.reference;
    TRY(config_bind(buffers->plan.op, &reference, &buffers->plan.env));
    return program_run(harness, program, &buffers->plan, buffers->pointers);
}

static int run_default(Harness *harness, const Buffers *buffers) {
    Launch launch;
    int error = launch_prepare(harness, buffers, &buffers->input.reference, &launch);
    if (!error)
        error = launch_issue(&launch, harness->stream);
    if (!error)
        error = launch_finish(harness, buffers, &launch);
    harness_free(harness, launch.memory);
    return error;
}

int buffers_run_reference(Harness *harness, Buffers *buffers) {
    if (buffers->run_reference)
        return buffers->run_reference(buffers->user);
    const Op *op = buffers->plan.op;
    uint64_t unwritten = 0x0101010101010101U * UNWRITTEN_BYTE;
    for (const ArgBuffer *arg = buffers->args; arg < buffers->args + op->checked_arg_count; arg++)
        if (arg->is_output && !arg->initial)
            TRY(HARNESS_LAUNCH(harness, KERNEL_SET, arg->array.count, &arg->array, &unwritten));
    if (op->reference.kind != REFERENCE_STEPS)
        return run_default(harness, buffers);
    TRY(run_program(harness, buffers, &op->reference.program));
    for (int i = 0; i < op->checked_arg_count; i++)
        TRY(padding_blank(harness, buffers, i, buffers->args[i].array.data));
    return SEGOPS_OK;
}

static int compute_expected(Harness *harness, Buffers *buffers) {
    const Op *op = buffers->plan.op;
    const Reference *reference = &op->reference;
    if (buffers_has_program(buffers))
        TRY(buffers_run_reference(harness, buffers));
    for (int i = 0; i < op->checked_arg_count; i++) {
        const ArgBuffer *arg = &buffers->args[i];
        if (arg->is_output && reference->kind == REFERENCE_FILES) {
            TRY(upload_fill(harness, &reference->expected[i], &buffers->plan, i, arg->sealed));
            TRY(padding_blank(harness, buffers, i, arg->sealed));
        } else if (arg->is_output) {
            TRY(harness_copy(harness, arg->array, arg->sealed, arg->array.data));
        }
    }
    return SEGOPS_OK;
}

int buffers_build(Harness *harness, Buffers *buffers) {
    const Op *op = buffers->plan.op;
    for (int i = 0; i < op->checked_arg_count; i++)
        TRY(make_argument(harness, buffers, i));
    TRY(issue_check(&buffers->plan, buffers->pointers));
    if (buffers->data->setup.step_count)
        TRY(run_program(harness, buffers, &buffers->data->setup));
    for (const ArgBuffer *arg = buffers->args; arg < buffers->args + op->checked_arg_count; arg++)
        if (arg->initial)
            TRY(harness_copy(harness, arg->array, arg->initial, arg->array.data));
    TRY(verify_seal_inputs(harness, buffers));
    TRY(compute_expected(harness, buffers));
    return verify_seal(harness, buffers);
}

int buffers_restore(Harness *harness, const Buffers *buffers) {
    for (const ArgBuffer *arg = buffers->args;
         arg < buffers->args + buffers->plan.op->checked_arg_count; arg++)
        if (arg->initial)
            TRY(harness_copy(harness, arg->array, arg->array.data, arg->initial));
    return SEGOPS_OK;
}

void buffers_free(Harness *harness, Buffers *buffers) {
    if (!buffers)
        return;
    for (int i = 0; i < MAX_ARGS; i++) {
        harness_free(harness, buffers->args[i].memory);
        harness_free(harness, buffers->args[i].is_output ? buffers->args[i].sealed : 0);
        harness_free(harness, buffers->args[i].margins);
        harness_free(harness, buffers->args[i].tolerance.traits);
    }
    free((void *)buffers->list.data);
    free((void *)buffers->list.lengths);
    free(buffers);
}
