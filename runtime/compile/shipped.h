/* The binaries that an installation has beside its shipped caches. They need no compiler. */
#ifndef RUNTIME_COMPILE_SHIPPED_H
#define RUNTIME_COMPILE_SHIPPED_H

#include "base/buffer.h"

/* What the archive files a unit's binary under. */
uint64_t shipped_binary_key(uint64_t unit_key);
/* Fills an empty buffer. SEGOPS_ERR_NOT_FOUND if the unit has no shipped binary; another error if
 * that is damaged, or too new for the driver. */
int shipped_binary_read(uint64_t unit_key, Buffer *binary, int *compiler_version);

#endif
