/* The text of a captured launch's space. */
#include "base/json.h"
#include "base/types.h"
#include "runtime/expr/lex.h"
#include "runtime/plan/number.h"
#include "tuner/capture/draft.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { BYTES_PER_LINE = 32, FLOAT_DIGITS = 9, WARP = 32, MOST_THREADS = 1024 };

typedef struct {
    Draft *draft;
    Reading *reading;
    const SavedLaunch *launch;
    const FoundSource *source;
    bool is_trial;
    Buffer text;
} Writer;

#define ADD(...) buffer_printf(&writer->text, __VA_ARGS__)

const char *text_quoted(Reading *reading, const char *text) {
    json_t *string = json_of_bytes(text);
    char *quoted = json_dumps(string, JSON_ENCODE_ANY);
    buffer_printf(&reading->scratch, "%s", quoted ? quoted : "");
    free(quoted);
    json_decref(string);
    return reading_take_scratch(reading);
}

void text_of_compiling(Reading *reading, const FoundSource *source, Buffer *text) {
    Texts options = source->unit.options;
    buffer_printf(text, "source: %s\n%s%s", text_quoted(reading, source->unit.path),
                  source->compiler == COMPILER_NVCC ? "compiler: nvcc\n" : "",
                  options.count ? "options:\n" : "");
    for (int i = 0; i < options.count; i++)
        buffer_printf(text, "  - %s\n", text_quoted(reading, options.items[i]));
}

/* The shortest digits that give the same float. */
static double tidy_float(double value) {
    char digits[32];
    for (int count = 1; count <= FLOAT_DIGITS; count++) {
        snprintf(digits, sizeof digits, "%.*g", count, value);
        if ((float)strtod(digits, NULL) == (float)value)
            return strtod(digits, NULL);
    }
    return value;
}

static bool holds_pointer(const SavedLaunch *launch, int param) {
    for (int i = 0; i < launch->pointer_count; i++)
        if (launch->pointers[i].param == param)
            return true;
    return false;
}

/* NULL where an expression cannot give the parameter's very bits. */
static const char *number_of(const Writer *writer, int index) {
    const SavedParam *param = &writer->launch->params[index];
    ParamType type = writer->source->types[index];
    if (!writer->source->has_types || !param_is_number(type) ||
        holds_pointer(writer->launch, index))
        return NULL;
    uint64_t word = 0;
    memcpy(&word, param->bytes, type.bytes);
    long double value = number_load(type, word);
    if (type.kind != ELEMENT_FLOAT && type.kind != ELEMENT_BFLOAT)
        return fabsl(value) <= INT64_MAX ? reading_format(writer->reading, "%.0Lf", value) : NULL;
    if (!isfinite(value) || (value == 0 && word))
        return NULL;
    text_print_real(type.bytes == 4 ? tidy_float((double)value) : (double)value,
                    &writer->reading->scratch);
    return reading_take_scratch(writer->reading);
}

static void add_numbers(Writer *writer) {
    const char *heading = "\nlet:\n";
    for (int i = 0; i < writer->launch->param_count; i++) {
        const char *number = number_of(writer, i);
        if (number)
            ADD("%s  %s: %s\n", heading, writer->draft->names.items[i], number);
        heading = number ? "" : heading;
    }
}

static void add_block_params(Writer *writer) {
    const unsigned *block = writer->launch->geometry.block;
    ADD("\n# To tune the block size, list more values. The grid keeps the number of "
        "threads.\nparams:\n");
    for (int i = 0; i < 3; i++) {
        if (i && block[i] == 1)
            continue;
        ADD("  block_%c: [%u]   # such as [%u", "xyz"[i], block[i], block[i]);
        unsigned others = (unsigned)geometry_threads(&writer->launch->geometry) / block[i];
        for (unsigned size = 1; size * others <= MOST_THREADS; size *= 2)
            if (size != block[i] && size * others >= WARP)
                ADD(", %u", size);
        ADD("]\n");
    }
}

static const char *first_template_number(const char *name) {
    for (const char *at = name; (at = strpbrk(at, "<,"));) {
        at += 1 + (at[1] == ' ');
        if (is_digit(*at))
            return at;
    }
    return NULL;
}

static void add_examples(Writer *writer) {
    const char *name = writer->draft->name, *number = first_template_number(name);
    const FoundSource *source = writer->source;
    if (number) {
        int digits = (int)strspn(number, "0123456789");
        ADD("  # To tune a template argument, add a parameter and name it in the step:\n"
            "  # variant: [%.*s, %lld]\n  #   kernel: \"%.*s{variant}%s\"\n",
            digits, number, strtoll(number, NULL, 10) / 2, (int)(number - name), name,
            number + strspn(number, "0123456789ul"));
    }
    ADD("  # To tune a macro that the source leaves open with #ifndef, add a parameter and give "
        "the step\n"
        "  # the macro:\n  # setting: [%s, %lld]\n  #   defines: {%s: setting}\n",
        source->macro ? source->macro_value : "4",
        source->macro ? strtoll(source->macro_value, NULL, 10) / 2 : 2,
        source->macro ? source->macro : "NAME");
}

static void add_variable(Writer *writer, const SavedArray *array) {
    kernel_source_name(writer->launch->regions[array->region].variable, &writer->reading->scratch);
    ADD(", symbol: %s}\n", text_quoted(writer->reading, reading_take_scratch(writer->reading)));
}

static void add_array(Writer *writer, const SavedArray *array) {
    static const char *const roles[] = {"in", "out", "inout", "constant"};
    const Region *region = &writer->launch->regions[array->region];
    ADD("  %s: {%s: %s, count: %" PRId64, array->name, roles[array->role],
        type_info[array->type].name, array->kept_bytes / type_info[array->type].bytes);
    if (array->role == ARG_CONSTANT) {
        add_variable(writer, array);
        return;
    }
    int64_t address = (region->address + array->start) | REGION_ALIGNMENT;
    ADD(", align: %" PRId64 "}%s\n", address & -address,
        array->is_inferred ? "   # this type fits how it differs from run to run"
        : role_is_output(array->role) && !array->is_typed
            ? "   # of unknown type, so it must match bit for bit"
            : "");
}

static void add_pointer(Writer *writer, int index) {
    const SavedArray *array = &writer->draft->layout.arrays[writer->draft->layout.array_of[index]];
    int64_t offset =
        (writer->launch->pointers[index].offset - array->start) / type_info[array->type].bytes;
    ADD("%s", array->name);
    if (offset)
        ADD(" + %" PRId64, offset);
}

/* The program's addresses are blanked, so that the same launch gives the same space. */
static void add_bytes(Writer *writer, int index) {
    const SavedLaunch *launch = writer->launch;
    const SavedParam *param = &launch->params[index];
    char *bytes = reading_copy(writer->reading, param->bytes, (size_t)param->count);
    for (int i = 0; i < launch->pointer_count; i++)
        if (launch->pointers[i].param == index)
            memset(bytes + launch->pointers[i].at, 0, sizeof(void *));
    ADD("bytes: >-   # %s", writer->draft->names.items[index]);
    for (int at = 0; at < param->count; at += BYTES_PER_LINE) {
        ADD("\n          ");
        text_print_bytes(
            bytes + at,
            (size_t)(param->count - at < BYTES_PER_LINE ? param->count - at : BYTES_PER_LINE),
            &writer->text);
    }
    const char *heading = "\n        pointers:";
    for (int i = 0; i < launch->pointer_count; i++)
        if (launch->pointers[i].param == index) {
            ADD("%s\n          %d: ", heading, launch->pointers[i].at);
            add_pointer(writer, i);
            heading = "";
        }
}

/* Where it is passed by its name or as a number, the tuner checks its type. */
static bool add_plain(Writer *writer, int index) {
    const SavedLaunch *launch = writer->launch;
    ParamType type = writer->source->types[index];
    if (number_of(writer, index)) {
        ADD("%s", writer->draft->names.items[index]);
        return true;
    }
    if (!writer->source->has_types || !(type.flags & PARAM_POINTER))
        return false;
    for (int i = 0; i < launch->pointer_count; i++)
        if (launch->pointers[i].param == index) {
            bool suits = writer->draft->layout.arrays[writer->draft->layout.array_of[i]].is_typed ||
                         type.kind <= ELEMENT_VOID;
            if (suits)
                add_pointer(writer, i);
            return suits;
        }
    bool is_null = memcmp(launch->params[index].bytes, &(void *){NULL}, sizeof(void *)) == 0;
    if (is_null)
        ADD("0   # %s", writer->draft->names.items[index]);
    return is_null;
}

static void add_geometry(Writer *writer) {
    const Geometry *geometry = &writer->launch->geometry;
    int rank = 3;
    while (rank > 1 && geometry->block[rank - 1] == 1 && geometry->grid[rank - 1] == 1)
        rank--;
    for (int is_grid = 0; is_grid < 2; is_grid++) {
        ADD("    %s: %s", is_grid ? "grid" : "block", rank > 1 ? "[" : "");
        for (int i = 0; i < rank; i++) {
            if (i && geometry->block[i] == 1)
                ADD("%u", is_grid ? geometry->grid[i] : 1);
            else if (is_grid)
                ADD("\"ceil_div(%u * %u, block_%c)\"", geometry->grid[i], geometry->block[i],
                    "xyz"[i]);
            else
                ADD("block_%c", "xyz"[i]);
            ADD("%s", i + 1 < rank ? ", " : rank > 1 ? "]\n" : "\n");
        }
    }
    if (geometry->shared_bytes)
        ADD("    shared: %u   # bytes; if they follow the block, make this an expression\n",
            geometry->shared_bytes);
    if (geometry_cluster_blocks(geometry) > 1)
        ADD("    cluster: [%u, %u, %u]\n", geometry->cluster[0], geometry->cluster[1],
            geometry->cluster[2]);
    if (geometry->cooperative)
        ADD("    cooperative: true\n");
}

static void add_step(Writer *writer) {
    ADD("\nlaunch:\n  - kernel: %s\n", text_quoted(writer->reading, writer->draft->name));
    add_geometry(writer);
    ADD("    args:\n");
    for (int i = 0; i < writer->launch->param_count; i++) {
        ADD("      - ");
        if (!add_plain(writer, i))
            add_bytes(writer, i);
        ADD("\n");
    }
}

static void add_files(Writer *writer, bool after) {
    const Draft *draft = writer->draft;
    size_t skipped =
        writer->is_trial ? 0 : (size_t)(strrchr(draft->folder, '/') + 1 - draft->folder);
    bool has_nan = false;
    for (const SavedArray *array = draft->layout.arrays;
         array < draft->layout.arrays + draft->layout.count; array++) {
        if (array_has_file(array, after))
            ADD("    %s: {raw: %s}\n", array->name,
                text_quoted(writer->reading, array_path(draft, array, after).text + skipped));
        has_nan |= array->has_nan;
    }
    if (has_nan && !after)
        ADD("    expect_nan: true\n");
}

const char *text_of_space(Draft *draft, const FoundSource *source, bool is_trial) {
    Writer *writer = &(Writer){draft, &draft->reading, draft->launch, source, is_trial, {0}};
    ADD("# A launch that `segtune capture` saved. Its values are the default, and every other\n"
        "# configuration must give its results. A winner is checked for this launch alone.\n"
        "op: %.*s\n",
        MAX_NAME_BYTES - 1, basename(draft->folder));
    text_of_compiling(writer->reading, source, &writer->text);
    ADD("%s", is_trial ? "" : "tune_compiler: true\n");
    add_block_params(writer);
    add_examples(writer);
    add_numbers(writer);
    ADD("\nargs:\n");
    for (int i = 0; i < draft->layout.count; i++)
        if (draft->layout.arrays[i].role != ARG_SCRATCH)
            add_array(writer, &draft->layout.arrays[i]);
    add_step(writer);
    ADD("\ndata:\n  captured:\n");
    add_files(writer, false);
    ADD("\nreference:\n  files:\n");
    add_files(writer, true);
    buffer_append(&draft->reading.scratch, writer->text.data, writer->text.length);
    draft->reading.scratch.failed |= writer->text.failed;
    buffer_free(&writer->text);
    return reading_take_scratch(&draft->reading);
}
