/* All that a compile was given, as a run of items. It travels behind the cubin, whose ELF header
 * says where in its padding, so that the driver can build the same source for the host. */
#ifndef TESTS_DOUBLE_COMPILER_RECIPE_H
#define TESTS_DOUBLE_COMPILER_RECIPE_H

#include "base/buffer.h"

#include <stdint.h>

typedef enum {
    ITEM_ANY = 0,
    ITEM_SOURCE = 'S',
    ITEM_HEADER = 'H',
    ITEM_OPTION = 'O',
    ITEM_EXPRESSION = 'E', /* the name is a name expression */
    ITEM_LOWERED = 'L',    /* the same, and the text is its symbol */
    ITEM_LOG = 'G'
} ItemKind;

typedef struct {
    ItemKind kind;
    const char *name, *text;
} Item;

/* Items up to a NUL. */
typedef const char *Recipe;

void recipe_add(Buffer *recipe, ItemKind kind, const char *name, const char *text);
/* Finds the next item of a kind, and moves *rest past it. */
bool recipe_next(Recipe *rest, ItemKind kind, Item *item);
#define EACH_ITEM(item, recipe, kind)                                                              \
    for (Recipe rest_ = (recipe); recipe_next(&rest_, kind, item);)
/* Leaves out where the files lay, so that a copy in another temporary folder has the same hash. */
uint64_t recipe_hash(uint64_t seed, Recipe recipe);

/* Turns a cubin into an image: the cubin and its recipe. */
void recipe_attach(Buffer *cubin, const Buffer *recipe);
/* The size of an image; 0 for a plain cubin. */
size_t recipe_image_bytes(const void *cubin);
Recipe recipe_in(const void *image);

#endif
