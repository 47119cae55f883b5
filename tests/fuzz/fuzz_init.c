/* segtune init takes any text as CUDA source, and its draft is YAML. No compiler runs here. */
#include "tuner/init/draft.h"

#include <stdlib.h>

typedef struct {
    Reading reading;
    const char *bytes;
    size_t length;
    const char *text;
} Input;

static void draft(void *context) {
    Input *input = context;
    Reading *reading = &input->reading;
    Source source = {.file = {"k.cu", reading_copy(reading, input->bytes, input->length), 0}};
    Survey survey = survey_source(reading, &source);
    input->text = draft_space(reading, &survey, &(Compiled){.source = &source, .error = "none"},
                              draft_settings(reading, "k.cu", NULL, 0));
    document_parse(reading, &(MemoryFile){"k.yaml", input->text, strlen(input->text)});
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    Input input = {.reading.file = "k.cu", .bytes = (const char *)bytes, .length = length};
    if (reading_try(&input.reading, draft, &input) && input.text &&
        !strstr(segops_last_error(), "limit"))
        abort();
    reading_free(&input.reading);
    return 0;
}
