/* The candidates that a run rejected, by kind. */
#include "tuner/cli/summary.h"

#include "tuner/store/trial_log.h"

#include <string.h>

enum { MOST_EXAMPLES = 3 };

/* `kind` NULL is any. */
static bool matches(const json_t *rejection, const char *gpu, const char *kind) {
    return strcmp(text_at(rejection, "gpu"), gpu) == 0 &&
           (!kind || strcmp(text_at(rejection, "kind"), kind) == 0);
}

static size_t count_matching(const json_t *rejected, const char *gpu, const char *kind) {
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(rejected); i++)
        count += matches(json_array_get(rejected, i), gpu, kind);
    return count;
}

static void print_examples(const json_t *rejected, const char *gpu, const char *kind) {
    const char *shown[MOST_EXAMPLES];
    int shown_count = 0;
    for (size_t i = 0; i < json_array_size(rejected) && shown_count < MOST_EXAMPLES; i++) {
        const json_t *rejection = json_array_get(rejected, i);
        const char *reason = text_at(rejection, "reason");
        bool is_new = matches(rejection, gpu, kind);
        for (int other = 0; other < shown_count; other++)
            is_new &= strcmp(shown[other], reason) != 0;
        if (!is_new)
            continue;
        shown[shown_count++] = reason;
        printf("    %s %s: %.*s\n", text_at(rejection, "op"), text_at(rejection, "params"),
               (int)strcspn(reason, "\n"), reason);
    }
}

void rejections_print(const json_t *result, const char *gpu) {
    const json_t *rejected = json_object_get(result, "rejected");
    printf("\nRejected: %zu\n", count_matching(rejected, gpu, NULL));
    for (Verdict verdict = 0; verdict < VERDICT_COUNT; verdict++) {
        size_t count = count_matching(rejected, gpu, verdict_name(verdict));
        if (count)
            printf("  %s: %zu\n", verdict_name(verdict), count);
        print_examples(rejected, gpu, verdict_name(verdict));
    }
}
