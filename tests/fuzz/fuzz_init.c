/* segtune init takes any text as CUDA source. */
#include "tuner/init/draft.h"

typedef struct {
    Reading reading;
    const char *bytes;
    size_t length;
} Input;

static void draft(void *context) {
    Input *input = context;
    Reading *reading = &input->reading;
    Survey survey = survey_source(reading, reading_copy(reading, input->bytes, input->length));
    draft_space(reading, &survey, "k.cu");
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    Input input = {.reading.file = "k.cu", .bytes = (const char *)bytes, .length = length};
    reading_try(&input.reading, draft, &input);
    reading_free(&input.reading);
    return 0;
}
