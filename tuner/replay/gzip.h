#ifndef TUNER_REPLAY_GZIP_H
#define TUNER_REPLAY_GZIP_H

#include "base/buffer.h"

bool is_gzip(const void *bytes, size_t length);
/* Appends the contents of each member. SEGOPS_ERR_ARGUMENT for damage, or past `limit` bytes. */
int gzip_unpack(const char *origin, const void *bytes, size_t length, size_t limit,
                Buffer *contents);

#endif
