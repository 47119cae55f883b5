#include "tuner/measure/cupti.h"

#include "tuner/measure/cupti_api.h"
#include "tuner/measure/harness.h"
#include "tuner/process/system.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

typedef enum { SPAN_TIMED, SPAN_HARNESS, SPAN_START } SpanKind;

typedef struct {
    uint64_t start, end;
    uint32_t correlation;
    SpanKind kind;
} Span;

/* CUPTI may deliver buffers on a thread of its own. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Span *spans;
static size_t span_count, lost_count;
static int last_launches;

static SpanKind kind_of_kernel(const char *name) {
    if (!name || strncmp(name, HARNESS_PREFIX, strlen(HARNESS_PREFIX)) != 0)
        return SPAN_TIMED;
    return strcmp(name, HARNESS_START_KERNEL) == 0 ? SPAN_START : SPAN_HARNESS;
}

#define SPAN_OF(type, record, kind)                                                                \
    (Span) {                                                                                       \
        ((type *)(record))->start, ((type *)(record))->end, ((type *)(record))->correlationId,     \
            kind                                                                                   \
    }

static void CUPTIAPI take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                                 size_t used) {
    (void)context, (void)stream, (void)size;
    pthread_mutex_lock(&lock);
    for (CUpti_Activity *record = NULL;
         cupti.ActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS;) {
        Span span;
        if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
            span = SPAN_OF(KernelRecord, record, kind_of_kernel(((KernelRecord *)record)->name));
        else if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET)
            span = SPAN_OF(MemsetRecord, record, SPAN_TIMED);
        else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY)
            span = SPAN_OF(MemcpyRecord, record, SPAN_TIMED);
        else
            continue;
        lost_count += PUSH(spans, span_count, span) != SEGOPS_OK;
    }
    pthread_mutex_unlock(&lock);
    cupti_free_buffer(buffer);
}

static void CUPTIAPI ignore_callback(void *user, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                     const void *data) {
    (void)user, (void)domain, (void)id, (void)data;
}

static const CUpti_ActivityKind kinds[] = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                           CUPTI_ACTIVITY_KIND_MEMSET, CUPTI_ACTIVITY_KIND_MEMCPY};
static size_t enabled_count;
static CUpti_SubscriberHandle subscriber;

int cupti_start(void) {
    TRY(cupti_subscribe(ignore_callback, take_buffer, &subscriber));
    for (; enabled_count < COUNT_OF(kinds); enabled_count++)
        TRY(cupti_check(cupti.ActivityEnable(kinds[enabled_count])));
    return SEGOPS_OK;
}

void cupti_stop(void) {
    bool was_recording = enabled_count;
    while (enabled_count)
        cupti.ActivityDisable(kinds[--enabled_count]);
    if (was_recording) /* or the next user of CUPTI would get these records */
        cupti_collect(0, false, NULL);
    if (subscriber)
        cupti.Unsubscribe(subscriber);
    subscriber = NULL;
}

static int by_launch_order(const void *left, const void *right) {
    const Span *a = left, *b = right;
    int32_t later = (int32_t)(a->correlation - b->correlation); /* the ids wrap */
    return later ? (later > 0 ? 1 : -1) : (a->start > b->start) - (a->start < b->start);
}

static bool time_sample(const Span *span, const Span *end, bool without_gaps, double *us) {
    uint64_t first = UINT64_MAX, last = 0, gaps = 0;
    for (last_launches = 0; span < end && span->kind == SPAN_TIMED; span++, last_launches++) {
        if (!span->start || span->end < span->start)
            return false;
        gaps += without_gaps && last && span->start > last ? span->start - last : 0;
        first = span->start < first ? span->start : first;
        last = span->end > last ? span->end : last;
    }
    *us = last ? (double)(last - first - gaps) / 1e3 : 0;
    return last;
}

static int time_samples(int count, bool without_gaps, double *us) {
    int found = 0;
    if (span_count)
        qsort(spans, span_count, sizeof *spans, by_launch_order);
    for (size_t i = 0; i < span_count; i++)
        if (spans[i].kind == SPAN_START && found++ < count &&
            !time_sample(&spans[i + 1], spans + span_count, without_gaps, &us[found - 1]))
            return FAIL(SEGOPS_ERR_DATA, "CUPTI gave a launch no time, or an impossible one");
    if (found != count)
        return FAIL(SEGOPS_ERR_DATA, "CUPTI recorded %d of %d samples", found, count);
    return SEGOPS_OK;
}

/* A plain flush holds back a buffer while any record in it is incomplete. A forced one does not,
 * but slows the next launch by hundreds of microseconds. */
int cupti_collect(int count, bool without_gaps, double *us) {
    size_t dropped = 0;
    cupti.ActivityFlushAll(0);
    if (cupti_holds_buffers())
        cupti.ActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    cupti.ActivityGetNumDroppedRecords(NULL, 0, &dropped);
    pthread_mutex_lock(&lock);
    dropped += lost_count;
    int error = dropped ? FAIL(SEGOPS_ERR_DATA, "CUPTI dropped %zu records", dropped)
                        : time_samples(count, without_gaps, us);
    span_count = lost_count = 0;
    pthread_mutex_unlock(&lock);
    return error;
}

int cupti_last_launches(void) { return last_launches; }
