#include "tuner/measure/cupti_api.h"

#include "runtime/cuda/toolkit.h"

#include <dlfcn.h>
#include <stdlib.h>

enum { OLDEST_CUPTI = 18, FIRST_UNKNOWN_CUPTI = 140000, RECORD_BUFFER_BYTES = 1 << 18 };

Cupti cupti;
static _Atomic int lent_buffers;

static void CUPTIAPI lend_buffer(uint8_t **buffer, size_t *size, size_t *most_records) {
    *buffer = aligned_alloc(8, RECORD_BUFFER_BYTES);
    *size =
        *buffer ? RECORD_BUFFER_BYTES : 0; /* without one, CUPTI counts the records as dropped */
    *most_records = 0;
    lent_buffers += *buffer != NULL;
}

void cupti_free_buffer(uint8_t *buffer) {
    lent_buffers -= buffer != NULL;
    free(buffer);
}

bool cupti_holds_buffers(void) { return lent_buffers > 0; }

int cupti_check(CUptiResult result) {
    if (result == CUPTI_SUCCESS)
        return SEGOPS_OK;
    const char *name = NULL;
    cupti.GetResultString(result, &name);
    return FAIL(SEGOPS_ERR_CUDA, "CUPTI answered %s", name ? name : "with an unknown error");
}

static int load_functions(void) {
    void *library = toolkit_open("cupti");
    if (!library)
        return SEGOPS_ERR_NOT_FOUND;
    bool complete = true;
#define LOAD(name) complete &= (cupti.name = dlsym(library, "cupti" #name)) != NULL;
    CUPTI_FUNCTIONS(LOAD)
#undef LOAD
    return complete ? SEGOPS_OK : FAIL(SEGOPS_ERR_NOT_FOUND, "this CUPTI lacks the activity API");
}

int cupti_subscribe(CUpti_CallbackFunc callback, CUpti_BuffersCallbackCompleteFunc take_buffer,
                    CUpti_SubscriberHandle *subscriber) {
    TRY(load_functions());
    CUpti_SubscriberHandle handle;
    uint32_t version;
    /* Subscribing is what fails when a profiler or a debugger has CUPTI already. */
    TRY(cupti_check(cupti.Subscribe(&handle, callback, NULL)));
    *subscriber = handle;
    TRY(cupti_check(cupti.GetVersion(&version)));
    if (version < OLDEST_CUPTI || version >= FIRST_UNKNOWN_CUPTI)
        return FAIL(SEGOPS_ERR_CUDA, "the records of CUPTI version %u are not known", version);
    return cupti_check(cupti.ActivityRegisterCallbacks(lend_buffer, take_buffer));
}
