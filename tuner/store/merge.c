#include "tuner/store/merge.h"

#include <math.h>
#include <string.h>
#include <time.h>

/* Returns from the caller unless the two tie; the greater wins. */
#define PREFER_GREATER(ours, theirs)                                                               \
    do {                                                                                           \
        if ((ours) != (theirs))                                                                    \
            return (ours) > (theirs);                                                              \
    } while (0)

static bool ran_on_gpu(const Record *record) { return strcmp(record->timer, "replay") != 0; }

/* In seconds. Imported text may have another zone than UTC, or no date at all. */
static int64_t date_of(const Record *record) {
    struct tm date = {0};
    const char *rest = strptime(record->date, "%Y-%m-%d", &date);
    if (!rest)
        return INT64_MIN;
    rest = *rest ? strptime(rest + 1, "%H:%M:%S", &date) : NULL;
    if (rest)
        strptime(rest + strspn(rest, ".0123456789"), "%z", &date);
    long offset = date.tm_gmtoff;
    return timegm(&date) - offset;
}

static bool is_precise(const Record *record) { return strcmp(record->timer, "cupti") == 0; }

/* 0 where both records measure the same thing in the same way. */
static int compare_methods(const Record *a, const Record *b) {
    int order = strcmp(a->timer, b->timer);
    order = order ? order : strcmp(a->objective, b->objective);
    order = order ? order : strcmp(a->l2, b->l2);
    order = order ? order : record_is_for_graphs(a) - record_is_for_graphs(b);
    return order ? order : strcmp(a->tuned_at, b->tuned_at);
}

static double cost_of(const Record *record) {
    double cost = strcmp(record->objective, "energy") == 0 ? record->joules : record->time_us;
    return cost > 0 ? cost : INFINITY;
}

bool record_outranks(const Record *record, const Record *rival) {
    PREFER_GREATER(record->space_version, rival->space_version);
    PREFER_GREATER(ran_on_gpu(record), ran_on_gpu(rival));
    PREFER_GREATER(date_of(record), date_of(rival));
    PREFER_GREATER(is_precise(record), is_precise(rival));
    PREFER_GREATER(record->fingerprint, rival->fingerprint);
    PREFER_GREATER(compare_methods(record, rival), 0);
    PREFER_GREATER(-cost_of(record), -cost_of(rival));
    return record_compare(record, rival) > 0;
}
