/* Trials in the formats of other tools (docs/reports.md). */
#ifndef TUNER_REPORT_EXPORT_H
#define TUNER_REPORT_EXPORT_H

#include "tuner/report/study.h"

int export_csv(const Study *studies, size_t count, Buffer *text);
int export_t4(const Study *studies, size_t count, Buffer *text);

/* "measured", "estimated" (the trial was cut short) or "extrapolated" (from a small input). */
static inline const char *time_basis(const Trial *trial) {
    if (trial->verdict == VERDICT_SCREENED)
        return "extrapolated";
    return trial->partial ? "estimated" : "measured";
}

#endif
