/* Splits delimited text into records and fields. */
#ifndef TUNER_REPLAY_CSV_SCANNER_H
#define TUNER_REPLAY_CSV_SCANNER_H

#include "base/buffer.h"

enum { MAX_FIELDS = 1024 };

typedef struct {
    const char *at; /* the rest of the text, which has "\n" line ends */
    char delimiter;
    size_t lines_passed;
    /* The current record. */
    size_t line;
    int field_count;
    size_t starts[MAX_FIELDS];
    Buffer fields;
} CsvScanner;

/* Reads one record, which is blank at the end of the text. Returns NULL, or what is wrong. */
const char *csv_scan(CsvScanner *scanner);
/* Without its quotes and outer spaces; empty beyond the record's end. */
const char *csv_field(const CsvScanner *scanner, int index);

#endif
