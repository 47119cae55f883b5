#include "runtime/space/marks.h"

enum { LIST_BYTES = ERROR_MESSAGE_BYTES * 2 / 3 };

typedef struct {
    Reading *reading;
    int count, listed;
    Place first;
    const char *list;
    const char *keys[MAX_DOCUMENT_DEPTH + 1]; /* that lead to the item at hand */
} Marks;

static void note(Marks *marks, const Item *item, int depth) {
    if (marks->count++ == 0)
        marks->first = item->place;
    if (strlen(marks->list) > LIST_BYTES)
        return;
    marks->listed++;
    Buffer *text = &marks->reading->scratch;
    buffer_printf(text, "%s\n  line %d: ", marks->list, item->place.line);
    for (int i = 0; i < depth; i++)
        buffer_printf(text, "%s%.63s", i ? "." : "", marks->keys[i]);
    marks->list = reading_take_scratch(marks->reading);
}

static void find(Marks *marks, const Item *item, int depth) {
    if (*item->text == '<' && strcmp(item->text, FILL_IN) == 0)
        note(marks, item, depth);
    for (int i = 0; i < item->count && depth <= MAX_DOCUMENT_DEPTH; i++) {
        const Entry *entry = &item->entries[i];
        if (entry->key)
            marks->keys[depth] = entry->key->text;
        find(marks, entry->value, depth + (entry->key != NULL));
    }
}

int marks_count(Reading *reading, const Item *root) {
    Marks marks = {.reading = reading, .list = ""};
    find(&marks, root, 0);
    return marks.count;
}

void marks_refuse(Reading *reading, const Item *root) {
    Marks marks = {.reading = reading, .list = ""};
    find(&marks, root, 0);
    int more = marks.count - marks.listed;
    if (marks.count)
        reading_fail(reading, marks.first, "this is a draft; replace each " FILL_IN "%s:%s%s",
                     item_get(root, "ops") ? ", and delete the ops that you do not want" : "",
                     marks.list, more ? reading_format(reading, "\n  and %d more", more) : "");
}
