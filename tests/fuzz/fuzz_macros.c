/* The input is a source, whose macros are expanded, and lines of options for nvcc. */
#include "runtime/space/expand.h"
#include "runtime/space/options.h"
#include "runtime/space/vetting.h"

#include <stdlib.h>

typedef struct {
    Reading reading;
    const uint8_t *bytes;
    size_t length;
} Job;

static void introduce(Expander *expander, const char *word) {
    if (*word == 'P')
        expander_define(expander, reading_format(expander->reading, "%s=value", word));
}

static void visit(const char *text, void *user) {
    if (!*text || user)
        abort();
}

static void expand(void *context) {
    Job *job = context;
    Expander expander = {.reading = &job->reading, .introduce = introduce};
    CTokens tokens = ctokens_split(
        &job->reading, reading_copy(&job->reading, (const char *)job->bytes, job->length));
    expander_read(&expander, tokens);
    for (const char *token = tokens.first; *token; token = ctoken_next(token)) {
        const char *name = ctoken_after_directive(token, "include");
        if (name)
            expander_header_names(&expander, name, ctoken_line_end(name), visit, NULL);
    }
    expander_pasted_words(&expander, tokens, visit, NULL);
}

/* Whatever is accepted and goes on nvcc's command line must be safe in a shell. */
static void read_options(void *context) {
    Job *job = context;
    Reading *reading = &job->reading;
    const char **words = NULL;
    size_t count = 0;
    char *rest = reading_copy(reading, (const char *)job->bytes, job->length);
    for (char *word; (word = strsep(&rest, "\n"));)
        APPEND(reading, const char *, words, count, word);
    Options options = {.reading = reading, .place = {"options", 1, 1}, .compiler = COMPILER_NVCC};
    Source source = {0};
    options_add(&options, words, count);
    options_apply(&options, &source);
    for (size_t i = 0; i < source.option_count; i++) {
        const char *option = source.options[i];
        if (strncmp(option, "-D", 2) != 0 && strncmp(option, "-U", 2) != 0 &&
            strncmp(option, HOST_OPTION, strlen(HOST_OPTION)) != 0 && shell_text_fault(option))
            abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    Job job = {{.file = "input"}, bytes, length};
    reading_try(&job.reading, expand, &job);
    reading_try(&job.reading, read_options, &job);
    reading_free(&job.reading);
    return 0;
}
