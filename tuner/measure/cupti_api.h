/* CUPTI, loaded with dlopen. */
#ifndef TUNER_MEASURE_CUPTI_API_H
#define TUNER_MEASURE_CUPTI_API_H

#include <cupti.h>
#include <stdbool.h>
#include <stddef.h>

/* Later layouts only add fields to these, in the versions that cupti_subscribe() takes. */
typedef CUpti_ActivityKernel9 KernelRecord;
typedef CUpti_ActivityMemset4 MemsetRecord;
typedef CUpti_ActivityMemcpy5 MemcpyRecord;

#if CUPTI_API_VERSION >= 130000
#define SAME_PLACE(old, new, field) (offsetof(old, field) == offsetof(new, field))
#define SAME_TIMES(old, new)                                                                       \
    (SAME_PLACE(old, new, start) && SAME_PLACE(old, new, end) &&                                   \
     SAME_PLACE(old, new, correlationId))
_Static_assert(SAME_TIMES(KernelRecord, CUpti_ActivityKernel10) &&
                   SAME_PLACE(KernelRecord, CUpti_ActivityKernel10, name) &&
                   SAME_PLACE(KernelRecord, CUpti_ActivityKernel10, graphId) &&
                   SAME_TIMES(MemcpyRecord, CUpti_ActivityMemcpy6),
               "CUPTI's records have moved their fields");
#endif

/* clang-format off */
#define CUPTI_FUNCTIONS(X) \
    X(GetVersion) X(GetResultString) X(Subscribe) X(Unsubscribe) \
    X(EnableCallback) X(ActivityRegisterCallbacks) X(ActivityEnable) \
    X(ActivityDisable) X(ActivityFlushAll) X(ActivityGetNextRecord) X(ActivityGetNumDroppedRecords)
/* clang-format on */

typedef struct {
#define DECLARE(name) __typeof__(cupti##name) *(name);
    CUPTI_FUNCTIONS(DECLARE)
#undef DECLARE
} Cupti;

/* Valid once cupti_subscribe() has succeeded. */
extern Cupti cupti;

/* Loads CUPTI and subscribes to it. `take_buffer` must call cupti_free_buffer(). The subscriber may
 * be set even on a failure. */
int cupti_subscribe(CUpti_CallbackFunc callback, CUpti_BuffersCallbackCompleteFunc take_buffer,
                    CUpti_SubscriberHandle *subscriber);
int cupti_check(CUptiResult result);
void cupti_free_buffer(uint8_t *buffer);
/* Whether some records may still be with CUPTI. */
bool cupti_holds_buffers(void);

#endif
