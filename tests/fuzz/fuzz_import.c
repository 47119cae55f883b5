/* Text is either refused with its line, or exports to text that imports as the same records. */
#include "tuner/store/lines.h"

#include <stdlib.h>
#include <string.h>

static int import_and_export(const void *bytes, size_t length, Buffer *text) {
    LineReader reader = {0};
    const Record *records;
    int error = lines_read(&reader, "text", bytes, length);
    size_t count = lines_records(&reader, &records);
    if (!error && lines_write(records, count, text) != SEGOPS_OK)
        abort();
    lines_free(&reader);
    return error;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Buffer first = {0}, second = {0};
    bool sound;
    if (import_and_export(data, size, &first) != SEGOPS_OK)
        sound = strncmp(segops_last_error(), "text:", strlen("text:")) == 0;
    else
        sound = import_and_export(first.data, first.length, &second) == SEGOPS_OK &&
                strcmp(buffer_text(&first), buffer_text(&second)) == 0;
    if (!sound)
        abort();
    buffer_free(&first);
    buffer_free(&second);
    return 0;
}
