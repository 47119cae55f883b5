/* Numbers as spreadsheets write them: "1.5", "1,5", "1 024", "1.024,5", "1,024.5". */
#ifndef TUNER_REPLAY_NUMERAL_H
#define TUNER_REPLAY_NUMERAL_H

#include <stdbool.h>

typedef enum { MARK_POINT = 1, MARK_COMMA = 2 } DecimalMark;

/* Reads the whole text, in which the other mark, a space or an apostrophe may group thousands. */
bool numeral_read(const char *text, DecimalMark mark, double *value);

#endif
