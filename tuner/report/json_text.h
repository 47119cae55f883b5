/* JSON into a Buffer. */
#ifndef TUNER_REPORT_JSON_TEXT_H
#define TUNER_REPORT_JSON_TEXT_H

#include "base/buffer.h"

#include <jansson.h>

/* Appends the value on one line and releases it; NULL fails the buffer. Reals get `digits`
 * significant digits. '<' is escaped, so the text is also safe inside a <script>. */
void json_text_append(Buffer *text, json_t *value, int digits);

#endif
