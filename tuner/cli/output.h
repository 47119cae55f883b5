/* Where a report or an export goes. */
#ifndef TUNER_CLI_OUTPUT_H
#define TUNER_CLI_OUTPUT_H

#include "base/buffer.h"

/* Writes to standard output for NULL or "-". Refuses to write over the cache or its log. */
int output_write(const char *path, const char *cache_path, const Buffer *text);

#endif
