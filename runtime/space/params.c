/* The keys `params`, `constraints`, `try_if`, `defaults` and `baseline`. */
#include "runtime/space/reader.h"

static const Item *params_of(const OpReader *reader) {
    return item_map(reader->reading, item_get(reader->keys, "params"), "'params'");
}

static void declare_param(OpReader *reader, const Entry *entry, int slot) {
    Reading *reading = reader->reading;
    Scope *name = declare(reader, entry->key, "a parameter");
    if (strcmp(name->name, "when") == 0)
        reading_fail(reading, entry->key->place, "'when' cannot name a parameter: defaults use it");
    const Item *item = entry->value;
    if (item->kind == ITEM_MAP) {
        item_fields(reading, item, "a parameter", WORDS("values", "when"));
        item = item_need(reading, item, "values", "a parameter");
    }
    Values values = read_values(reading, item, name->name, MAX_PARAM_VALUES);
    const char **texts = NEW_ARRAY(reading, const char *, values.count);
    for (int i = 0; i < values.count; i++)
        texts[i] = reading_value_text(reading, values.items[i]);
    reader->params[slot] =
        (Param){name->name, values.items, texts, values.count, NULL, entry->key->place};
    name->node = node_variable(reading, DO_PARAM, slot, name->name, values.items, values.count);
}

void declare_params(OpReader *reader) {
    const Item *params = params_of(reader);
    item_check_count(reader->reading, params, MAX_PARAMS, "parameters");
    reader->op->params = reader->params = NEW_ARRAY(reader->reading, Param, params->count);
    reader->op->param_count = params->count;
    for (int i = 0; i < params->count; i++)
        declare_param(reader, &params->entries[i], i);
}

static void read_conditions(OpReader *reader, const Item *list, const char *key,
                            const Expr **conditions) {
    for (int i = 0; i < list->count; i++)
        conditions[i] = read_expr(reader, list->entries[i].value, key, KIND_NUMBER, USES_CONFIG);
}

static void read_constraints(OpReader *reader) {
    Op *op = reader->op;
    const Item *legal = item_list(reader->reading, item_get(reader->keys, "constraints"));
    const Item *tried = item_list(reader->reading, item_get(reader->keys, "try_if"));
    const Expr **all = NEW_ARRAY(reader->reading, const Expr *, legal->count + tried->count);
    read_conditions(reader, legal, "constraints", all);
    read_conditions(reader, tried, "try_if", all + legal->count);
    op->constraints = all;
    op->legal_count = legal->count;
    op->constraint_count = legal->count + tried->count;
}

static Preset read_preset(OpReader *reader, const Item *item) {
    Reading *reading = reader->reading;
    const char *keys[MAX_PARAMS + 2] = {"when"};
    for (int i = 0; i < reader->op->param_count; i++)
        keys[i + 1] = reader->params[i].name;
    const Item *map = item_fields(reading, item, "a configuration", keys);
    Preset preset = {.when = read_field(reader, map, "when", KIND_NUMBER, USES_SHAPE)};
    for (int i = 0; i < reader->op->param_count; i++) {
        const Param *param = &reader->params[i];
        const Item *chosen = item_get(map, param->name);
        if (!chosen)
            continue;
        Values value = {0};
        values_parse(reading, item_snippet(reading, chosen, param->name), &value);
        if (value.count != 1)
            reading_fail(reading, chosen->place, "'%s' takes one value, not a list", param->name);
        preset.config.at[i] = (uint16_t)find_value(reading, chosen->place, value.items[0],
                                                   param->name, param->values, param->value_count);
    }
    return preset;
}

/* An empty list still has room for the configuration of first values. */
static const Preset *read_presets(OpReader *reader, const char *key, int *count) {
    const Item *list = item_list(reader->reading, item_get(reader->keys, key));
    Preset *presets = NEW_ARRAY(reader->reading, Preset, list->count ? list->count : 1);
    for (int i = 0; i < list->count; i++)
        presets[i] = read_preset(reader, list->entries[i].value);
    *count = list->count;
    return presets;
}

void finish_params(OpReader *reader) {
    Op *op = reader->op;
    const Item *params = params_of(reader);
    for (int i = 0; i < params->count; i++) {
        Uses earlier = USES_SHAPE;
        earlier.params = (UINT64_C(1) << i) - 1;
        reader->params[i].when =
            read_field(reader, params->entries[i].value, "when", KIND_NUMBER, earlier);
    }
    read_constraints(reader);
    op->defaults = read_presets(reader, "defaults", &op->default_count);
    if (op->default_count == 0)
        op->default_count = 1;
    op->baselines = read_presets(reader, "baseline", &op->baseline_count);
}
