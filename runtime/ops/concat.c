#include "runtime/ops/typed.h"

#include <inttypes.h>
#include <stdlib.h>

/* Widths that are rescaled without a heap allocation. */
enum { STACK_WIDTHS = 2048 };

typedef struct {
    int64_t total;
    bool equal;
    size_t unit; /* the widest element that every address and width is a multiple of */
} Survey;

static segops_type type_of_size(size_t bytes) {
    static const segops_type by_log2[] = {SEGOPS_U8, SEGOPS_U16, SEGOPS_U32, SEGOPS_U64,
                                          SEGOPS_B128};
    return by_log2[__builtin_ctzl(bytes)];
}

static int survey_inputs(const segops_list *list, size_t element_bytes, const void *out,
                         Survey *survey) {
    int64_t total = 0;
    uint64_t differences = 0, offsets = 16 | (uintptr_t)out;
    for (size_t i = 0; i < list->count; i++) {
        int64_t width = list->lengths[i];
        if (width < 0)
            return FAIL(SEGOPS_ERR_ARGUMENT, "concat: input %zu has a negative width, %" PRId64, i,
                        width);
        if (__builtin_add_overflow(total, width, &total))
            return FAIL(SEGOPS_ERR_ARGUMENT, "concat: the sum of the widths overflows");
        differences |= (uint64_t)(width ^ list->lengths[0]);
        if (width)
            offsets |= (uintptr_t)list->data[i] | (uint64_t)width * element_bytes;
    }
    size_t unit = offsets & -offsets;
    /* The launch names an array that is not even aligned to its elements. */
    *survey = (Survey){total, !differences, unit < element_bytes ? element_bytes : unit};
    return 0;
}

static int launch(const segops_list *list, int64_t outer, Survey survey, void *out,
                  const segops_call *call) {
    const int64_t shape[] = {type_of_size(survey.unit), (int64_t)list->count, outer, survey.total,
                             survey.equal};
    const void *args[] = {list, out};
    TypedCall typed;
    TRY(typed_begin(call, &typed));
    return typed_end(&typed, TYPED_LAUNCH(&typed, "concat", shape, args));
}

/* Launches on elements that are 2^shift of the caller's. */
static int launch_widened(segops_list list, int64_t outer, Survey survey, int shift, void *out,
                          const segops_call *call) {
    int64_t on_stack[STACK_WIDTHS];
    int64_t *widths = list.count <= STACK_WIDTHS ? on_stack : malloc(list.count * sizeof *widths);
    if (!widths)
        return FAIL_MEMORY();
    for (size_t i = 0; i < list.count; i++)
        widths[i] = list.lengths[i] >> shift;
    list.lengths = widths;
    survey.total >>= shift;
    int error = launch(&list, outer, survey, out, call);
    if (widths != on_stack)
        free(widths);
    return error;
}

int segops_concat(const void *const *inputs, const int64_t *widths, size_t count, int64_t outer,
                  size_t element_bytes, void *out, const segops_call *call) {
    if (!count || !inputs || !widths)
        return FAIL(SEGOPS_ERR_ARGUMENT, "concat needs at least one input and its width");
    if (!element_bytes || element_bytes > 16 || element_bytes & (element_bytes - 1))
        return FAIL(SEGOPS_ERR_ARGUMENT, "concat: an element has 1, 2, 4, 8 or 16 bytes, not %zu",
                    element_bytes);
    if (outer < 0)
        return FAIL(SEGOPS_ERR_ARGUMENT, "concat: outer is negative, %" PRId64, outer);

    segops_list list = {.size = sizeof list, .data = inputs, .lengths = widths, .count = count};
    Survey survey;
    TRY(survey_inputs(&list, element_bytes, out, &survey));
    int64_t elements, bytes;
    if (__builtin_mul_overflow(outer, survey.total, &elements) ||
        __builtin_mul_overflow(elements, element_bytes, &bytes))
        return FAIL(SEGOPS_ERR_ARGUMENT,
                    "concat: an output of %" PRId64 " x %" PRId64 " elements is too large", outer,
                    survey.total);

    int shift = __builtin_ctzl(survey.unit) - __builtin_ctzl(element_bytes);
    return shift ? launch_widened(list, outer, survey, shift, out, call)
                 : launch(&list, outer, survey, out, call);
}
