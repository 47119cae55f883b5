/* A YAML or JSON document as a tree with places. Aliases and merge keys are already expanded. */
#ifndef RUNTIME_SPACE_DOCUMENT_H
#define RUNTIME_SPACE_DOCUMENT_H

#include "runtime/expr/lex.h"
#include "runtime/space/source.h"

/* Depth and items count through aliases. */
enum { MAX_SPACE_BYTES = 1 << 20, MAX_DOCUMENT_DEPTH = 32, MAX_DOCUMENT_ITEMS = 100000 };

typedef enum { ITEM_NULL, ITEM_TEXT, ITEM_LIST, ITEM_MAP } ItemKind;

typedef struct item Item;

typedef struct {
    const Item *key; /* NULL in a list */
    const Item *value;
    bool merged; /* it came through "<<" */
} Entry;

struct item {
    ItemKind kind;
    bool exact; /* as in a Snippet */
    Place place;
    const char *text; /* "" for a list or a mapping */
    Entry *entries;
    int count;
    int depth, size;
};

/* Takes the file's bytes as they were saved. */
const Item *document_parse(Reading *reading, const MemoryFile *file);

/* The entry with that key, or NULL. `map` may be NULL. */
const Entry *item_entry(const Item *map, const char *key);
/* Its value, or NULL. */
const Item *item_get(const Item *map, const char *key);
/* The same, but fails if there is none. `what` names the mapping: "a step". */
const Item *item_need(Reading *reading, const Item *map, const char *key, const char *what);

/* These fail unless the item is of that kind. `what` names the item in the message. */

/* An absent or null item is an empty mapping. */
const Item *item_map(Reading *reading, const Item *item, const char *what);
/* An absent or null item is an empty list, and any other that is no list is a list of one. */
const Item *item_list(Reading *reading, const Item *item);
const char *item_text(Reading *reading, const Item *item, const char *what);
Snippet item_snippet(Reading *reading, const Item *item, const char *what);
bool item_flag(Reading *reading, const Item *item, const char *what, bool absent);

void item_check_count(Reading *reading, const Item *collection, int limit, const char *plural);

/* Word lists end with NULL. */
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
/* A position in `words`, or -1. */
int word_position(const char *const *words, const char *word);
/* The item's position in `words`; 0 if it is absent. */
int item_choice(Reading *reading, const Item *item, const char *what, const char *const *words);
/* item_map(), for a mapping with no other keys than these. */
const Item *item_fields(Reading *reading, const Item *item, const char *what,
                        const char *const *keys);
_Noreturn void fail_unknown_key(Reading *reading, const Entry *entry, const char *what,
                                const char *const *keys);
/* The position in `keys` of the only one that the mapping has, or -1. Two are an error. */
int item_one_of(Reading *reading, const Item *map, const char *const *keys);

Item *item_new(Reading *reading, ItemKind kind, Place place, const char *text);
/* `key` is NULL for a list. */
void item_add(Reading *reading, Item *parent, const Item *key, const Item *value);

#endif
