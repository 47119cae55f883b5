/* `{in: float4, count: n}` stands for `{in: f32, count: 4 * n, align: 16}`. */
#include "base/types.h"
#include "runtime/space/reader.h"

enum { LARGEST_ALIGNMENT = 16 };

static const struct {
    const char *stem;
    segops_type type;
} vectors[] = {{"char", SEGOPS_I8},          {"uchar", SEGOPS_U8},
               {"short", SEGOPS_I16},        {"ushort", SEGOPS_U16},
               {"int", SEGOPS_I32},          {"uint", SEGOPS_U32},
               {"long", SEGOPS_I64},         {"ulong", SEGOPS_U64},
               {"longlong", SEGOPS_I64},     {"ulonglong", SEGOPS_U64},
               {"half", SEGOPS_F16},         {"__half", SEGOPS_F16},
               {"nv_bfloat16", SEGOPS_BF16}, {"__nv_bfloat16", SEGOPS_BF16},
               {"float", SEGOPS_F32},        {"double", SEGOPS_F64}};

/* Returns the lanes, or 0. */
static int parse_vector(const char *name, segops_type *type) {
    for (size_t i = 0; i < COUNT_OF(vectors); i++) {
        size_t length = strlen(vectors[i].stem);
        *type = vectors[i].type;
        if (strncmp(name, vectors[i].stem, length) == 0 && name[length] >= '2' &&
            name[length] <= '4' && !name[length + 1])
            return name[length] - '0';
    }
    return 0;
}

static const Item *text_at(Reading *reading, const Item *where, const char *text) {
    return item_new(reading, ITEM_TEXT, where->place, text);
}

/* A count grows, and a shape gets one more dimension. */
static const Item *with_lanes(Reading *reading, const Item *size, int lanes, bool is_shape) {
    const Item *dims = item_list(reading, size);
    if (!is_shape)
        return dims->count == 1 ? text_at(reading, size,
                                          reading_format(reading, "%d * (%s)", lanes,
                                                         dims->entries->value->text))
                                : size;
    Item *longer = item_new(reading, ITEM_LIST, size->place, "");
    for (int i = 0; i < dims->count; i++)
        item_add(reading, longer, NULL, dims->entries[i].value);
    item_add(reading, longer, NULL, text_at(reading, size, reading_format(reading, "%d", lanes)));
    return longer;
}

const Item *expand_vector_type(OpReader *reader, const Item *array, const char *key) {
    Reading *reading = reader->reading;
    const Item *name = item_get(array, key);
    segops_type type;
    int lanes = name ? parse_vector(name->text, &type) : 0;
    if (!lanes || scope_find(reader->op->scope, name->text, strlen(name->text)))
        return array;
    Item *expanded = item_new(reading, ITEM_MAP, array->place, "");
    for (const Entry *entry = array->entries; entry < array->entries + array->count; entry++) {
        const Item *value =
            entry->value == name ? text_at(reading, name, type_info[type].name) : entry->value;
        if (word_position(WORDS("count", "shape", "valid"), entry->key->text) >= 0)
            value = with_lanes(reading, value, lanes, item_get(array, "shape"));
        item_add(reading, expanded, entry->key, value);
    }
    int bytes = type_info[type].bytes * (lanes == 3 ? 1 : lanes);
    if (!item_get(array, "align"))
        item_add(reading, expanded, text_at(reading, name, "align"),
                 text_at(reading, name,
                         reading_format(reading, "%d",
                                        bytes < LARGEST_ALIGNMENT ? bytes : LARGEST_ALIGNMENT)));
    return expanded;
}
