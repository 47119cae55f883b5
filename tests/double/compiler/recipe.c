#include "tests/double/compiler/recipe.h"

#include "base/hash.h"

#include <elf.h>
#include <string.h>

enum { OFFSET_AT = EI_NIDENT - sizeof(uint32_t) };

void recipe_add(Buffer *recipe, ItemKind kind, const char *name, const char *text) {
    buffer_printf(recipe, "%c", kind);
    buffer_append(recipe, name, strlen(name) + 1);
    buffer_append(recipe, text, strlen(text) + 1);
}

bool recipe_next(Recipe *rest, ItemKind kind, Item *item) {
    while (**rest) {
        item->kind = (ItemKind)(*rest)[0];
        item->name = *rest + 1;
        item->text = item->name + strlen(item->name) + 1;
        *rest = item->text + strlen(item->text) + 1;
        if (kind == ITEM_ANY || item->kind == kind)
            return true;
    }
    return false;
}

uint64_t recipe_hash(uint64_t seed, Recipe recipe) {
    Item item;
    EACH_ITEM(&item, recipe, ITEM_ANY) {
        if (item.kind == ITEM_LOG || (item.kind == ITEM_OPTION && !strncmp(item.text, "-I", 2)))
            continue;
        seed = hash_string(hash_word(seed, item.kind), item.name);
        for (const char *line = item.text, *end; *line; line = end + (*end == '\n')) {
            end = strchrnul(line, '\n');
            if (strncmp(line, "#line ", strlen("#line ")) != 0)
                seed = hash_bytes(seed, line, end - line);
        }
    }
    return seed;
}

void recipe_attach(Buffer *cubin, const Buffer *recipe) {
    uint32_t offset = cubin->length;
    memcpy(cubin->data + OFFSET_AT, &offset, sizeof offset);
    buffer_append(cubin, recipe->data, recipe->length + 1);
}

Recipe recipe_in(const void *image) {
    uint32_t offset;
    memcpy(&offset, (const char *)image + OFFSET_AT, sizeof offset);
    return offset ? (const char *)image + offset : NULL;
}

size_t recipe_image_bytes(const void *cubin) {
    Recipe end = recipe_in(cubin);
    Item item;
    if (!end)
        return 0;
    while (recipe_next(&end, ITEM_ANY, &item))
        continue;
    return end + 1 - (const char *)cubin;
}
