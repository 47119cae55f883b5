/* A bucket as the page's script reads it: a summary of bounded size, however many its trials. */
#ifndef TUNER_REPORT_SUMMARY_H
#define TUNER_REPORT_SUMMARY_H

#include "tuner/report/study.h"

#include <jansson.h>

/* The most to keep of each. */
typedef struct {
    size_t dots, leaders, examples;
    int values; /* of one parameter; with more, only its share of the effect is kept */
} Detail;

/* Configurations are lists of values, in the order of `params`. NULL when memory runs out. */
json_t *summarize(const Study *study, const NameList *params, const Detail *detail);

#endif
