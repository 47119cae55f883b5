/* The keys `reference`, `compare`, `tolerance` and `data`: how candidates are fed and checked. */
#include "runtime/space/reader.h"

static int read_output_name(OpReader *reader, const Item *key, const char *what) {
    int position = read_arg_name(reader, key, what);
    const Arg *arg = &reader->op->args[position];
    if (!role_is_output(arg->role) || arg->is_partial)
        reading_fail(reader->reading, key->place, "'%s' is not an output%s", key->text,
                     arg->is_partial ? " that is compared" : "");
    return position;
}

/* In the order of FillKind, after FILL_DEFAULT. */
#define GENERATORS "uniform", "normal", "zipf", "ramp", "constant", "bits", "file", "raw", "formula"
static const char *const generators[] = {GENERATORS, NULL};

static const Expr *read_formula(OpReader *reader, const Item *item) {
    int offset = offsetof(Batch, FORMULA_INDEX);
    Scope index = {.name = "i",
                   .node = node_variable(reader->reading, DO_BATCH, offset, "i", NULL, 0),
                   .outer = reader->op->scope};
    Uses allowed = USES_SHAPE;
    allowed.batch = true;
    reader->op->scope = &index;
    const Expr *formula = read_expr(reader, item, "formula", KIND_NUMBER, allowed);
    reader->op->scope = index.outer;
    return formula;
}

static void read_generator(OpReader *reader, const Item *map, Fill *fill) {
    Reading *reading = reader->reading;
    const char *name = generators[fill->kind - 1];
    const Item *item = item_get(map, name);
    switch (fill->kind) {
    case FILL_FORMULA:
        fill->first = read_formula(reader, item);
        break;
    case FILL_FILE:
    case FILL_RAW:
        fill->path = read_path(reader, item, name);
        break;
    case FILL_BITS:
        if (!item_flag(reading, item, name, true))
            fill->kind = FILL_DEFAULT;
        break;
    case FILL_ZIPF:
        fill->first =
            at_least(reader, read_expr(reader, item, name, KIND_INT, USES_SHAPE), name, 1);
        break;
    case FILL_CONSTANT:
        fill->first = read_expr(reader, item, name, KIND_NUMBER, USES_SHAPE);
        break;
    default:
        if (item->kind != ITEM_LIST || item->count != 2)
            reading_fail(reading, item->place, "'%s' takes a list of two numbers: %s", name,
                         fill->kind == FILL_NORMAL ? "[mean, sd]" : "[lo, hi]");
        fill->first = read_expr(reader, item->entries[0].value, name, KIND_NUMBER, USES_SHAPE);
        fill->second = read_expr(reader, item->entries[1].value, name, KIND_NUMBER, USES_SHAPE);
    }
}

/* A .npy file's path, or a generator that the host runs. */
static Fill read_expected(OpReader *reader, const Entry *entry) {
    if (entry->value->kind != ITEM_MAP)
        return (Fill){.kind = FILL_FILE, .path = read_path(reader, entry->value, entry->key->text)};
    const char *const *kinds = generators + FILL_FILE - 1;
    const Item *map = item_fields(reader->reading, entry->value, "an expected output", kinds);
    Fill fill = {.kind = (FillKind)(FILL_FILE + item_one_of(reader->reading, map, kinds))};
    if (fill.kind < FILL_FILE)
        reading_fail(reader->reading, map->place, "this needs 'file', 'raw' or 'formula'");
    read_generator(reader, map, &fill);
    return fill;
}

static const Fill *read_reference_files(OpReader *reader, const Item *item) {
    Reading *reading = reader->reading;
    const Op *op = reader->op;
    const Item *map = item_map(reading, item, "'files'");
    Fill *files = NEW_ARRAY(reading, Fill, op->arg_count);
    for (int i = 0; i < map->count; i++) {
        const Entry *entry = &map->entries[i];
        int arg = read_output_name(reader, entry->key, "files");
        files[arg] = read_expected(reader, entry);
    }
    for (int i = 0; i < op->arg_count; i++)
        if (role_is_output(op->args[i].role) && !op->args[i].is_partial && !files[i].kind)
            reading_fail(reading, map->place, "the output '%s' needs a file", op->args[i].name);
    return files;
}

static Bounds read_bounds(OpReader *reader, const Item *map) {
    return (Bounds){
        at_least(reader, read_field(reader, map, "rel", KIND_NUMBER, USES_SHAPE), "rel", 0),
        at_least(reader, read_field(reader, map, "abs", KIND_NUMBER, USES_SHAPE), "abs", 0)};
}

static void read_tolerance(OpReader *reader, Reference *reference) {
    Reading *reading = reader->reading;
    const Op *op = reader->op;
    const char *keys[MAX_ARGS + 3] = {"rel", "abs"};
    for (int i = 0, count = 2; i < op->checked_arg_count; i++)
        if (role_is_output(op->args[i].role))
            keys[count++] = op->args[i].name;
    const Item *map =
        item_fields(reading, item_get(reader->keys, "tolerance"), "'tolerance'", keys);
    reference->tolerance = read_bounds(reader, map);
    Bounds *own = NULL;
    for (int i = 0; i < map->count; i++) {
        const Entry *entry = &map->entries[i];
        if (word_position(keys, entry->key->text) < 2)
            continue;
        own = own ? own : NEW_ARRAY(reading, Bounds, op->arg_count);
        own[read_output_name(reader, entry->key, "tolerance")] =
            read_bounds(reader, item_fields(reading, entry->value, "an output's tolerance",
                                            WORDS("rel", "abs")));
    }
    reference->own_tolerances = own;
}

/* An `out` array that its steps name is a partial result. */
static void read_compare(OpReader *reader, const ScannedSource *source) {
    Op *op = reader->op;
    const Item *map = item_get(reader->keys, "compare");
    if (op->checked_arg_count > op->call_arg_count)
        op->reference.compare = read_program(
            reader, source, item_need(reader->reading, map, "launch", "'compare'"), FOR_COMPARE);
    for (int i = 0; i < op->call_arg_count; i++) {
        Arg *arg = &reader->args[i];
        arg->is_partial = arg->role == ARG_OUT && program_names_arg(&op->reference.compare, i);
        if (arg_varies(arg) && !arg->is_partial && !arg->valid)
            reading_fail(reader->reading, arg->count->place,
                         "the size of '%s' depends on a parameter, so say how to check it: give "
                         "its 'valid' part, or reduce it under 'compare'",
                         arg->name);
    }
}

bool checks_have_call(const OpReader *reader) {
    Reading *reading = reader->reading;
    bool found =
        steps_have_call(reading, item_get(item_get(reader->keys, "reference"), "launch")) ||
        steps_have_call(reading, item_get(item_get(reader->keys, "compare"), "launch"));
    const Item *sets = item_map(reading, item_get(reader->keys, "data"), "'data'");
    for (int i = 0; i < sets->count; i++)
        found = found || steps_have_call(reading, item_get(sets->entries[i].value, "setup"));
    return found;
}

const ScannedSource *read_reference(OpReader *reader, const ScannedSource *own) {
    Reading *reading = reader->reading;
    Reference *reference = &reader->op->reference;
    const Item *map = item_fields(reading, item_get(reader->keys, "reference"), "'reference'",
                                  WORDS("source", "launch", "files"));
    const Item *path = item_get(map, "source");
    const ScannedSource *source = path ? read_source(reader, path, checks_have_call(reader)) : own;
    read_compare(reader, source);
    int form = item_one_of(reading, map, WORDS("launch", "files"));
    if (form == 0) {
        reference->kind = REFERENCE_STEPS;
        reference->program = read_program(reader, source, item_get(map, "launch"), FOR_REFERENCE);
    } else if (form == 1) {
        reference->kind = REFERENCE_FILES;
        reference->expected = read_reference_files(reader, item_get(map, "files"));
    } else if (path && !reference->compare.step_count) {
        reading_fail(reading, map->place, "'reference' needs 'launch' or 'files'");
    }
    read_tolerance(reader, reference);
    return source;
}

static void refuse_key(Reading *reading, const Item *map, const char *key, const char *owner) {
    const Entry *entry = item_entry(map, key);
    if (entry)
        reading_fail(reading, entry->key->place, "only %s takes '%s'", owner, key);
}

static Fill read_fill(OpReader *reader, const Entry *entry, const Arg *arg) {
    Reading *reading = reader->reading;
    if (arg->role == ARG_OUT)
        reading_fail(reading, entry->key->place,
                     "'%s' is only written, so it takes no data; make it 'inout' if it is read",
                     arg->name);
    const Item *map =
        item_fields(reading, entry->value, "a generator",
                    WORDS(GENERATORS, "power", "jitter", "run", "scale", "special", "lengths"));
    Fill fill = {.kind = (FillKind)(item_one_of(reading, map, generators) + 1)};
    if (arg->role == ARG_SCALAR && (fill.kind != FILL_CONSTANT || map->count > 1))
        reading_fail(reading, map->place, "the scalar '%s' takes only 'constant'", arg->name);
    if (fill.kind != FILL_RAMP) {
        refuse_key(reading, map, "power", "a ramp");
        refuse_key(reading, map, "jitter", "a ramp");
    }
    for (int i = 0; fill.kind > FILL_FILE && i < 3; i++)
        refuse_key(reading, map, WORDS("run", "scale", "special")[i], "a drawn generator");
    if (arg->role != ARG_LIST)
        refuse_key(reading, map, "lengths", "a list");
    if (fill.kind != FILL_DEFAULT)
        read_generator(reader, map, &fill);
    fill.power =
        at_least(reader, read_field(reader, map, "power", KIND_NUMBER, USES_SHAPE), "power", 0);
    fill.run = at_least(reader, read_field(reader, map, "run", KIND_INT, USES_SHAPE), "run", 1);
    fill.scale = read_field(reader, map, "scale", KIND_NUMBER, USES_SHAPE);
    fill.special =
        at_least(reader, read_field(reader, map, "special", KIND_NUMBER, USES_SHAPE), "special", 0);
    fill.jitter = item_flag(reading, item_get(map, "jitter"), "jitter", false);
    fill.lengths = (Lengths)item_choice(reading, item_get(map, "lengths"), "lengths",
                                        WORDS("random", "equal", "skewed"));
    return fill;
}

static void read_set_shape(OpReader *reader, const Item *item, DataSet *set) {
    const Op *op = reader->op;
    const char *names[MAX_AXES + 1] = {0};
    for (int i = 0; i < op->axis_count; i++)
        names[i] = op->axes[i].name;
    const Item *map = item_fields(reader->reading, item, "a data set's shape", names);
    for (int i = 0; i < op->axis_count; i++) {
        const Axis *axis = &op->axes[i];
        const Item *value = item_get(map, axis->name);
        if (value && axis->from)
            reading_fail(reader->reading, value->place,
                         "'%s' is derived; set the axes that it comes from", axis->name);
        unsigned kind = axis->values ? 1U << axis->values[0].kind : KIND_INT;
        const Expr *expr = set->shape[i] = read_expr(reader, value, axis->name, kind, USES_SHAPE);
        if (value && axis->values && expr->root->operation == DO_CONSTANT)
            find_value(reader->reading, value->place, expr->root->constant, axis->name,
                       axis->values, axis->value_count);
    }
}

static DataSet read_set(OpReader *reader, const ScannedSource *setup_source, const char *name,
                        const Item *item) {
    enum { OWN_KEYS = 5 };
    Reading *reading = reader->reading;
    const Op *op = reader->op;
    const char *keys[OWN_KEYS + MAX_ARGS + 1] = {"when", "timed", "expect_nan", "shape", "setup"};
    for (int i = 0; i < op->call_arg_count; i++)
        keys[OWN_KEYS + i] = op->args[i].name;
    const Item *map = item_fields(reading, item, "a data set", keys);
    Fill *fills = NEW_ARRAY(reading, Fill, op->arg_count);
    for (int i = 0; i < map->count; i++) {
        int arg = word_position(keys, map->entries[i].key->text) - OWN_KEYS;
        if (arg >= 0)
            fills[arg] = read_fill(reader, &map->entries[i], &op->args[arg]);
    }
    DataSet set = {.name = name, .fills = fills};
    set.when = read_field(reader, map, "when", KIND_NUMBER, USES_SHAPE);
    set.timed = item_flag(reading, item_get(map, "timed"), "timed", true);
    set.expect_nan = item_flag(reading, item_get(map, "expect_nan"), "expect_nan", false);
    read_set_shape(reader, item_get(map, "shape"), &set);
    if (item_get(map, "setup"))
        set.setup = read_program(reader, setup_source, item_get(map, "setup"), FOR_SETUP);
    return set;
}

void read_data(OpReader *reader, const ScannedSource *setup_source) {
    Reading *reading = reader->reading;
    Op *op = reader->op;
    const Item *map = item_map(reading, item_get(reader->keys, "data"), "'data'");
    item_check_count(reading, map, MAX_DATA_SETS, "data sets");
    if (map->count > 1 && op->reference.kind == REFERENCE_FILES)
        reading_fail(reading, map->place, "a reference in files fits only one data set");
    op->data_count = map->count ? map->count : 1;
    DataSet *sets = NEW_ARRAY(reading, DataSet, op->data_count);
    op->data = sets;
    bool timed = false;
    for (int i = 0; i < op->data_count; i++) {
        const Entry *entry = map->count ? &map->entries[i] : NULL;
        const char *name = entry ? read_name(reading, entry->key, "a data set") : "uniform";
        sets[i] = read_set(reader, setup_source, name, entry ? entry->value : NULL);
        timed |= sets[i].timed;
    }
    if (!timed)
        reading_fail(reading, map->place, "at least one data set must be timed");
}
