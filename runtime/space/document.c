/* Builds the tree from libyaml's events, so that limits hold before anything grows. */
#include "runtime/space/document.h"

#include <jansson.h>
#include <yaml.h>

typedef struct {
    Reading *reading;
    MemoryFile file;
    yaml_parser_t parser;
    yaml_event_t event;
    StringMap anchors;
    const Item *root;
} Loader;

static Place place_of(const Loader *loader, yaml_mark_t mark) {
    return (Place){loader->reading->file, (int)mark.line + 1, (int)mark.column + 1};
}

/* The text of the file's first bytes, for messages. Fails where they are no text. */
static const char *text_until(const Loader *loader, size_t length) {
    Reading *reading = loader->reading;
    int error = text_decode(reading->file, loader->file.text, length, &reading->scratch);
    if (error)
        reading_escape(reading, error == SEGOPS_ERR_MEMORY ? error : SEGOPS_ERR_SPACE);
    return reading_take_scratch(reading);
}

static Place place_at(const Loader *loader, size_t offset) {
    Place place = {loader->reading->file, 1, 1};
    for (const char *c = text_until(loader, offset); *c; c++) {
        place.line += *c == '\n';
        place.column = *c == '\n' ? 1 : place.column + 1;
    }
    return place;
}

static bool indented_by_tab(const char *text, size_t line) {
    for (; line && strchr(text, '\n'); line--)
        text = strchr(text, '\n') + 1;
    return text[strspn(text, " -")] == '\t';
}

static bool is_json(const char *text) { return text[strspn(text, UTF8_MARK " \t\r\n")] == '{'; }

static const char *syntax_hint(const Loader *loader, const char *text) {
    const char *problem = loader->parser.problem;
    if (is_json(text))
        return "";
    if (strstr(problem, "expected ':'"))
        return "; a key needs a colon and then a plain space";
    if (strstr(problem, "tab") || indented_by_tab(text, loader->parser.problem_mark.line))
        return "; indent with spaces, as YAML allows no tabs there";
    if (strstr(problem, "mapping values"))
        return "; check the indentation, and quote any expression that holds a colon";
    if (strstr(problem, "expected ','"))
        return "; close the bracket, or quote an expression that holds brackets";
    if (strstr(problem, "expected key") || strstr(problem, "expected '-'"))
        return "; check the indentation, and quote the whole of an expression that starts with a "
               "quote or a bracket";
    if (strstr(problem, "escape"))
        return "; a backslash needs single quotes";
    if (strstr(problem, "cannot start") || strstr(problem, "alphabetic"))
        return "; put the value in quotes";
    return "";
}

static _Noreturn void fail_syntax(Loader *loader) {
    const yaml_parser_t *parser = &loader->parser;
    if (parser->error == YAML_MEMORY_ERROR || !parser->problem)
        reading_escape(loader->reading, FAIL_MEMORY());
    const char *text = text_until(loader, loader->file.length);
    if (parser->error == YAML_READER_ERROR)
        reading_fail(loader->reading, place_at(loader, parser->problem_offset), "%s",
                     parser->problem);
    const char *context = "";
    if (parser->context && parser->context_mark.line != parser->problem_mark.line)
        context = reading_format(loader->reading, " %s from line %zu", parser->context,
                                 parser->context_mark.line + 1);
    reading_fail(loader->reading, place_of(loader, parser->problem_mark), "%s%s%s", parser->problem,
                 context, syntax_hint(loader, text));
}

static yaml_event_type_t next_event(Loader *loader) {
    yaml_event_delete(&loader->event);
    if (!yaml_parser_parse(&loader->parser, &loader->event))
        fail_syntax(loader);
    return loader->event.type;
}

static void check_tag(const Loader *loader, const yaml_char_t *tag) {
    static const char standard[] = "tag:yaml.org,2002:";
    if (tag && strncmp((const char *)tag, standard, sizeof standard - 1) != 0)
        reading_fail(loader->reading, place_of(loader, loader->event.start_mark),
                     "YAML reads a leading '!' as a tag; put the value in quotes, and write 'not' "
                     "for a negation");
}

static struct string_map_slot *anchor_slot(Loader *loader, const yaml_char_t *name) {
    return string_map_slot(loader->reading, &loader->anchors, (const char *)name,
                           strlen((const char *)name));
}

/* An item has no size until it ends, which shows an alias inside its own anchor. */
static Item *start_item(Loader *loader, ItemKind kind, const yaml_char_t *anchor,
                        const yaml_char_t *tag) {
    check_tag(loader, tag);
    Item *item = item_new(loader->reading, kind, place_of(loader, loader->event.start_mark), "");
    if (anchor)
        anchor_slot(loader, anchor)->value = item;
    return item;
}

static const Item *load_alias(Loader *loader) {
    const yaml_char_t *name = loader->event.data.alias.anchor;
    const Item *item = anchor_slot(loader, name)->value;
    if (!item || !item->size)
        reading_fail(loader->reading, place_of(loader, loader->event.start_mark),
                     "the alias '*%s' %s", name,
                     item ? "is inside its own anchor" : "has no anchor before it");
    return item;
}

static bool has_open_parenthesis(const char *text) {
    int open = 0;
    for (; *text; text++)
        open += (*text == '(') - (*text == ')');
    return open > 0;
}

static const Item *load_scalar(Loader *loader, bool in_flow) {
    const yaml_event_t *event = &loader->event;
    Item *item = start_item(loader, ITEM_TEXT, event->data.scalar.anchor, event->data.scalar.tag);
    size_t length = event->data.scalar.length;
    item->text = reading_copy(loader->reading, (const char *)event->data.scalar.value, length);
    item->size = 1;
    if (strlen(item->text) != length)
        reading_fail(loader->reading, item->place, "the text holds a NUL character");
    bool plain = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    if (plain && in_flow && has_open_parenthesis(item->text))
        reading_fail(loader->reading, item->place,
                     "'%s' ends at an unquoted comma or lacks a ')'; put the whole expression in "
                     "quotes",
                     item->text);
    if (plain && word_position(WORDS("", "~", "null", "Null", "NULL"), item->text) >= 0)
        item->kind = ITEM_NULL;
    item->exact = event->start_mark.line == event->end_mark.line &&
                  event->end_mark.column - event->start_mark.column == length + (plain ? 0 : 2);
    item->place.column += item->exact && !plain;
    return item;
}

static void count_child(const Loader *loader, Item *parent, int *size, const Item *child) {
    *size += child->size;
    if (child->depth >= parent->depth)
        parent->depth = child->depth + 1;
    if (*size > MAX_DOCUMENT_ITEMS || parent->depth > MAX_DOCUMENT_DEPTH)
        reading_fail(loader->reading, parent->place,
                     "with aliases expanded, this is over the limit of %d items or %d levels",
                     MAX_DOCUMENT_ITEMS, MAX_DOCUMENT_DEPTH);
}

static const Item *load_item(Loader *loader, int depth, bool in_flow);

static const Item *load_list(Loader *loader, int depth) {
    const yaml_event_t *event = &loader->event;
    bool flow = event->data.sequence_start.style == YAML_FLOW_SEQUENCE_STYLE;
    Item *list = start_item(loader, ITEM_LIST, event->data.sequence_start.anchor,
                            event->data.sequence_start.tag);
    int size = 1;
    while (next_event(loader) != YAML_SEQUENCE_END_EVENT) {
        const Item *value = load_item(loader, depth + 1, flow);
        count_child(loader, list, &size, value);
        item_add(loader->reading, list, NULL, value);
    }
    list->size = size;
    return list;
}

/* A mapping being built. Order matters to axes, arguments and `let`, so merged keys come where
 * their "<<" stands, and a key that overrides one takes its position. */
typedef struct {
    Item *map;
    StringMap positions; /* of each key, once the mapping is long */
} MapBuilder;

static int key_position(Reading *reading, MapBuilder *builder, const char *key) {
    enum { SHORT_MAP = 32 };
    const Item *map = builder->map;
    if (map->count < SHORT_MAP) {
        const Entry *entry = item_entry(map, key);
        return entry ? (int)(entry - map->entries) : -1;
    }
    while (builder->positions.count < (size_t)map->count) {
        int *position = NEW(reading, int);
        *position = (int)builder->positions.count;
        const char *known = map->entries[*position].key->text;
        string_map_slot(reading, &builder->positions, known, strlen(known))->value = position;
    }
    const int *position = string_map_find(&builder->positions, key);
    return position ? *position : -1;
}

static void merge(Reading *reading, MapBuilder *builder, const Item *key, const Item *value) {
    const Item *sources = item_list(reading, value);
    for (int i = 0; i < sources->count; i++) {
        const Item *source = sources->entries[i].value;
        if (source->kind != ITEM_MAP)
            reading_fail(reading, key->place, "'<<' takes a mapping or a list of mappings");
        for (int j = 0; j < source->count; j++) {
            const Entry *entry = &source->entries[j];
            if (key_position(reading, builder, entry->key->text) >= 0)
                continue;
            item_add(reading, builder->map, entry->key, entry->value);
            builder->map->entries[builder->map->count - 1].merged = true;
        }
    }
}

static void add_own_entry(Reading *reading, MapBuilder *builder, const Item *key,
                          const Item *value) {
    int position = key_position(reading, builder, key->text);
    if (position < 0) {
        item_add(reading, builder->map, key, value);
        return;
    }
    Entry *entry = &builder->map->entries[position];
    if (!entry->merged)
        reading_fail(reading, key->place, "duplicate key '%s'; the first is on line %d", key->text,
                     entry->key->place.line);
    *entry = (Entry){.key = key, .value = value};
}

static const Item *load_map(Loader *loader, int depth) {
    const yaml_event_t *event = &loader->event;
    bool flow = event->data.mapping_start.style == YAML_FLOW_MAPPING_STYLE;
    MapBuilder builder = {.map = start_item(loader, ITEM_MAP, event->data.mapping_start.anchor,
                                            event->data.mapping_start.tag)};
    int size = 1;
    while (next_event(loader) != YAML_MAPPING_END_EVENT) {
        const Item *key = load_item(loader, depth + 1, flow);
        if (key->kind > ITEM_TEXT)
            reading_fail(loader->reading, key->place,
                         "a key must be a name; quote a value that starts with a bracket");
        reading_spend(loader->reading, strlen(key->text));
        next_event(loader);
        const Item *value = load_item(loader, depth + 1, flow);
        count_child(loader, builder.map, &size, value);
        if (strcmp(key->text, "<<") == 0)
            merge(loader->reading, &builder, key, value);
        else
            add_own_entry(loader->reading, &builder, key, value);
    }
    builder.map->size = size;
    return builder.map;
}

static const Item *load_item(Loader *loader, int depth, bool in_flow) {
    if (depth > MAX_DOCUMENT_DEPTH)
        reading_fail(loader->reading, place_of(loader, loader->event.start_mark),
                     "this nests deeper than the limit of %d levels", MAX_DOCUMENT_DEPTH);
    switch (loader->event.type) {
    case YAML_ALIAS_EVENT:
        return load_alias(loader);
    case YAML_SEQUENCE_START_EVENT:
        return load_list(loader, depth);
    case YAML_MAPPING_START_EVENT:
        return load_map(loader, depth);
    default:
        return load_scalar(loader, in_flow);
    }
}

static void load_stream(void *context) {
    Loader *loader = context;
    const char *directive = strstr(loader->file.text, "\n%TAG"); /* libyaml is quadratic in these */
    if (directive)
        reading_fail(loader->reading, place_at(loader, (size_t)(directive - loader->file.text) + 1),
                     "a space has no %%TAG");
    next_event(loader);
    while (next_event(loader) == YAML_DOCUMENT_START_EVENT) {
        Place start = place_of(loader, loader->event.start_mark);
        next_event(loader);
        const Item *root = load_item(loader, 0, false);
        if (root->kind != ITEM_NULL && loader->root)
            reading_fail(loader->reading, start,
                         "a second document starts here; put several ops under 'ops'");
        if (root->kind != ITEM_NULL)
            loader->root = root;
        next_event(loader);
    }
    if (!loader->root)
        reading_fail(loader->reading, place_at(loader, 0), "the file holds no space");
}

/* JSON writes a character above U+FFFF as two escapes, which YAML refuses: Jansson reads those. */
static const char *join_escapes(Reading *reading, const char *text) {
    enum { PAIR_BYTES = 12 };
    while (*text) {
        bool is_pair = strncasecmp(text, "\\ud", 3) == 0 && text[3] > '7';
        json_t *character = is_pair
                                ? json_loads(reading_format(reading, "\"%.*s\"", PAIR_BYTES, text),
                                             JSON_DECODE_ANY, NULL)
                                : NULL;
        size_t length = *text == '\\' ? strnlen(text, 2) : strcspn(text, "\\");
        if (character)
            buffer_printf(&reading->scratch, "%s", json_string_value(character));
        else
            buffer_append(&reading->scratch, text, length);
        text += character ? PAIR_BYTES : length;
        json_decref(character);
    }
    return reading_take_scratch(reading);
}

const Item *document_parse(Reading *reading, const MemoryFile *file) {
    Loader loader = {.reading = reading, .file = *file};
    if (is_json(file->text) && strlen(file->text) == file->length) {
        loader.file.text = join_escapes(reading, file->text);
        loader.file.length = strlen(loader.file.text);
    }
    if (!yaml_parser_initialize(&loader.parser))
        reading_escape(reading, FAIL_MEMORY());
    yaml_parser_set_input_string(&loader.parser, (const unsigned char *)loader.file.text,
                                 loader.file.length);
    int error = reading_try(reading, load_stream, &loader);
    yaml_event_delete(&loader.event);
    yaml_parser_delete(&loader.parser);
    if (error)
        reading_escape(reading, error);
    return loader.root;
}
