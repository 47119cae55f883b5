/* The items of `options` that hold {expressions} or have a `when`. Each is vetted once, with a
 * marker in place of each value. */
#include "base/hash.h"
#include "runtime/space/options.h"
#include "runtime/space/reader.h"

#define MARKER "SEGOPSVALUE"
enum { MOST_VALUES = 26 }; /* a letter after the marker tells them apart */

static bool names_a_value(const OpReader *reader, const char *open, const char *close) {
    for (const char *at = open; at < close; at += word_length(at) ? word_length(at) : 1) {
        const Scope *name =
            word_length(at) ? scope_find(reader->op->scope, at, word_length(at)) : NULL;
        if ((name && name->node) || strncmp(at, "gpu.", strlen("gpu.")) == 0)
            return true;
    }
    return false;
}

static bool defines_macro(const char *option) {
    return strstr(option, "-D") || strstr(option, "--define-macro");
}

/* C++ has braces of its own. In a macro they stay as they are, unless they hold a name of the space
 * that cannot be a macro or a macro's parameter itself. */
static bool has_values(const OpReader *reader, const char *option) {
    const char *open = strchr(option, '{');
    if (!open || !defines_macro(option))
        return open;
    if (reader->op->bare_macros || strstr(option, ")="))
        return false;
    while (open && !names_a_value(reader, open, open + 1 + strcspn(open + 1, "{}")))
        open = strchr(open + 1, '{');
    return open;
}

static bool takes_next_item(const char *option, const char *next) {
    bool passes_on = strncmp(option, "-X", 2) == 0 || strstr(option, "-options");
    return *option == '-' && !strchr(option, '=') && (passes_on || *next != '-');
}

typedef struct {
    Item *fixed, *variable;
} Split;

/* An option's value may be the next item. A variable one joins the item that names the option. */
static Split split_options(OpReader *reader) {
    Reading *reading = reader->reading;
    const Item *all = item_list(reading, item_get(reader->keys, "options"));
    Split split = {item_new(reading, ITEM_LIST, all->place, ""),
                   item_new(reading, ITEM_LIST, all->place, "")};
    for (int i = 0; i < all->count; i++) {
        bool is_last = i + 1 == all->count;
        const Item *item = all->entries[i].value, *next = all->entries[i + !is_last].value;
        if (item->kind == ITEM_MAP || has_values(reader, item->text)) {
            item_add(reading, split.variable, NULL, item);
            continue;
        }
        bool is_pair =
            !is_last && strchr(next->text, '{') && takes_next_item(item->text, next->text);
        const char *joined =
            is_pair ? reading_format(reading, "%s=%s", item->text, next->text) : "";
        i += is_pair;
        if (has_values(reader, joined)) {
            item_add(reading, split.variable, NULL,
                     item_new(reading, ITEM_TEXT, item->place, joined));
            continue;
        }
        item_add(reading, split.fixed, NULL, item);
        if (is_pair)
            item_add(reading, split.fixed, NULL, next);
    }
    return split;
}

const Item *list_fixed_options(OpReader *reader) { return split_options(reader).fixed; }

static const Expr *fixed_expr(OpReader *reader, const Expr *expr, uint64_t free_params) {
    return expr ? expr_of_node(reader->reading, fix_params(reader, expr->root, free_params),
                               expr->text, expr->place)
                : NULL;
}

/* A symbol could spell the name of an option that would be refused. */
static const char *mark_values(Reading *reading, Template text, Place place) {
    const char *marked = "";
    if (text.count > MOST_VALUES)
        reading_fail(reading, place, "an option holds more than %d expressions", MOST_VALUES);
    for (int i = 0; i < text.count; i++) {
        const Piece *piece = &text.pieces[i];
        marked = reading_format(reading, "%s%s", marked, piece->text);
        if (!piece->value)
            continue;
        bool is_value =
            *marked && (marked[strlen(marked) - 1] == '=' || strncmp(marked, "-D", 2) == 0);
        if (piece->value->root->kinds & ~KIND_NUMBER && !is_value)
            reading_fail(reading, piece->value->place,
                         "in an option, a symbol or a type can only follow '='");
        marked = reading_format(reading, "%s" MARKER "%c", marked, 'a' + i);
    }
    return marked;
}

static Template unmark_values(OpReader *reader, const char *flag, Template text,
                              uint64_t free_params) {
    Piece *pieces = NULL;
    int count = 0;
    while (*flag) {
        const char *marker = strstr(flag, MARKER);
        int position = marker ? marker[strlen(MARKER)] - 'a' : -1;
        bool is_ours = position >= 0 && position < text.count;
        size_t length = is_ours ? (size_t)(marker - flag) : strlen(flag);
        Piece piece = {reading_copy(reader->reading, flag, length),
                       is_ours ? fixed_expr(reader, text.pieces[position].value, free_params)
                               : NULL};
        APPEND(reader->reading, Piece, pieces, count, piece);
        flag += length + (is_ours ? strlen(MARKER) + 1 : 0);
    }
    return (Template){pieces, count};
}

static Options vet(OpReader *reader, const char *marked, Place place, const Source *source) {
    Options options = {.reading = reader->reading,
                       .place = place,
                       .compiler = source->compiler,
                       .is_trusted = reader->files->options.on_demand};
    options_check_word(reader->reading, place, marked);
    options_add(&options, &marked, 1);
    for (size_t i = 0; i < options.count; i++)
        if (options.items[i].kind != OPTION_FLAG || strstr(options.items[i].text, "-options-file"))
            reading_fail(reader->reading, place,
                         "an option that names a file or a folder cannot vary");
    return options;
}

uint64_t read_variable_options(OpReader *reader, uint64_t free_params, Program *program) {
    Reading *reading = reader->reading;
    const Item *list = split_options(reader).variable;
    VariableOption *all = NULL;
    uint64_t hash = 0;
    for (int i = 0; i < list->count; i++) {
        const Item *item = list->entries[i].value;
        const Expr *when = NULL;
        if (item->kind == ITEM_MAP) {
            item_fields(reading, item, "an option", WORDS("option", "when"));
            when = fixed_expr(reader, read_field(reader, item, "when", KIND_NUMBER, USES_CONFIG),
                              free_params);
            item = item_need(reading, item, "option", "an option");
        }
        Template text =
            read_template(reader, item_snippet(reading, item, "options"), "options", USES_CONFIG,
                          defines_macro(item->text) ? names_a_value : NULL);
        Options options =
            vet(reader, mark_values(reading, text, item->place), item->place, program->source);
        for (size_t flag = 0; flag < options.count; flag++) {
            VariableOption option = {
                unmark_values(reader, options.items[flag].text, text, free_params), when};
            APPEND(reading, VariableOption, all, program->option_count, option);
            hash = hash_word(template_hash(hash, option.text), when ? when->hash : 0);
        }
    }
    program->options = all;
    return hash;
}
