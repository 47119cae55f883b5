/* Taking what is expected from a document's tree, or saying what is wrong with it. */
#include "runtime/space/document.h"

#include <strings.h>

Item *item_new(Reading *reading, ItemKind kind, Place place, const char *text) {
    Item *item = NEW(reading, Item);
    *item = (Item){.kind = kind, .place = place, .text = text};
    return item;
}

void item_add(Reading *reading, Item *parent, const Item *key, const Item *value) {
    APPEND(reading, Entry, parent->entries, parent->count, ((Entry){.key = key, .value = value}));
}

const Entry *item_entry(const Item *map, const char *key) {
    for (int i = 0; map && map->kind == ITEM_MAP && i < map->count; i++) {
        const char *known = map->entries[i].key->text;
        if (*known == *key && strcmp(known, key) == 0)
            return &map->entries[i];
    }
    return NULL;
}

const Item *item_get(const Item *map, const char *key) {
    const Entry *entry = item_entry(map, key);
    return entry ? entry->value : NULL;
}

const Item *item_need(Reading *reading, const Item *map, const char *key, const char *what) {
    const Item *value = item_get(map, key);
    if (!value)
        reading_fail(reading, map->place, "%s needs '%s'", what, key);
    return value;
}

static const Item *empty(Reading *reading, const Item *null, ItemKind kind) {
    return item_new(reading, kind, null ? null->place : (Place){reading->file, 1, 1}, "");
}

const Item *item_map(Reading *reading, const Item *item, const char *what) {
    if (!item || item->kind == ITEM_NULL)
        return empty(reading, item, ITEM_MAP);
    if (item->kind == ITEM_MAP)
        return item;
    reading_fail(reading, item->place, "%s must be a mapping of keys to values, not %s%s", what,
                 item->kind == ITEM_LIST ? "a list" : "text",
                 strchr(item->text, ':') ? "; a space must follow a key's colon" : "");
}

const Item *item_list(Reading *reading, const Item *item) {
    if (!item || item->kind == ITEM_NULL)
        return empty(reading, item, ITEM_LIST);
    if (item->kind == ITEM_LIST)
        return item;
    Item *list = item_new(reading, ITEM_LIST, item->place, "");
    item_add(reading, list, NULL, item);
    return list;
}

const char *item_text(Reading *reading, const Item *item, const char *what) {
    if (item->kind == ITEM_TEXT)
        return item->text;
    if (item->kind == ITEM_NULL)
        reading_fail(reading, item->place, "'%s' has no value", what);
    if (item->kind == ITEM_LIST)
        reading_fail(reading, item->place, "'%s' takes one value, not a list", what);
    bool ternary = item->count && strchr(item->entries[0].key->text, '?');
    reading_fail(reading, item->place, "'%s' takes one value, not a mapping; %s", what,
                 ternary ? "write 'b if a else c' for 'a ? b : c'"
                         : "quote text that holds a colon or starts with a brace");
}

Snippet item_snippet(Reading *reading, const Item *item, const char *what) {
    return (Snippet){item_text(reading, item, what), item->place, item->exact};
}

bool item_flag(Reading *reading, const Item *item, const char *what, bool absent) {
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    if (!item)
        return absent;
    const char *text = item_text(reading, item, what);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasecmp(text, words[i]) == 0)
            return i % 2;
    reading_fail(reading, item->place, "'%s' takes true or false, not '%s'", what, text);
}

int word_position(const char *const *words, const char *word) {
    for (int i = 0; words[i]; i++)
        if (*words[i] == *word && strcmp(words[i], word) == 0)
            return i;
    return -1;
}

/* Names the nearest word, or else all. */
static const char *words_hint(Reading *reading, const char *typed, const char *const *words) {
    Suggestion suggestion = {.typed = typed};
    for (int i = 0; words[i]; i++)
        suggestion_offer(&suggestion, words[i]);
    if (suggestion.best)
        return reading_hint(reading, &suggestion);
    for (int i = 0; words[i]; i++)
        buffer_printf(&reading->scratch, "%s%s", i ? ", " : "; expected one of: ", words[i]);
    return reading_take_scratch(reading);
}

int item_choice(Reading *reading, const Item *item, const char *what, const char *const *words) {
    int position = item ? word_position(words, item_text(reading, item, what)) : 0;
    if (position < 0)
        reading_fail(reading, item->place, "'%s' cannot be '%s'%s", what, item->text,
                     words_hint(reading, item->text, words));
    return position;
}

static const char *key_hint(Reading *reading, const Entry *entry, const char *const *keys) {
    const char *key = entry->key->text;
    if (strstr(key, "\xc2\xa0"))
        return "; it holds a no-break space";
    if (strchr(key, ':'))
        return "; a space must follow a key's colon";
    if (entry->value->kind == ITEM_NULL && word_length(key) != strlen(key))
        return "; an unquoted comma ends a value, so quote the expression before it";
    return words_hint(reading, key, keys);
}

void fail_unknown_key(Reading *reading, const Entry *entry, const char *what,
                      const char *const *keys) {
    reading_fail(reading, entry->key->place, "unknown key '%s' in %s%s", entry->key->text, what,
                 key_hint(reading, entry, keys));
}

const Item *item_fields(Reading *reading, const Item *item, const char *what,
                        const char *const *keys) {
    const Item *map = item_map(reading, item, what);
    for (int i = 0; i < map->count; i++)
        if (word_position(keys, map->entries[i].key->text) < 0)
            fail_unknown_key(reading, &map->entries[i], what, keys);
    return map;
}

int item_one_of(Reading *reading, const Item *map, const char *const *keys) {
    int found = -1;
    for (int i = 0; i < map->count; i++) {
        const Item *key = map->entries[i].key;
        int position = word_position(keys, key->text);
        if (position >= 0 && found >= 0)
            reading_fail(reading, key->place, "'%s' cannot stand beside '%s'", key->text,
                         keys[found]);
        if (position >= 0)
            found = position;
    }
    return found;
}

void item_check_count(Reading *reading, const Item *collection, int limit, const char *plural) {
    if (collection->count > limit)
        reading_fail(reading, collection->place, "%d %s are over the limit of %d",
                     collection->count, plural, limit);
}
