/* The candidates that a list's jobs rejected, by kind. */
#include "tuner/run/run.h"

#include "tuner/store/listing.h"

#include <string.h>

enum { MOST_EXAMPLES = 3 };

static void print_kind(const JobList *list, Verdict verdict, size_t count) {
    const char *shown[MOST_EXAMPLES];
    int shown_count = 0;
    printf("  %s: %zu\n", verdict_name(verdict), count);
    for (const Job *job = list->jobs; job < list->jobs + list->count; job++)
        for (size_t i = 0; i < job->rejection_count && shown_count < MOST_EXAMPLES; i++) {
            const Rejection *rejection = &job->rejections[i];
            bool is_new = rejection->verdict == verdict;
            for (int other = 0; other < shown_count; other++)
                is_new &= strcmp(shown[other], rejection->reason) != 0;
            if (!is_new)
                continue;
            shown[shown_count++] = rejection->reason;
            printf("    %s %s: %.*s\n", job->site.op->name, rejection->params,
                   (int)strcspn(rejection->reason, "\n"), rejection->reason);
        }
}

void rejections_print(const JobList *list) {
    size_t counts[VERDICT_COUNT] = {0}, all = 0;
    for (size_t j = 0; j < list->count; j++)
        for (size_t i = 0; i < list->jobs[j].rejection_count; i++, all++)
            counts[list->jobs[j].rejections[i].verdict]++;
    printf("\nRejected: %zu\n", all);
    for (int verdict = 0; verdict < VERDICT_COUNT; verdict++)
        if (counts[verdict])
            print_kind(list, (Verdict)verdict, counts[verdict]);
}

void rejections_to_json(const JobList *list, json_t *document) {
    json_object_update_missing_new(document, json_pack("{s{},s[]}", "rejections", "rejected"));
    json_t *counts = json_object_get(document, "rejections");
    for (size_t j = 0; j < list->count; j++)
        for (size_t i = 0; i < list->jobs[j].rejection_count; i++) {
            const Job *job = &list->jobs[j];
            const Rejection *rejection = &job->rejections[i];
            const char *kind = verdict_name(rejection->verdict);
            json_object_set_new(
                counts, kind, json_integer(json_integer_value(json_object_get(counts, kind)) + 1));
            json_array_append_new(json_object_get(document, "rejected"),
                                  json_pack("{ss,ss,ss,ss,so}", "op", job->site.op->name, "bucket",
                                            job->key, "params", rejection->params, "kind", kind,
                                            "reason", json_of_bytes(rejection->reason)));
        }
}
