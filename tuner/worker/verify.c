#include "tuner/worker/verify.h"

#include "base/text.h"
#include "base/types.h"

#include <inttypes.h>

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

static void guard_scratch(GuardList *list, const Rival *rival) {
    const Plan *plan = &rival->plan;
    for (int i = plan->op->call_arg_count; i < plan->op->arg_count; i++)
        if (rival->scratch && plan->args[i].present)
            guard_array(list, i, rival->scratch + (CUdeviceptr)plan->args[i].scratch_offset,
                        plan->args[i].bytes);
}

int verify_allocate_scratch(Harness *harness, Rival *rival) {
    Plan *plan = &rival->plan;
    int64_t end = 0;
    for (PlannedArg *arg = plan->args + plan->op->call_arg_count;
         arg < plan->args + plan->op->arg_count; arg++)
        if (arg->present) {
            arg->scratch_offset = end + GUARD_BYTES;
            end += (arg->bytes / GUARD_BYTES + 3) * GUARD_BYTES;
        }
    plan->scratch_bytes = end;
    return end ? harness_allocate(harness, end, &rival->scratch) : SEGOPS_OK;
}

int verify_before(Harness *harness, const Scene *scene, const Rival *rival) {
    for (int i = 0; i < scene->plan.op->call_arg_count; i++) {
        const SceneArg *arg = &scene->args[i];
        if (arg->written && !arg->initial)
            TRY(HARNESS_LAUNCH(harness, KERNEL_POISON, arg->array.count, &arg->array,
                               &arg->sealed));
    }
    GuardList list = {0};
    guard_scratch(&list, rival);
    TRY(harness_set(harness, rival->scratch, rival->plan.scratch_bytes, 0xff));
    return HARNESS_LAUNCH(harness, KERNEL_SET_GUARDS, list.guards.count, &list.guards);
}

static int find_tolerance(Scene *scene, const Array *array, double *relative, double *absolute) {
    const Reference *reference = &scene->plan.op->reference;
    double usual = array->bytes == 2 ? 1e-2 : array->bytes == 4 ? 1e-5 : 1e-10;
    *relative = *absolute = reference->relative || reference->absolute ? 0 : usual;
    if (reference->relative)
        TRY(expr_real(reference->relative, &scene->plan.env, relative));
    if (reference->absolute)
        TRY(expr_real(reference->absolute, &scene->plan.env, absolute));
    return SEGOPS_OK;
}

/* With `list` NULL, only the inputs are looked at. */
static int queue_inspection(Harness *harness, Scene *scene, GuardList *list, CUdeviceptr findings) {
    TRY(harness_set(harness, findings, sizeof(Inspection), 0));
    for (int i = 0; i < scene->plan.op->call_arg_count; i++) {
        const SceneArg *arg = &scene->args[i];
        CUdeviceptr own = findings + (size_t)i * sizeof(Findings);
        long long words = arg->sealed_bytes / 16;
        if (arg->written && !list)
            continue;
        TRY(HARNESS_LAUNCH(harness, KERNEL_CHECKSUM, words / 4, &arg->sealed, &words, &own));
        if (!arg->written)
            continue;
        double relative, absolute;
        TRY(find_tolerance(scene, &arg->array, &relative, &absolute));
        TRY(HARNESS_LAUNCH(harness, KERNEL_COMPARE, arg->array.count, &arg->array, &arg->sealed,
                           &relative, &absolute, &own));
        guard_array(list, i, arg->array.data, scene->plan.args[i].bytes);
    }
    if (!list)
        return SEGOPS_OK;
    CUdeviceptr last = findings + MAX_ARGS * sizeof(Findings);
    return HARNESS_LAUNCH(harness, KERNEL_CHECK_GUARDS, list->guards.count, &list->guards, &last);
}

static int inspect(Harness *harness, Scene *scene, GuardList *list, Inspection *inspection) {
    CUdeviceptr findings;
    TRY(harness_allocate(harness, sizeof *inspection, &findings));
    int error = queue_inspection(harness, scene, list, findings);
    if (!error)
        error = CU(MemcpyDtoHAsync, inspection, findings, sizeof *inspection, harness->stream);
    harness_free(harness, findings);
    return error ? error : harness_wait(harness);
}

static bool guard_is_damaged(const Op *op, const GuardList *list, const Inspection *inspection) {
    unsigned long long number = inspection->of[MAX_ARGS].last_wrong;
    if (number)
        error_set("it wrote %s %s", number % 2 ? "before the start of" : "past the end of",
                  op->args[list->args[number - 1]].name);
    return number;
}

int verify_seal_inputs(Harness *harness, Scene *scene) {
    Inspection inspection;
    TRY(inspect(harness, scene, NULL, &inspection));
    for (int i = 0; i < scene->plan.op->call_arg_count; i++)
        scene->args[i].checksum = inspection.of[i].checksum;
    return SEGOPS_OK;
}

int verify_seal(Harness *harness, Scene *scene) {
    const Op *op = scene->plan.op;
    GuardList list = {0};
    Inspection inspection;
    TRY(inspect(harness, scene, &list, &inspection));
    if (guard_is_damaged(op, &list, &inspection))
        return SEGOPS_ERR_DATA;
    for (int i = 0; i < op->call_arg_count; i++) {
        if (!scene->args[i].written && scene->args[i].checksum != inspection.of[i].checksum)
            return FAIL(SEGOPS_ERR_DATA, "it changed the input %s; if that is right, make it inout",
                        op->args[i].name);
        scene->args[i].checksum = inspection.of[i].checksum;
        if (inspection.of[i].nans && !scene->data->expect_nan)
            return FAIL(SEGOPS_ERR_DATA,
                        "it gives NaN in %llu elements of %s; if that is right, set expect_nan",
                        inspection.of[i].nans, op->args[i].name);
    }
    return SEGOPS_OK;
}

static int read_element(Harness *harness, const Array *array, CUdeviceptr data, int64_t index,
                        uint64_t *bits) {
    *bits = 0;
    TRY(CU(MemcpyDtoHAsync, bits, data + (CUdeviceptr)(index * array->bytes), (size_t)array->bytes,
           harness->stream));
    return harness_wait(harness);
}

static void print_element(const Array *array, uint64_t bits, Buffer *text) {
    int shift = 64 - 8 * array->bytes;
    if (array->kind >= NUMBER_FLOAT)
        buffer_printf(text, "%.9g", number_to_real(bits, array->bytes, array->kind));
    else if (array->kind == NUMBER_SIGNED)
        buffer_printf(text, "%" PRId64, (int64_t)(bits << shift) >> shift);
    else
        buffer_printf(text, "%" PRIu64, bits);
}

static int describe_difference(Harness *harness, const Scene *scene, int index,
                               const Findings *findings) {
    const SceneArg *arg = &scene->args[index];
    const Array *array = &arg->array;
    int64_t first = array->count - (int64_t)findings->last_wrong;
    uint64_t got, expected, mask = UINT64_MAX >> (64 - 8 * array->bytes);
    TRY(read_element(harness, array, array->data, first, &got));
    TRY(read_element(harness, array, arg->sealed, first, &expected));
    Buffer text = {0};
    buffer_printf(&text, "%s[%" PRId64 "] is ", scene->plan.op->args[index].name, first);
    print_element(array, got, &text);
    if (!arg->initial && got == (poison_for(expected, array->bytes, array->kind) & mask))
        buffer_printf(&text, " as before the launch");
    buffer_printf(&text, ", not ");
    print_element(array, expected, &text);
    buffer_printf(&text, "; %llu of %lld elements differ", findings->wrong, array->count);
    if (array->bytes > 1 && expected == (0x0101010101010101U * UNWRITTEN_BYTE & mask))
        buffer_printf(
            &text, " (the reference did not write it; an array that is partly written is inout)");
    error_set("%s", buffer_text(&text));
    buffer_free(&text);
    return SEGOPS_OK;
}

int verify_after(Harness *harness, Scene *scene, const Rival *rival, Result *result) {
    const Op *op = scene->plan.op;
    GuardList list = {0};
    Inspection inspection;
    guard_scratch(&list, rival);
    TRY(inspect(harness, scene, &list, &inspection));
    *result = RESULT_DAMAGED;
    if (guard_is_damaged(op, &list, &inspection))
        return SEGOPS_OK;
    for (int i = 0; i < op->call_arg_count; i++)
        if (inspection.of[i].checksum != scene->args[i].checksum) {
            error_set(scene->args[i].written ? "it wrote far outside %s"
                                             : "it changed the input %s",
                      op->args[i].name);
            return SEGOPS_OK;
        }
    *result = RESULT_WRONG;
    for (int i = 0; i < op->call_arg_count; i++)
        if (inspection.of[i].wrong)
            return describe_difference(harness, scene, i, &inspection.of[i]);
    *result = RESULT_RIGHT;
    return SEGOPS_OK;
}
