/* Facts about element types. */
#ifndef BASE_TYPES_H
#define BASE_TYPES_H

#include "runtime/segops.h"

#include <stdbool.h>

enum { TYPE_COUNT = SEGOPS_F8E5M2 + 1 };

typedef struct {
    const char *name;   /* in a space */
    const char *c_name; /* in a kernel */
    int bytes;
    bool is_float, is_signed;
} TypeInfo;

extern const TypeInfo type_info[TYPE_COUNT];

/* A segops_type, or -1. */
int type_by_name(const char *name);

#endif
