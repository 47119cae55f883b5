/* The public structs that start with their size. A program built against an older header passes a
 * shorter struct, and one built against a newer header a longer one. */
#ifndef BASE_SIZED_H
#define BASE_SIZED_H

#include "base/error.h"

#include <string.h>

/* The last field that each had in the first release. These never change. */
#define FIRST_LAST_segops_options cache_bytes
#define FIRST_LAST_segops_choice internal
#define FIRST_LAST_segops_scratch user
#define FIRST_LAST_segops_list count
#define FIRST_LAST_segops_argument dims[SEGOPS_MAX_RANK - 1]
#define FIRST_LAST_segops_call explain
#define FIRST_LAST_segops_segments index_type
#define FIRST_LAST_segops_gather from_rows

/* Each of those, with its padding, takes a word. A new field must start after it. */
#define FIRST_SIZE(type) (offsetof(type, FIRST_LAST_##type) + sizeof(size_t))

/* SEGOPS_ERR_ARGUMENT unless the struct has the first release's fields. Only those may be read
 * through `pointer`. */
#define CHECK_SIZE(pointer, type)                                                                  \
    ((pointer)->size >= FIRST_SIZE(type)                                                           \
         ? SEGOPS_OK                                                                               \
         : FAIL(SEGOPS_ERR_ARGUMENT, "the size field of a " #type " is not set: use SEGOPS_INIT"))

/* Copies the fields after `size` that both structs have, and leaves the rest of `to` alone. */
#define COPY_SIZED(to, from) copy_sized(to, (to)->size, from, (from)->size)

static inline void copy_sized(void *to, size_t to_size, const void *from, size_t from_size) {
    memcpy((char *)to + sizeof(size_t), (const char *)from + sizeof(size_t),
           (to_size < from_size ? to_size : from_size) - sizeof(size_t));
}

#endif
