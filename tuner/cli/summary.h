/* What a run prints at its end, from the JSON that the library gives. */
#ifndef TUNER_CLI_SUMMARY_H
#define TUNER_CLI_SUMMARY_H

#include "tuner/cli/cli.h"
#include "tuner/segtune.h"

void summary_print(const segtune_options *options, const char *json);
/* rejections.c: one GPU's counts by kind, with some examples. */
void rejections_print(const json_t *result, const char *gpu);

static inline const char *text_at(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}
/* Prints a line of the object's "registers" and so on, if it has them. */
void resources_print(const json_t *record, int indent);

#endif
