/* The arguments of a T1 file, and their data. */
#include "base/types.h"
#include "runtime/space/space.h"
#include "runtime/space/t1_translator.h"

#include <inttypes.h>
#include <math.h>

/* `lanes` is 4 for "float4". */
static const Item *element_type(const Translator *t1, const Item *item, int64_t *lanes) {
    static const char *const types[][2] = {{"bool", "u8"},    {"int8", "i8"},    {"uint8", "u8"},
                                           {"int16", "i16"},  {"uint16", "u16"}, {"int32", "i32"},
                                           {"uint32", "u32"}, {"int64", "i64"},  {"uint64", "u64"},
                                           {"half", "f16"},   {"float", "f32"},  {"double", "f64"}};
    const char *name = item_text(t1->reading, item, "Type");
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (strncmp(name, types[i][0], strlen(types[i][0])) != 0)
            continue;
        const char *rest = name + strlen(types[i][0]);
        *lanes = 1;
        if (!*rest ||
            (types[i][1][0] == 'f' && word_position(WORDS("2", "3", "4", "8", "16"), rest) >= 0 &&
             text_to_int(rest, lanes)))
            return text_at(t1, item, types[i][1]);
    }
    t1_refuse(t1, item, "Type", "use an integer or floating-point type");
}

/* Where random values end, or NULL for the usual bound. Integers below 1 would all be 0. */
static const Item *random_bound(const Translator *t1, const Item *argument) {
    const Item *value = optional(argument, "FillValue");
    const char *type = optional(argument, "Type")->text;
    double bound = 0;
    bool is_number = value && text_to_real(value->text, &bound);
    if (strcmp(type, "bool") == 0 || (strstr(type, "int") && bound == 1))
        return text_at(t1, argument, "2");
    return is_number && bound == 0 ? NULL : value;
}

/* A Generator or a BinaryRaw file, or NULL for another FillType. */
static Item *translate_data_source(const Translator *t1, const Item *argument) {
    const Item *type = optional(argument, "FillType");
    int kind = type ? word_position(WORDS("Generator", "BinaryRaw"), type->text) : -1;
    if (kind < 0)
        return NULL;
    Item *fill = collection_at(t1, argument, ITEM_MAP);
    set(t1, fill, kind ? "raw" : "formula",
        item_need(t1->reading, argument, "DataSource", "an argument"));
    return fill;
}

static const Item *translate_fill(const Translator *t1, const Item *argument) {
    const Item *type = optional(argument, "FillType"), *value = optional(argument, "FillValue");
    const Item *zero = text_at(t1, argument, "0");
    Item *fill = translate_data_source(t1, argument);
    if (fill)
        return fill;
    fill = collection_at(t1, argument, ITEM_MAP);
    if (!type || strcmp(type->text, "Constant") == 0) {
        set(t1, fill, "constant", value ? value : zero);
    } else if (strcmp(type->text, "Random") != 0) {
        t1_refuse(t1, type, "FillType", "use Constant, Random, Generator or BinaryRaw");
    } else if ((value = random_bound(t1, argument))) {
        Item *range = collection_at(t1, value, ITEM_LIST);
        item_add(t1->reading, range, NULL, zero);
        item_add(t1->reading, range, NULL, value);
        set(t1, fill, "uniform", range);
    }
    return fill;
}

static const Item *references_of(const Translator *t1) {
    return item_list(t1->reading, optional(t1->kernel, "ReferenceArguments"));
}

/* Where there are references, a vector that has none and no AccessType is only read. */
static bool is_unchecked(const Translator *t1, const Item *argument) {
    const Item *references = references_of(t1), *name = optional(argument, "Name");
    for (int i = 0; name && i < references->count; i++) {
        const Item *target = optional(references->entries[i].value, "TargetName");
        if (target && strcmp(target->text, name->text) == 0)
            return false;
    }
    return references->count > 0;
}

/* One tolerance serves all outputs, so the first reference sets it. */
static void translate_references(const Translator *t1, Item *space) {
    Reading *reading = t1->reading;
    const Item *list = references_of(t1);
    if (!list->count)
        return;
    Item *reference = collection_at(t1, list, ITEM_MAP), *files = collection_at(t1, list, ITEM_MAP);
    for (int i = 0; i < list->count; i++) {
        const Item *given = item_map(reading, list->entries[i].value, "a reference");
        const Item *type = item_need(reading, given, "FillType", "a reference");
        Item *fill = translate_data_source(t1, given);
        if (!fill && strcmp(type->text, "Constant") != 0)
            t1_refuse(t1, type, "reference FillType", "use Constant, Generator or BinaryRaw");
        if (!fill)
            set(t1, fill = collection_at(t1, given, ITEM_MAP), "formula",
                item_need(reading, given, "FillValue", "a reference"));
        item_add(reading, files, item_need(reading, given, "TargetName", "a reference"), fill);
    }
    set(t1, reference, "files", files);
    set(t1, space, "reference", reference);
    const Item *method = optional(list->entries[0].value, "ValidationMethod");
    Item *tolerance = collection_at(t1, list, ITEM_MAP);
    set(t1, tolerance, method && strstr(method->text, "Relative") ? "rel" : "abs",
        optional(list->entries[0].value, "ValidationThreshold"));
    set(t1, space, "tolerance", tolerance->count ? tolerance : NULL);
}

/* T1 does not promise that every element of an output is written, so each is `inout`. */
static const char *array_role(const Translator *t1, const Item *argument, bool is_symbol) {
    const Item *memory = optional(argument, "MemType"), *access = optional(argument, "AccessType");
    if (memory && strcmp(memory->text, "Constant") != 0)
        t1_refuse(t1, memory, "MemType", "use global or Constant memory");
    if (memory || is_symbol)
        return "constant";
    bool read_only = item_choice(t1->reading, access, "AccessType",
                                 WORDS("ReadWrite", "WriteOnly", "ReadOnly")) == 2;
    bool output = item_flag(t1->reading, optional(argument, "Output"), "Output", false);
    read_only |= !access && is_unchecked(t1, argument);
    return read_only && !output ? "in" : "inout";
}

/* The bits of a float of this size. A half is rounded toward zero, and saturates. */
static uint64_t float_bits(double value, int bytes) {
    union {
        double real;
        float single;
        uint64_t bits;
    } number = {.bits = 0};
    if (bytes == 2) {
        double size = fmin(fabs(value), 65504);
        int exponent = size < 0x1p-14 ? -14 : ilogb(size);
        return (signbit(value) ? 0x8000U : 0) + ((unsigned)(exponent + 14) << 10) +
               (unsigned)ldexp(size, 10 - exponent);
    }
    if (bytes == 4)
        number.single = (float)value;
    else
        number.real = value;
    return number.bits;
}

/* A vector is passed as its bits. As in a complex number, FillValue is its first lane. */
static void translate_scalar(const Translator *t1, const Item *argument, const Item *type,
                             int64_t lanes, Item *arg) {
    const Item *value = item_need(t1->reading, argument, "FillValue", "a scalar");
    if (lanes > 1) {
        int lane_bytes = type_info[type_by_name(type->text)].bytes, bytes = lane_bytes * (int)lanes;
        double number;
        if (bytes != 4 && bytes != 8 && bytes != 16)
            t1_refuse(t1, optional(argument, "Type"), "scalar Type",
                      "pass each lane as an argument");
        if (!text_to_real(value->text, &number))
            reading_fail(t1->reading, value->place, "this FillValue must be a number");
        type = text_at(t1, type, bytes == 4 ? "u32" : bytes == 8 ? "u64" : "b128");
        value = text_at(
            t1, value,
            reading_format(t1->reading, "%" PRId64, (int64_t)float_bits(number + 0.0, lane_bytes)));
    }
    set(t1, arg, "scalar", type);
    set(t1, arg, "value", value);
}

/* The space's `args`, its one data set, and the step's `args`. */
typedef struct {
    Item *declared, *fills, *passed;
} Arguments;

static void translate_argument(const Translator *t1, const Item *argument, const Item *name,
                               Arguments *arguments) {
    enum { SCALAR, VECTOR, SYMBOL, LOCAL };
    Reading *reading = t1->reading;
    const Item *memory = item_need(reading, argument, "MemoryType", "an argument");
    int kind =
        item_choice(reading, memory, "MemoryType", WORDS("Scalar", "Vector", "Symbol", "Local"));
    if (kind == LOCAL)
        t1_refuse(t1, memory, "MemoryType", "give its bytes as SharedMemory");
    int64_t lanes;
    const Item *type =
        element_type(t1, item_need(reading, argument, "Type", "an argument"), &lanes);
    Item *arg = collection_at(t1, argument, ITEM_MAP);
    if (kind == SCALAR) {
        translate_scalar(t1, argument, type, lanes, arg);
    } else {
        const Item *size = kind == SYMBOL ? optional(argument, "Size")
                                          : item_need(reading, argument, "Size", "a vector");
        const char *count =
            reading_format(reading, "%s * %d", t1_size(t1, size, "Size"), (int)lanes);
        set(t1, arg, array_role(t1, argument, kind == SYMBOL), type);
        set(t1, arg, "count", text_at(t1, size ? size : argument, count));
        set(t1, arg, "align", text_at(t1, argument, "256")); /* as other tuners allocate */
        item_add(reading, arguments->fills, name, translate_fill(t1, argument));
    }
    item_add(reading, arguments->declared, name, arg);
    if (kind != SYMBOL)
        item_add(reading, arguments->passed, NULL, name);
}

/* A Name is free text, and may be that of a parameter or of another argument. */
static const Item *argument_name(const Translator *t1, const Item *argument, const Item *declared) {
    const Item *name = optional(argument, "Name");
    size_t length = name ? word_length(name->text) : 0;
    if (length && length < MAX_NAME_BYTES && !name->text[length] &&
        !item_get(t1->params, name->text) && !item_get(declared, name->text))
        return name;
    return text_at(t1, argument, reading_format(t1->reading, "arg%d", declared->count));
}

const Item *t1_translate_arguments(const Translator *t1, Item *space) {
    Reading *reading = t1->reading;
    const Item *list = item_list(reading, optional(t1->kernel, "Arguments"));
    item_check_count(reading, list, MAX_ARGS, "arguments");
    Arguments arguments = {collection_at(t1, list, ITEM_MAP), collection_at(t1, list, ITEM_MAP),
                           collection_at(t1, list, ITEM_LIST)};
    for (int i = 0; i < list->count; i++) {
        const Item *argument = item_map(reading, list->entries[i].value, "an argument");
        translate_argument(t1, argument, argument_name(t1, argument, arguments.declared),
                           &arguments);
    }
    Item *data = collection_at(t1, list, ITEM_MAP);
    set(t1, data, "given", arguments.fills);
    set(t1, space, "args", arguments.declared);
    set(t1, space, "data", data);
    translate_references(t1, space);
    return arguments.passed;
}
