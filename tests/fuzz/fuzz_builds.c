/* segtune capture takes any bytes as compile commands, and as a cubin's line information. */
#include "tuner/capture/builds.h"

typedef struct {
    Reading reading;
    const char *bytes;
    size_t length;
} Input;

static void read_both(void *context) {
    Input *input = context;
    builds_parse(&input->reading, input->bytes, input->length, "/nowhere", &(BuiltFiles){0});
    lines_files(&input->reading, input->bytes, input->length, "/nowhere");
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    Input input = {.reading.file = "builds", .bytes = (const char *)bytes, .length = length};
    reading_try(&input.reading, read_both, &input);
    reading_free(&input.reading);
    return 0;
}
