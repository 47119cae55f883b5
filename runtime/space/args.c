/* The keys `args` and `scratch`, and the outputs of `compare`. */
#include "runtime/space/reader.h"

/* In the order of ArgRole. */
static const char *const roles[] = {"in", "out", "inout", "constant", "scalar", "list", NULL};

static const Expr *read_size(OpReader *reader, const Item *map, const char *key, const char *owner,
                             Uses allowed) {
    const Item *item = item_need(reader->reading, map, key, owner);
    return at_least(reader, read_expr(reader, item, key, KIND_INT, allowed), key, 0);
}

/* The count is built as if it were written out, so that `shape: [m, n]` for `count: m * n` makes
 * no winner stale. */
static void read_dims(OpReader *reader, const Item *item, Uses allowed, Arg *arg) {
    Reading *reading = reader->reading;
    const Item *list = item_list(reading, item);
    item_check_count(reading, list, SEGOPS_MAX_RANK, "dimensions");
    const Expr **dims = NEW_ARRAY(reading, const Expr *, list->count + 1);
    const Node *product = node_constant(reading, value_int(1));
    const char *text = "1";
    for (int i = 0; i < list->count; i++) {
        const Expr *dim = read_expr(reader, list->entries[i].value, "shape", KIND_INT, allowed);
        dims[i] = at_least(reader, dim, "shape", 0);
        product =
            i ? node_apply(reading, dim->place, DO_MULTIPLY, product, dim->root, NULL) : dim->root;
        text = i ? reading_format(reading, "%s * (%s)", text, dim->text)
                 : reading_format(reading, "(%s)", dim->text);
    }
    arg->dims = dims;
    arg->rank = list->count;
    arg->count = list->count == 1 ? dims[0] : expr_of_node(reading, product, text, item->place);
}

/* A name, perhaps with its namespaces. */
static const char *read_symbol(Reading *reading, const Item *item) {
    const char *symbol = item->text + (strncmp(item->text, "::", 2) ? 0 : 2);
    Item last = *item;
    last.text = symbol;
    for (size_t length; (length = word_length(last.text)) && !strncmp(last.text + length, "::", 2);)
        last.text += length + 2;
    read_name(reading, &last, "a __constant__ array");
    return symbol;
}

static void read_valid(OpReader *reader, const Item *item, Arg *arg) {
    const Item *list = item_list(reader->reading, item);
    if (list->count != arg_rank(arg))
        reading_fail(reader->reading, item->place,
                     "'valid' needs a size for each of the array's dimensions: %d, not %d",
                     arg_rank(arg), list->count);
    const Expr **valid = NEW_ARRAY(reader->reading, const Expr *, list->count + 1);
    for (int i = 0; i < list->count; i++)
        valid[i] = at_least(
            reader, read_expr(reader, list->entries[i].value, "valid", KIND_INT, USES_SHAPE),
            "valid", 0);
    arg->valid = valid;
}

/* `key` holds the type. */
static void read_array(OpReader *reader, const Item *map, const char *key, Uses sized_from,
                       Arg *arg) {
    Reading *reading = reader->reading;
    item_fields(reading, map, "an array",
                WORDS(key, "count", "shape", "when", "optional", "align",
                      arg->role == ARG_CONSTANT   ? "symbol"
                      : role_is_output(arg->role) ? "valid"
                                                  : NULL));
    int sized_by = item_one_of(reading, map, WORDS("count", "shape"));
    if (sized_by < 0)
        reading_fail(reading, map->place, "an array needs 'count' or 'shape'");
    if (sized_by == 0)
        arg->count = read_size(reader, map, "count", "an array", sized_from);
    else
        read_dims(reader, item_need(reading, map, "shape", "an array"), sized_from, arg);
    if (item_get(map, "valid"))
        read_valid(reader, item_get(map, "valid"), arg);
    arg->when = read_field(reader, map, "when", KIND_NUMBER, USES_SHAPE);
    arg->optional = item_flag(reading, item_get(map, "optional"), "optional", false);
    arg->align = read_field(reader, map, "align", KIND_INT, USES_SHAPE);
    if (arg->align && arg->align->root->operation == DO_CONSTANT) {
        int64_t align = arg->align->root->constant.integer;
        if (align < 1 || align & (align - 1))
            reading_fail(reading, arg->align->place, "'align' must be a power of two");
    }
    if (arg->role == ARG_CONSTANT) {
        const Item *symbol = item_get(map, "symbol");
        arg->symbol = symbol ? read_symbol(reading, symbol) : arg->name;
    }
}

static void read_scalar(OpReader *reader, const Item *map, Arg *arg) {
    item_fields(reader->reading, map, "a scalar", WORDS("scalar", "value"));
    const Item *value = item_need(reader->reading, map, "value", "a scalar");
    arg->value = read_expr(reader, value, "value", KIND_NUMBER, USES_SHAPE);
}

static void read_list(OpReader *reader, const Item *map, Arg *arg) {
    for (const Arg *other = reader->op->args; other < arg; other++)
        if (other->role == ARG_LIST)
            reading_fail(reader->reading, map->place, "an op takes one list, and '%s' is one",
                         other->name);
    item_fields(reader->reading, map, "a list", WORDS("list", "items", "total", "repeat", "equal"));
    arg->items = read_size(reader, map, "items", "a list", USES_SHAPE);
    arg->total = read_size(reader, map, "total", "a list", USES_SHAPE);
    arg->repeat =
        at_least(reader, read_field(reader, map, "repeat", KIND_INT, USES_SHAPE), "repeat", 0);
    arg->equal = read_field(reader, map, "equal", KIND_NUMBER, USES_SHAPE);
}

static void read_arg(OpReader *reader, const Item *item, bool may_vary, Arg *arg) {
    Reading *reading = reader->reading;
    const Item *map = item_map(reading, item, "an argument");
    int role = item_one_of(reading, map, roles);
    if (role < 0) {
        item_fields(reading, map, "an argument",
                    WORDS("in", "out", "inout", "constant", "scalar", "list", "count", "shape",
                          "value", "when", "optional", "align", "symbol", "items", "total",
                          "repeat", "equal"));
        reading_fail(reading, map->place,
                     "'%s' needs its type under in, out, inout, constant, scalar or list",
                     arg->name);
    }
    arg->role = (ArgRole)role;
    if (arg->role < ARG_SCALAR)
        map = expand_vector_type(reader, map, roles[role]);
    arg->type = read_field(reader, map, roles[role], KIND_TYPE, USES_SHAPE);
    if (arg->role == ARG_SCALAR)
        read_scalar(reader, map, arg);
    else if (arg->role == ARG_LIST)
        read_list(reader, map, arg);
    else
        read_array(reader, map, roles[role],
                   may_vary && arg->role == ARG_OUT ? USES_CONFIG : USES_SHAPE, arg);
}

static void read_scratch(OpReader *reader, const Item *item, Arg *arg) {
    const Item *map =
        item_fields(reader->reading, item, "scratch", WORDS("type", "count", "optional"));
    const Item *type = item_need(reader->reading, map, "type", "scratch");
    arg->role = ARG_SCRATCH;
    arg->type = read_expr(reader, type, "type", KIND_TYPE, USES_CONFIG);
    arg->count = read_size(reader, map, "count", "scratch", USES_CONFIG);
    arg->optional = item_flag(reader->reading, item_get(map, "optional"), "optional", false);
    for (const Arg *other = reader->op->args; arg->optional && other < arg; other++)
        if (is_optional_scratch(other))
            reading_fail(reader->reading, map->place,
                         "an op has one optional scratch array at most, and '%s' is one",
                         other->name);
}

/* Reads the entries of a mapping into the next of the op's arguments. */
static void read_group(OpReader *reader, const Item *group, const char *noun) {
    Op *op = reader->op;
    for (int i = 0; i < group->count; i++) {
        const Entry *entry = &group->entries[i];
        int position = op->arg_count++;
        Arg *arg = &reader->args[position];
        arg->name = declare_arg(reader, entry->key, noun)->name;
        if (position >= op->checked_arg_count)
            read_scratch(reader, entry->value, arg);
        else
            read_arg(reader, entry->value, position < op->call_arg_count, arg);
        if (position >= op->call_arg_count && arg->role != ARG_OUT &&
            position < op->checked_arg_count)
            reading_fail(reader->reading, entry->value->place,
                         "an output of 'compare' is an `out` array");
    }
}

void read_args(OpReader *reader) {
    Reading *reading = reader->reading;
    Op *op = reader->op;
    const Item *call = item_map(reading, item_get(reader->keys, "args"), "'args'");
    const Item *compare = item_fields(reading, item_get(reader->keys, "compare"), "'compare'",
                                      WORDS("outputs", "launch"));
    const Item *compared = item_map(reading, item_get(compare, "outputs"), "'outputs'");
    const Item *scratch = item_map(reading, item_get(reader->keys, "scratch"), "'scratch'");
    if (compare->count && !compared->count)
        reading_fail(reading, compare->place, "'compare' needs 'outputs'");
    op->call_arg_count = call->count;
    op->checked_arg_count = call->count + compared->count;
    int count = op->checked_arg_count + scratch->count;
    item_check_count(reading, &(Item){.place = call->place, .count = count}, MAX_ARGS,
                     "arguments and scratch arrays");
    op->args = reader->args = NEW_ARRAY(reading, Arg, count);
    read_group(reader, call, "an argument");
    read_group(reader, compared, "an output of 'compare'");
    read_group(reader, scratch, "a scratch array");
    bool has_output = false;
    for (int i = 0; i < op->call_arg_count; i++) {
        has_output |= role_is_output(op->args[i].role);
        op->has_varying_outputs |= arg_varies(&op->args[i]);
    }
    if (!has_output && !op->is_t1)
        reading_fail(reading, call->count ? call->place : reader->keys->place,
                     "%s needs an 'out' or 'inout' argument, or no result could be checked",
                     op->name);
}

int arg_position(const Op *op, const char *name) {
    for (int i = 0; i < op->arg_count; i++)
        if (strcmp(op->args[i].name, name) == 0)
            return i;
    return -1;
}

int read_arg_name(OpReader *reader, const Item *item, const char *what) {
    const char *names[MAX_ARGS + 1] = {0};
    for (int i = 0; i < reader->op->arg_count; i++)
        names[i] = reader->op->args[i].name;
    return item_choice(reader->reading, item, what, names);
}
