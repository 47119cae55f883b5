/* The report: one HTML page that needs no other file (docs/reports.md). */
#ifndef TUNER_REPORT_PAGE_H
#define TUNER_REPORT_PAGE_H

#include "tuner/report/study.h"

/* Keeps to a few megabytes: first by showing less of each bucket, then by leaving buckets out,
 * which the page says. `shown` counts those that remain. */
int page_write(const char *title, const Study *studies, size_t count, Buffer *html, size_t *shown);

#endif
