/* A saved launch is any text. What is accepted has no pointer outside its parameter or region. */
#include "tuner/inject/saved.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    SavedLaunch *launch = calloc(1, sizeof *launch);
    if (saved_parse((const char *)bytes, length, launch) == SEGOPS_OK)
        for (int i = 0; i < launch->pointer_count; i++) {
            const SavedPointer *pointer = &launch->pointers[i];
            const SavedParam *param = &launch->params[pointer->param];
            if (pointer->at + 8 > param->count ||
                pointer->offset > launch->regions[pointer->region].bytes)
                abort();
            memset(param->bytes + pointer->at, 0, 8);
        }
    saved_free(launch);
    return 0;
}
