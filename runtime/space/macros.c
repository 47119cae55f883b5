/* Which axes, parameters and `let` names a source mentions, and so gets as macros. */
#include "base/hash.h"
#include "base/types.h"
#include "runtime/space/reader.h"

#include <stdlib.h>

typedef struct {
    OpReader *reader;
    Place place;
    uint64_t free_params;
    Macro *macros;
    int count;
    uint64_t hash; /* a sum, so that order plays no part */
} MacroFinder;

/* If `word` starts with `name` as macros spell it, returns the rest. */
static const char *after_name(const MacroFinder *finder, const char *word, const char *name) {
    for (; *name; name++, word++) {
        bool raise = !finder->reader->op->bare_macros && *name >= 'a' && *name <= 'z';
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a word is never NULL
        if (*word != (raise ? *name - 'a' + 'A' : *name))
            return NULL;
    }
    return word;
}

static bool spells(const MacroFinder *finder, const char *word, const char *name) {
    const char *rest = after_name(finder, word, name);
    return rest && !*rest;
}

/* Looks among the symbols that the node can give for the one that `word` spells. */
static const Value *find_symbol(const MacroFinder *finder, const Node *node, const char *word) {
    reading_spend(finder->reader->reading, sizeof *node);
    if (!(node->kinds & KIND_SYMBOL))
        return NULL;
    if (node->operation == DO_CONSTANT)
        return spells(finder, word, node->constant.symbol) ? &node->constant : NULL;
    if (node->operation == DO_AXIS || node->operation == DO_PARAM) {
        reading_spend(finder->reader->reading, (size_t)node->variable.value_count * 4);
        for (int i = 0; i < node->variable.value_count; i++)
            if (spells(finder, word, node->variable.values[i].symbol))
                return &node->variable.values[i];
        return NULL;
    }
    if (node->operation == DO_LET)
        return find_symbol(finder, node->operands[0], word);
    const Value *found = find_symbol(finder, node->operands[1], word);
    return found || node->operation != DO_IF ? found : find_symbol(finder, node->operands[2], word);
}

/* The comparison that the flag NAME_`word` stands for, or NULL. */
static const Node *flag_of(const MacroFinder *finder, const Node *node, const char *word) {
    Reading *reading = finder->reader->reading;
    const Value *value = find_symbol(finder, node, word);
    Value type = {.kind = VALUE_TYPE};
    for (int i = 0; i < TYPE_COUNT && node->kinds & KIND_TYPE; i++)
        if (spells(finder, word, type_info[i].name)) {
            type.integer = i;
            value = &type;
        }
    if (!value)
        return NULL;
    return node_apply(reading, finder->place, DO_EQUAL, node, node_constant(reading, *value), NULL);
}

/* A size has no bare macro: an `n` would replace the kernel's own parameter of that name. */
static bool becomes_macro(const OpReader *reader, const Scope *scope) {
    const Node *node = scope->node;
    bool is_size = node && node->operation == DO_AXIS && node->variable.name == scope->name &&
                   !node->variable.values;
    return node && !(is_size && reader->op->bare_macros);
}

static void define(MacroFinder *finder, const char *word, const Node *node) {
    Reading *reading = finder->reader->reading;
    node = fix_params(finder->reader, node, finder->free_params);
    Macro macro = {word, expr_of_node(reading, node, word, finder->place)};
    APPEND(reading, Macro, finder->macros, finder->count, macro);
}

static void match_word(MacroFinder *finder, const char *word) {
    const OpReader *reader = finder->reader;
    const char *stem = reader->op->bare_macros ? word : word + strlen(MACRO_PREFIX), *owner = NULL;
    for (const Scope *scope = reader->op->scope; scope; scope = scope->outer) {
        const char *rest = after_name(finder, stem, scope->name);
        reading_spend(reader->reading, 1);
        if (!rest || !becomes_macro(reader, scope))
            continue;
        if (*rest && (*rest != '_' || !(scope->node->kinds & ~KIND_NUMBER)))
            continue;
        /* A flag counts whether or not its value is listed, so adding the value changes nothing. */
        finder->hash += hash_string(scope->node->hash, word);
        const Node *node = *rest ? flag_of(finder, scope->node, rest + 1) : scope->node;
        if (!node)
            continue;
        if (owner)
            reading_fail(reader->reading, finder->place,
                         "the macro %s could come from '%s' or '%s'; rename one", word, scope->name,
                         owner);
        owner = scope->name;
        define(finder, word, node);
    }
}

static void match_words(MacroFinder *finder, const StringMap *words, const StringMap *done) {
    for (size_t i = 0; i < words->count; i++)
        if (!string_map_find(done, words->slots[i].key))
            match_word(finder, words->slots[i].key);
}

/* A listing of values, which stops short when it has taken too many steps. */
typedef struct {
    Reading *reading;
    int steps_left;
} Listing;

static void add_distinct(Listing *listing, Values *values, Value value) {
    listing->steps_left -= 1 + values->count / 1024;
    for (int i = 0; i < values->count; i++)
        if (values->items[i].kind == value.kind && value_equal(values->items[i], value))
            return;
    APPEND(listing->reading, Value, values->items, values->count, value);
}

static void add_possible(Listing *listing, const Node *node, Values *values);

static void add_computed(Listing *listing, const Node *node, Values *values) {
    Values a = {0}, b = {0};
    add_possible(listing, node->operands[0], &a);
    if (node->operands[1])
        add_possible(listing, node->operands[1], &b);
    for (int i = 0; i < a.count; i++)
        for (int j = 0; j < (node->operands[1] ? b.count : 1) && listing->steps_left-- > 0; j++) {
            Value value;
            if (!node_compute(node, &a.items[i], b.count ? &b.items[j] : &a.items[i], &value))
                add_distinct(listing, values, value);
        }
}

/* Adds what the node can give, and perhaps more. */
static void add_possible(Listing *listing, const Node *node, Values *values) {
    Operation operation = node->operation;
    if (listing->steps_left-- <= 0)
        return;
    if (operation == DO_CONSTANT) {
        add_distinct(listing, values, node->constant);
    } else if (operation == DO_AXIS && !node->variable.values) { /* a size: its likely values */
        for (int64_t size = 0; size <= INT32_MAX; size += size < 128 ? 1 : size)
            add_distinct(listing, values, value_int(size));
    } else if (operation == DO_AXIS || operation == DO_PARAM) {
        for (int i = 0; i < node->variable.value_count; i++)
            add_distinct(listing, values, node->variable.values[i]);
    } else if (operation == DO_GPU && node->slot == offsetof(Gpu, cc)) {
        for (int cc = OLDEST_CC; cc <= NEWEST_CC; cc++)
            add_distinct(listing, values, value_int(cc));
    } else if (operation == DO_NOT || (operation >= DO_EQUAL && operation <= DO_GREATER_EQUAL)) {
        add_distinct(listing, values, value_int(0));
        add_distinct(listing, values, value_int(1));
    } else if (operation == DO_LET || (operation >= DO_IF && operation <= DO_OR)) {
        int end = operation == DO_IF ? 3 : operation == DO_LET ? 1 : 2;
        for (int i = operation == DO_IF; i < end; i++)
            add_possible(listing, node->operands[i], values);
    } else if (operation > DO_OR) {
        add_computed(listing, node, values);
    }
}

const char *const *macro_values(OpReader *reader, Place place, const char *word, size_t *count) {
    MacroFinder finder = {.reader = reader, .place = place, .free_params = UINT64_MAX};
    Values values = {0};
    match_word(&finder, word);
    if (finder.count)
        add_possible(&(Listing){reader->reading, 4 * MAX_PARAM_VALUES}, finder.macros->value->root,
                     &values);
    const char **texts = NEW_ARRAY(reader->reading, const char *, values.count);
    for (int i = 0; i < values.count; i++)
        texts[i] = values.items[i].kind == VALUE_TYPE
                       ? type_info[values.items[i].integer].c_name
                       : reading_value_text(reader->reading, values.items[i]);
    *count = (size_t)values.count;
    return texts;
}

/* The last default is the one for any shape. */
const Node *fix_params(OpReader *reader, const Node *node, uint64_t free_params) {
    const Op *op = reader->op;
    if (!(node->uses.params & ~free_params))
        return node;
    Value *values = NEW_ARRAY(reader->reading, Value, MAX_PARAMS);
    for (int i = 0; i < op->param_count; i++)
        values[i] = op->params[i].values[op->defaults[op->default_count - 1].config.at[i]];
    return node_with_params(reader->reading, node, values);
}

static int by_name(const void *a, const void *b) {
    return strcmp(((const Macro *)a)->name, ((const Macro *)b)->name);
}

uint64_t find_macros(OpReader *reader, const ScannedSource *source, uint64_t free_params,
                     Program *program) {
    MacroFinder finder = {
        .reader = reader, .place = program->steps[0].place, .free_params = free_params};
    StringMap in_names = {0};
    for (const Step *step = program->steps; step < program->steps + program->step_count; step++)
        for (int i = 0; i < step->name.count; i++)
            note_words(reader, step->name.pieces[i].text, &in_names);
    match_words(&finder, &source->words, &(StringMap){0});
    match_words(&finder, &in_names, &source->words);
    if (finder.count)
        qsort(finder.macros, (size_t)finder.count, sizeof(Macro), by_name);
    program->macros = finder.macros;
    program->macro_count = finder.count;
    return finder.hash;
}
