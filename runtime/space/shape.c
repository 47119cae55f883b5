/* The keys `shape`, `require` and `tune_if`. */
#include "base/types.h"
#include "runtime/space/reader.h"

#include <inttypes.h>

static const Item *shape_of(const OpReader *reader) {
    return item_map(reader->reading, item_get(reader->keys, "shape"), "'shape'");
}

/* Spells out the short forms, `dtype: [u8, i32]` and `n: 4096`. */
static const Item *axis_fields(Reading *reading, const Item *item) {
    if (item->kind == ITEM_MAP)
        return item_get(item, "values") ? item_fields(reading, item, "an axis with values",
                                                      WORDS("values", "tune", "key", "from"))
                                        : item_fields(reading, item, "a size",
                                                      WORDS("up_to", "at", "from", "min", "max",
                                                            "multiple_of", "values"));
    bool choice =
        item->kind == ITEM_LIST || is_list_text(item->text) || type_by_name(item->text) >= 0;
    Item *fields = item_new(reading, ITEM_MAP, item->place, "");
    item_add(reading, fields, item_new(reading, ITEM_TEXT, item->place, choice ? "values" : "at"),
             item);
    return fields;
}

static void declare_choice(Reading *reading, const Item *fields, Axis *axis) {
    const Item *declared = item_get(fields, "values"), *tune = item_get(fields, "tune");
    Values values = read_values(reading, declared, axis->name, MAX_AXIS_VALUES);
    if (values.items[0].kind == VALUE_FLOAT)
        reading_fail(reading, declared->place, "an axis takes types, symbols or integers");
    axis->values = values.items;
    axis->value_count = values.count;
    axis->keyed = item_flag(reading, item_get(fields, "key"), "key", true);
    Values tuned = tune ? read_values(reading, tune, "tune", MAX_AXIS_VALUES) : values;
    for (int i = 0; i < tuned.count; i++)
        axis->tuned |= UINT64_C(1)
                       << find_value(reading, (tune ? tune : declared)->place, tuned.items[i],
                                     axis->name, values.items, values.count);
}

void declare_axes(OpReader *reader) {
    Reading *reading = reader->reading;
    const Item *shape = shape_of(reader);
    item_check_count(reading, shape, MAX_AXES, "axes");
    reader->op->axes = reader->axes = NEW_ARRAY(reading, Axis, shape->count);
    reader->op->axis_count = shape->count;
    for (int i = 0; i < shape->count; i++) {
        Scope *name = declare(reader, shape->entries[i].key, "an axis");
        const Item *fields = axis_fields(reading, shape->entries[i].value);
        Axis *axis = &reader->axes[i];
        *axis = (Axis){.name = name->name, .max = INT64_MAX, .multiple_of = 1};
        if (item_get(fields, "values"))
            declare_choice(reading, fields, axis);
        else
            axis->keyed = item_get(fields, "up_to");
        name->node =
            node_variable(reading, DO_AXIS, i, axis->name, axis->values, axis->value_count);
    }
}

/* A list in one string, such as a comprehension, becomes a list of items. */
static const Item *edge_items(Reading *reading, const Item *item) {
    if (!is_list_text(item->text))
        return item_list(reading, item);
    Values values = read_values(reading, item, "up_to", MAX_AXIS_VALUES);
    Item *list = item_new(reading, ITEM_LIST, item->place, "");
    for (int i = 0; i < values.count; i++)
        item_add(reading, list, NULL,
                 item_new(reading, ITEM_TEXT, item->place,
                          reading_value_text(reading, values.items[i])));
    return list;
}

static void read_edges(OpReader *reader, const Item *item, Axis *axis) {
    const Item *list = edge_items(reader->reading, item);
    if (list->count == 0)
        reading_fail(reader->reading, item->place, "'up_to' needs at least one edge");
    item_check_count(reader->reading, list, MAX_AXIS_VALUES, "edges");
    const Expr **edges = NEW_ARRAY(reader->reading, const Expr *, list->count);
    for (int i = 0; i < list->count; i++) {
        edges[i] =
            read_expr(reader, list->entries[i].value, "up_to", KIND_INT, (Uses){.gpu = true});
        at_least(reader, edges[i], "up_to", axis->min);
    }
    axis->edges = edges;
    axis->edge_count = list->count;
}

static void finish_size(OpReader *reader, const Item *fields, uint32_t bucket_axes, Axis *axis) {
    axis->min = read_integer(reader, fields, "min", 0, INT64_MAX, 0);
    axis->max = read_integer(reader, fields, "max", axis->min, INT64_MAX, INT64_MAX);
    axis->multiple_of = read_integer(reader, fields, "multiple_of", 1, INT64_MAX, 1);
    if (axis->keyed)
        read_edges(reader, item_get(fields, "up_to"), axis);
    axis->at = read_field(reader, fields, "at", KIND_INT, (Uses){.axes = bucket_axes, .gpu = true});
    if (!axis->at && !axis->keyed && !axis->from)
        reading_fail(reader->reading, fields->place,
                     "the size '%s' needs 'up_to', or 'at' for the value to tune at", axis->name);
    if (!axis->at || axis->at->root->operation != DO_CONSTANT)
        return;
    int64_t at = axis->at->root->constant.integer;
    if (at < axis->min || at > axis->max || at % axis->multiple_of)
        reading_fail(reader->reading, axis->at->place,
                     "%s cannot be tuned at %" PRId64 ": its min, max or multiple_of forbids that",
                     axis->name, at);
}

void finish_axes(OpReader *reader) {
    const Item *shape = shape_of(reader);
    uint32_t known = 0, bucket_axes = 0;
    for (int i = 0; i < shape->count; i++) {
        known |= (uint32_t)!item_get(shape->entries[i].value, "from") << i;
        bucket_axes |= (uint32_t)(reader->axes[i].keyed || reader->axes[i].values) << i;
    }
    reader->op->call_axis_count = __builtin_popcount(known);
    int64_t buckets = 1;
    for (int i = 0; i < shape->count; i++) {
        Axis *axis = &reader->axes[i];
        const Item *fields = axis_fields(reader->reading, shape->entries[i].value);
        unsigned kind = axis->values ? 1U << axis->values[0].kind : KIND_INT;
        axis->from = read_field(reader, fields, "from", kind, (Uses){.axes = known, .gpu = true});
        known |= 1U << i;
        if (!axis->values)
            finish_size(reader, fields, bucket_axes, axis);
        buckets *= axis->keyed ? axis->value_count + axis->edge_count : 1;
        if (buckets > MAX_BUCKETS)
            reading_fail(reader->reading, shape->place, "the shape is over the limit of %d buckets",
                         MAX_BUCKETS);
    }
}

static Requirement read_requirement(OpReader *reader, const Item *item) {
    Reading *reading = reader->reading;
    const Item *message = NULL;
    if (item->kind == ITEM_MAP) {
        item_fields(reading, item, "a precondition", WORDS("that", "else"));
        message = item_get(item, "else");
        item = item_need(reading, item, "that", "a precondition");
    }
    const Expr *that = read_expr(reader, item, "require", KIND_NUMBER, USES_SHAPE);
    return (Requirement){that, message ? item_text(reading, message, "else")
                                       : reading_format(reading, "%s must hold", that->text)};
}

void read_requirements(OpReader *reader) {
    const Item *list = item_list(reader->reading, item_get(reader->keys, "require"));
    Requirement *requirements = NEW_ARRAY(reader->reading, Requirement, list->count);
    for (int i = 0; i < list->count; i++)
        requirements[i] = read_requirement(reader, list->entries[i].value);
    reader->op->requirements = requirements;
    reader->op->requirement_count = list->count;
    reader->op->tune_if = read_field(reader, reader->keys, "tune_if", KIND_NUMBER, USES_SHAPE);
}
