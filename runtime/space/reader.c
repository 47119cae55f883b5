/* Names, expressions and values, as any key may hold them. */
#include "runtime/space/reader.h"

#include <inttypes.h>
#include <math.h>

const char *read_name(Reading *reading, const Item *item, const char *noun) {
    size_t length = strlen(item->text);
    if (item->kind > ITEM_TEXT || !length || length >= MAX_NAME_BYTES ||
        word_length(item->text) != length)
        reading_fail(reading, item->place,
                     "'%s' cannot name %s: use up to %d ASCII letters, digits and underscores, "
                     "with no digit first",
                     item->text, noun, MAX_NAME_BYTES - 1);
    return item->text;
}

Scope *declare_arg(OpReader *reader, const Item *key, const char *noun) {
    Reading *reading = reader->reading;
    const char *name = read_name(reading, key, noun);
    const Scope *taken = scope_find(reader->op->scope, name, strlen(name));
    if (taken)
        reading_fail(reading, key->place, "'%s' cannot name %s: it is already %s", name, noun,
                     taken->noun);
    Scope *scope = NEW(reading, Scope);
    *scope = (Scope){.name = name, .noun = noun, .outer = reader->op->scope};
    reader->op->scope = scope;
    return scope;
}

Scope *declare(OpReader *reader, const Item *key, const char *noun) {
    if (is_reserved_word(key->text))
        reading_fail(reader->reading, key->place, "'%s' cannot name %s: expressions reserve it",
                     key->text, noun);
    return declare_arg(reader, key, noun);
}

static void check_uses(const OpReader *reader, const Expr *expr, const char *what, Uses allowed) {
    Reading *reading = reader->reading;
    uint64_t params = expr->uses.params & ~allowed.params;
    uint32_t axes = expr->uses.axes & ~allowed.axes;
    if (params)
        reading_fail(reading, expr->place, "this '%s' cannot depend on the parameter '%s'%s", what,
                     reader->params[__builtin_ctzll(params)].name,
                     allowed.params ? ", only on earlier ones" : "");
    if (axes)
        reading_fail(reading, expr->place, "this '%s' cannot depend on the axis '%s'%s", what,
                     reader->axes[__builtin_ctz(axes)].name,
                     strcmp(what, "at") == 0     ? ", only on choices and sizes with 'up_to'"
                     : strcmp(what, "from") == 0 ? ", only on derived axes before its own"
                                                 : "");
    if (expr->uses.gpu && !allowed.gpu)
        reading_fail(reading, expr->place, "this '%s' cannot depend on the GPU", what);
    if (expr->uses.batch && !allowed.batch)
        reading_fail(reading, expr->place,
                     "batch.* is only for grid, block, shared, overlap and args, beside 'batch'");
    if (expr->uses.occupancy && !allowed.occupancy)
        reading_fail(reading, expr->place,
                     "gpu.occupancy is only for the grid of a step without 'batch'");
}

/* People write 1e6 for a million. */
static const Expr *whole_to_integer(Reading *reading, const Expr *expr) {
    const Node *root = expr->root;
    if (root->operation != DO_CONSTANT || root->kinds != KIND_FLOAT)
        return expr;
    double real = root->constant.real;
    bool spelt_whole = !strchr(expr->text, '.') || strpbrk(expr->text, "eE"); /* not 1.000 */
    if (!spelt_whole || real != floor(real) || fabs(real) > 0x1p53)
        return expr;
    return expr_of_node(reading, node_constant(reading, value_int((int64_t)real)), expr->text,
                        expr->place);
}

const Expr *read_expr(OpReader *reader, const Item *item, const char *what, unsigned kinds,
                      Uses allowed) {
    if (!item)
        return NULL;
    Reading *reading = reader->reading;
    const Expr *expr =
        expr_parse(reading, reader->op->scope, item_snippet(reading, item, what), PARSE_SPACE);
    if (kinds == KIND_INT)
        expr = whole_to_integer(reading, expr);
    if (!(expr->root->kinds & kinds))
        reading_escape(reading, fail_kind(expr->place, what, kinds, expr->root->kinds));
    check_uses(reader, expr, what, allowed);
    return expr;
}

const Expr *read_field(OpReader *reader, const Item *map, const char *key, unsigned kinds,
                       Uses allowed) {
    return read_expr(reader, item_get(map, key), key, kinds, allowed);
}

const Expr *at_least(OpReader *reader, const Expr *expr, const char *what, int64_t least) {
    double value;
    if (expr && expr->root->operation == DO_CONSTANT && !expr_real(expr, NULL, &value) &&
        value < (double)least)
        reading_fail(reader->reading, expr->place, "'%s' must be at least %" PRId64, what, least);
    return expr;
}

int64_t read_integer(OpReader *reader, const Item *map, const char *key, int64_t least,
                     int64_t most, int64_t absent) {
    const Expr *expr =
        at_least(reader, read_field(reader, map, key, KIND_INT, USES_NOTHING), key, least);
    if (expr && expr->root->constant.integer > most)
        reading_fail(reader->reading, expr->place, "'%s' must be at most %" PRId64, key, most);
    return expr ? expr->root->constant.integer : absent;
}

static void unify_kinds(Reading *reading, Place place, const char *name, Values values) {
    unsigned kinds = 0;
    for (int i = 0; i < values.count; i++) {
        kinds |= 1U << values.items[i].kind;
        if (kinds & (kinds - 1) && kinds != KIND_NUMBER)
            reading_fail(reading, place, "the values of %s mix %s (%s) with %s (%s)", name,
                         kinds_phrase(1U << values.items[0].kind),
                         reading_value_text(reading, values.items[0]),
                         kinds_phrase(1U << values.items[i].kind),
                         reading_value_text(reading, values.items[i]));
    }
    for (int i = 0; kinds == KIND_NUMBER && i < values.count; i++)
        if (values.items[i].kind == VALUE_INT)
            values.items[i] = (Value){.kind = VALUE_FLOAT, .real = (double)values.items[i].integer};
}

static void check_distinct(Reading *reading, Place place, const char *name, Values values) {
    enum { FLOAT_PRINTING_COST = 1024 };
    StringMap seen = {0};
    for (int i = 0; i < values.count; i++) {
        Value value = values.items[i];
        if (value.kind == VALUE_FLOAT) {
            value.real += 0.0; /* -0.0 becomes 0.0 */
            reading_spend(reading, FLOAT_PRINTING_COST);
        }
        const char *text = reading_value_text(reading, value);
        string_map_slot(reading, &seen, text, strlen(text));
        if (seen.count == (size_t)i)
            reading_fail(reading, place, "%s has the value %s twice", name, text);
    }
}

/* `bool` is a type beside types, and a symbol beside symbols such as `int`. */
static Value beside(Value value, Value other) {
    bool is_type =
        value.kind == VALUE_SYMBOL && other.kind == VALUE_TYPE && strcmp(value.symbol, "bool") == 0;
    return is_type ? (Value){.kind = VALUE_TYPE, .integer = SEGOPS_BOOL} : value;
}

Values read_values(Reading *reading, const Item *item, const char *name, int limit) {
    const Item *list = item_list(reading, item);
    Values values = {0};
    for (int i = 0; i < list->count; i++)
        values_parse(reading, item_snippet(reading, list->entries[i].value, name), &values);
    if (values.count == 0)
        reading_fail(reading, item->place, "%s has no values", name);
    if (values.count > limit)
        reading_fail(reading, item->place, "%s has %d values, over the limit of %d", name,
                     values.count, limit);
    for (int i = 0; i < values.count; i++)
        values.items[i] = beside(values.items[i], values.items[i ? 0 : values.count - 1]);
    unify_kinds(reading, item->place, name, values);
    check_distinct(reading, item->place, name, values);
    return values;
}

int find_value(Reading *reading, Place place, Value value, const char *name, const Value *values,
               int count) {
    enum { MOST_LISTED = 16 };
    reading_spend(reading, (size_t)count * 4);
    for (int i = 0; i < count; i++)
        if (value_equal(values[i], beside(value, values[i])))
            return i;
    Suggestion suggestion = {.typed = reading_value_text(reading, value)};
    for (int i = 0; i < count; i++)
        if (values[i].kind == VALUE_SYMBOL)
            suggestion_offer(&suggestion, values[i].symbol);
    for (int i = 0; i < count && i < MOST_LISTED; i++) {
        buffer_printf(&reading->scratch, i ? ", " : "; it has ");
        value_print(values[i], &reading->scratch);
    }
    buffer_printf(&reading->scratch, "%s", count > MOST_LISTED ? " and more" : "");
    const char *listed = reading_take_scratch(reading);
    reading_fail(reading, place, "'%s' is not a value of %s%s", suggestion.typed, name,
                 suggestion.best ? reading_hint(reading, &suggestion) : listed);
}

const char *read_path(OpReader *reader, const Item *item, const char *what) {
    return path_join(reader->reading, reader->files->folder,
                     item_text(reader->reading, item, what));
}
