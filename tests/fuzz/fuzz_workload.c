/* A workload is either refused by name, or has entries that each lie on one of its lines. */
#include "tuner/run/workload.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Workload workload;
    int error = workload_parse("text", data, size, &workload);
    if (error ? strncmp(segops_last_error(), "text", strlen("text")) != 0 : workload.count == 0)
        abort();
    for (size_t i = 0, line = 1; i < workload.count; i++) {
        const WorkloadEntry *entry = &workload.entries[i];
        size_t bytes = strlen(entry->op) + strlen(entry->space) + strlen(entry->data);
        if (entry->count < 0 || entry->line < line || entry->line > size || bytes > 2 * size ||
            !entry->shape)
            abort();
        line = entry->line;
    }
    workload_free(&workload);
    return 0;
}
