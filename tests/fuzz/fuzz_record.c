/* A line that decodes must encode, survive a second trip unchanged, and mean the same to Jansson.
 */
#include "cache/record.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

static void require(bool holds) {
    if (!holds)
        abort();
}

static void require_same_text(const json_t *object, const char *name, const char *text) {
    const char *theirs = json_string_value(json_object_get(object, name));
    require(!theirs || strcmp(theirs, text) == 0);
}

static void compare_with_jansson(const char *line, size_t length, const Record *record) {
    json_t *object = json_loadb(line, length, 0, NULL);
    if (!object) /* we also take numbers such as +1 and 007 */
        return;
    require_same_text(object, "op", record->op);
    require_same_text(object, "bucket", record->bucket);
    const json_t *params = json_object_get(object, "params");
    require(json_object_size(params) == record->param_count);
    for (size_t i = 0; i < record->param_count; i++)
        require_same_text(params, record->params[i].name, record->params[i].value);
    json_decref(object);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Arena arena = {0};
    Buffer first = {0}, second = {0};
    Record record, again;
    if (record_decode((const char *)data, size, &arena, &record) == SEGOPS_OK) {
        compare_with_jansson((const char *)data, size, &record);
        require(record_encode(&record, &first) == SEGOPS_OK);
        require(record_decode(first.data, first.length, &arena, &again) == SEGOPS_OK);
        require(record_encode(&again, &second) == SEGOPS_OK);
        require(strcmp(first.data, second.data) == 0);
    }
    buffer_free(&first);
    buffer_free(&second);
    arena_free(&arena);
    return 0;
}
