/* What the two halves of the T1 translation share. */
#ifndef RUNTIME_SPACE_T1_TRANSLATOR_H
#define RUNTIME_SPACE_T1_TRANSLATOR_H

#include "runtime/space/document.h"

typedef struct {
    Reading *reading;
    const Item *kernel;  /* KernelSpecification */
    const Item *problem; /* its ProblemSize, as a list */
    Item *params;
} Translator;

/* T1 files write null for what they leave out. */
static inline const Item *optional(const Item *map, const char *key) {
    const Item *item = item_get(map, key);
    return item && item->kind != ITEM_NULL ? item : NULL;
}

static inline Item *text_at(const Translator *t1, const Item *origin, const char *text) {
    return item_new(t1->reading, ITEM_TEXT, origin->place, text);
}

static inline Item *collection_at(const Translator *t1, const Item *origin, ItemKind kind) {
    return item_new(t1->reading, kind, origin->place, "");
}

static inline void set(const Translator *t1, Item *map, const char *key, const Item *value) {
    if (value)
        item_add(t1->reading, map, text_at(t1, value, key), value);
}

_Noreturn void t1_refuse(const Translator *t1, const Item *item, const char *key,
                         const char *advice);
/* The expression as an integer, since sizes may divide with '/'. "1" for a NULL item. */
const char *t1_size(const Translator *t1, const Item *item, const char *key);
/* Sets the space's `args`, `data` and `reference`, and returns the step's `args`. */
const Item *t1_translate_arguments(const Translator *t1, Item *space);

#endif
