/* Divides a launch's regions into the arrays of a space, and names them. */
#include "base/types.h"
#include "runtime/plan/number.h"
#include "runtime/space/reader.h"
#include "tuner/capture/draft.h"

enum { LONGEST_STEM = 40 };

/* Keys of a data set or a tolerance, and names that the space has already. */
static const char *const spoken_for[] = {
    "when", "timed",  "expect_nan", "shape",   "setup",   "rel",     "abs",     "gpu",     "batch",
    "op",   "stream", "null",       "block_x", "block_y", "block_z", "variant", "setting", NULL};

static const char *take_name(Draft *draft, const char *wanted) {
    Reading *reading = &draft->reading;
    const char *name = wanted = reading_format(reading, "%.*s", LONGEST_STEM, wanted);
    for (int i = 2; texts_have(draft->names, name) || is_reserved_word(name) ||
                    word_position(spoken_for, name) >= 0;
         i++)
        name = reading_format(reading, "%s_%d", wanted, i);
    texts_add(reading, &draft->names, name);
    return name;
}

void layout_name_params(Draft *draft) {
    Texts declared = draft->sources[0].param_names;
    for (int i = 0; i < draft->launch->param_count; i++)
        take_name(draft, declared.count ? declared.items[i]
                                        : reading_format(&draft->reading, "arg%d", i + 1));
}

bool region_is_one_array(const SavedLaunch *launch, int region) {
    for (int i = 0; i < launch->pointer_count; i++)
        if (launch->pointers[i].region == region && launch->pointers[i].offset)
            return false;
    return true;
}

/* What the parameter points to; a struct where the compiler has not told that. */
static ParamType target_of(const Draft *draft, const SavedPointer *pointer) {
    const FoundSource *source = &draft->sources[0];
    ParamType type = source->types[pointer->param];
    return source->has_types && type.flags & PARAM_POINTER ? type : (ParamType){0};
}

static int element_type_of(ParamType target) {
    for (int type = 0; type < TYPE_COUNT && target.bytes; type++) {
        ParamType own = param_type_of((segops_type)type);
        if (own.kind == target.kind && own.bytes == target.bytes && param_is_number(own))
            return type;
    }
    return -1;
}

/* An array has the type that all pointers to it agree on. */
static void set_type(Draft *draft, int index) {
    const SavedLaunch *launch = draft->launch;
    SavedArray *array = &draft->layout.arrays[index];
    int type = -1, seen = 0;
    array->is_const = true;
    for (int i = 0; i < launch->pointer_count; i++) {
        if (draft->layout.array_of[i] != index)
            continue;
        ParamType target = target_of(draft, &launch->pointers[i]);
        int own = element_type_of(target), size = type_info[own < 0 ? SEGOPS_U8 : own].bytes;
        bool fits = (launch->pointers[i].offset - array->start) % size == 0 && array->bytes >= size;
        array->is_const &= (target.flags & PARAM_CONST) != 0;
        type = fits && (!seen || own == type) ? own : -1;
        seen++;
    }
    array->is_typed = type >= 0;
    array->type = array->is_typed ? (segops_type)type : SEGOPS_U8;
    array->bytes -= array->bytes % type_info[array->type].bytes;
}

static SavedArray array_around(const SavedLaunch *launch, const SavedPointer *pointer,
                               bool is_whole) {
    int64_t size = launch->regions[pointer->region].bytes, start = 0, end = size;
    for (const SavedPointer *other = launch->pointers;
         !is_whole && other < launch->pointers + launch->pointer_count; other++) {
        if (other->region != pointer->region || other->offset == size)
            continue;
        if (other->offset <= pointer->offset && other->offset > start)
            start = other->offset;
        if (other->offset > pointer->offset && other->offset < end)
            end = other->offset;
    }
    return (SavedArray){.region = pointer->region, .start = start, .bytes = end - start};
}

static int add_array(Draft *draft, const SavedPointer *pointer, bool is_whole) {
    Layout *layout = &draft->layout;
    SavedArray array = array_around(draft->launch, pointer, is_whole);
    for (int i = 0; i < layout->count; i++)
        if (layout->arrays[i].region == array.region && layout->arrays[i].start == array.start)
            return i;
    array.name = draft->names.items[pointer->param];
    if (draft->launch->params[pointer->param].count != sizeof(void *))
        array.name =
            take_name(draft, reading_format(&draft->reading, "%.32s_%d", array.name, pointer->at));
    layout->arrays[layout->count] = array;
    return layout->count++;
}

static void add_variable(Draft *draft, int region) {
    const Region *variable = &draft->launch->regions[region];
    const char *name =
        name_without_scope(&draft->reading, name_of_kernel(&draft->reading, variable->variable));
    draft->layout.arrays[draft->layout.count++] =
        (SavedArray){take_name(draft, name), region, .bytes = variable->bytes, .type = SEGOPS_U8};
}

void layout_make(Draft *draft, int whole) {
    const SavedLaunch *launch = draft->launch;
    Layout *layout = &draft->layout;
    layout->count = 0;
    draft->names.count = launch->param_count;
    for (int i = 0; i < launch->pointer_count; i++)
        layout->array_of[i] =
            add_array(draft, &launch->pointers[i],
                      whole == ALL_REGIONS || whole == launch->pointers[i].region);
    for (int i = 0; i < layout->count; i++)
        set_type(draft, i);
    for (int i = 0; i < launch->region_count; i++)
        if (launch->regions[i].variable)
            add_variable(draft, i);
}
