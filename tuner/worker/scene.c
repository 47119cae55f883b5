#include "tuner/worker/scene.h"

#include "base/types.h"
#include "runtime/launch/issue.h"
#include "tuner/process/system.h"
#include "tuner/worker/generate.h"
#include "tuner/worker/margins.h"
#include "tuner/worker/verify.h"

#include <stdlib.h>
#include <string.h>

enum { ALIGNED = 256 };

static int64_t round_up(int64_t bytes) { return (bytes + ALIGNED - 1) / ALIGNED * ALIGNED; }

static const void *as_pointer(CUdeviceptr address) {
    return (const void *)address; // NOLINT(performance-no-int-to-ptr): device pointers are integers
}

/* An odd multiple of the alignment that the argument declares, and another for each `which`. */
static int64_t misalignment(const Scene *scene, int arg, int64_t which) {
    return scene->input.unaligned ? scene->plan.args[arg].align * (2 * (which % 4) + 1) % ALIGNED
                                  : 0;
}

int scene_create(const Harness *harness, const Op *op, const Case *input, Scene **made) {
    Scene *scene = *made = must_alloc(1, sizeof *scene);
    scene->input = *input;
    scene->data = &op->data[input->data_set];
    scene->plan.env.gpu = harness->context->gpu;
    TRY(shape_bind(op, input->shape.at, (size_t)op->call_axis_count, &scene->plan.env));
    TRY(plan_arguments(op, &scene->plan));
    for (int i = 0; i < op->call_arg_count; i++) {
        int copies = 1 + role_is_output(op->args[i].role) + (op->args[i].role == ARG_INOUT);
        scene->bytes += copies * scene->plan.args[i].bytes +
                        2 * margin_bytes(&scene->plan.args[i]) + 2 * GUARD_BYTES;
    }
    return SEGOPS_OK;
}

/* Places `bytes` between guards in new memory. */
static int allocate_guarded(Harness *harness, Scene *scene, int arg, int64_t bytes) {
    SceneArg *made = &scene->args[arg];
    int64_t margin = margin_bytes(&scene->plan.args[arg]), shift = misalignment(scene, arg, arg);
    int64_t inner = round_up(shift + bytes), offset = margin + shift;
    segops_type type = scene->plan.args[arg].type;
    TRY(harness_allocate(harness, inner + 2 * margin, &made->memory));
    CUdeviceptr guarded = made->memory + (CUdeviceptr)(margin - GUARD_BYTES);
    TRY(harness_set(harness, guarded, inner + 2 * GUARD_BYTES, GUARD_BYTE));
    if (!made->is_output) {
        made->sealed = guarded;
        made->sealed_bytes = inner + 2 * GUARD_BYTES;
    }
    made->array = array_of(made->memory + (CUdeviceptr)offset, type, bytes / type_info[type].bytes);
    scene->pointers[arg] = as_pointer(made->array.data);
    return SEGOPS_OK;
}

static int make_list(Harness *harness, Scene *scene, int arg) {
    const PlannedList *list = &scene->plan.list;
    SceneArg *made = &scene->args[arg];
    int64_t *lengths = must_alloc((size_t)list->items, sizeof *lengths);
    const void **items = must_alloc((size_t)list->items, sizeof *items);
    scene->list = (segops_list){sizeof scene->list, items, lengths, (size_t)list->items};
    generate_lengths(list, scene->data->fills[arg].lengths, lengths);
    int64_t item_bytes = list->repeat * type_info[scene->plan.args[arg].type].bytes, bytes = 0;
    int64_t gap = scene->input.unaligned ? 3 * ALIGNED : 0;
    for (int64_t i = 0; i < list->items; i++)
        bytes += round_up(lengths[i] * item_bytes) + gap;
    TRY(allocate_guarded(harness, scene, arg, bytes));
    CUdeviceptr at = made->array.data;
    for (int64_t i = 0; i < list->items; i++) {
        int64_t shift = i % 3 ? misalignment(scene, arg, i) : 0;
        items[i] = lengths[i] ? as_pointer(at + (CUdeviceptr)shift) : NULL;
        at += (CUdeviceptr)(round_up(lengths[i] * item_bytes) + gap);
    }
    scene->pointers[arg] = &scene->list;
    return SEGOPS_OK;
}

static int make_output(Harness *harness, Scene *scene, int arg, bool in_place) {
    SceneArg *made = &scene->args[arg];
    int64_t bytes = scene->plan.args[arg].bytes;
    made->is_output = true;
    TRY(allocate_guarded(harness, scene, arg, bytes));
    made->sealed_bytes = round_up(bytes + 1) * (in_place ? 2 : 1);
    TRY(harness_allocate(harness, made->sealed_bytes, &made->sealed));
    TRY(harness_set(harness, made->sealed, made->sealed_bytes, 0));
    if (in_place)
        made->initial = made->sealed + (CUdeviceptr)made->sealed_bytes / 2;
    return SEGOPS_OK;
}

static int make_argument(Harness *harness, Scene *scene, int arg) {
    ArgRole role = scene->plan.op->args[arg].role;
    SceneArg *made = &scene->args[arg];
    if (!scene->plan.args[arg].present)
        return SEGOPS_OK;
    if (role == ARG_SCALAR) {
        scene->pointers[arg] = made->scalar;
        return generate_scalar(scene, arg);
    }
    if (role == ARG_LIST)
        TRY(make_list(harness, scene, arg));
    else if (role_is_output(role))
        TRY(make_output(harness, scene, arg, role == ARG_INOUT));
    else
        TRY(allocate_guarded(harness, scene, arg, scene->plan.args[arg].bytes));
    if (role == ARG_OUT)
        return SEGOPS_OK;
    TRY(generate_array(harness, scene, arg));
    return margins_create(harness, scene, arg);
}

/* `program` NULL stands for the launch steps in the case's standard configuration. */
static int run_program(Harness *harness, Scene *scene, const Program *program) {
    Plan *plan = &scene->plan;
    Config standard = scene->input.standard;
    TRY(config_bind(plan->op, &standard, &plan->env));
    TRY(plan_steps(program ? program : &plan->op->launch, plan));
    TRY(harness_bind(harness, plan));
    CUdeviceptr scratch = 0;
    if (plan->scratch_bytes)
        TRY(harness_allocate(harness, plan->scratch_bytes, &scratch));
    int error = issue_plan(plan, scene->pointers, scratch, harness->stream);
    harness_free(harness, scratch);
    return error;
}

int scene_run_reference(Harness *harness, Scene *scene) {
    const Op *op = scene->plan.op;
    uint64_t unwritten = 0x0101010101010101U * UNWRITTEN_BYTE;
    for (const SceneArg *arg = scene->args; arg < scene->args + op->call_arg_count; arg++)
        if (arg->is_output && !arg->initial)
            TRY(HARNESS_LAUNCH(harness, KERNEL_SET, arg->array.count, &arg->array, &unwritten));
    return run_program(harness, scene,
                       op->reference.kind == REFERENCE_STEPS ? &op->reference.program : NULL);
}

static int compute_expected(Harness *harness, Scene *scene) {
    const Op *op = scene->plan.op;
    const Reference *reference = &op->reference;
    if (scene_has_program(scene))
        TRY(scene_run_reference(harness, scene));
    for (int i = 0; i < op->call_arg_count; i++) {
        const SceneArg *arg = &scene->args[i];
        if (arg->is_output && reference->kind == REFERENCE_FILES)
            TRY(upload_npy(harness, reference->files[i], &scene->plan.args[i], arg->sealed));
        else if (arg->is_output)
            TRY(harness_copy(harness, arg->array, arg->sealed, arg->array.data));
    }
    return SEGOPS_OK;
}

int scene_build(Harness *harness, Scene *scene) {
    const Op *op = scene->plan.op;
    for (int i = 0; i < op->call_arg_count; i++)
        TRY(make_argument(harness, scene, i));
    TRY(issue_check(&scene->plan, scene->pointers));
    if (scene->data->setup.step_count)
        TRY(run_program(harness, scene, &scene->data->setup));
    for (const SceneArg *arg = scene->args; arg < scene->args + op->call_arg_count; arg++)
        if (arg->initial)
            TRY(harness_copy(harness, arg->array, arg->initial, arg->array.data));
    TRY(verify_seal_inputs(harness, scene));
    TRY(compute_expected(harness, scene));
    return verify_seal(harness, scene);
}

int scene_restore(Harness *harness, const Scene *scene) {
    for (const SceneArg *arg = scene->args; arg < scene->args + scene->plan.op->call_arg_count;
         arg++)
        if (arg->initial)
            TRY(harness_copy(harness, arg->array, arg->array.data, arg->initial));
    return SEGOPS_OK;
}

void scene_free(Harness *harness, Scene *scene) {
    for (int i = 0; i < MAX_ARGS; i++) {
        harness_free(harness, scene->args[i].memory);
        harness_free(harness, scene->args[i].is_output ? scene->args[i].sealed : 0);
        harness_free(harness, scene->args[i].margins);
        harness_free(harness, scene->args[i].tolerance.traits);
    }
    free((void *)scene->list.data);
    free((void *)scene->list.lengths);
    free(scene);
}
