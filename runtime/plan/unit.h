/* Units: what must be compiled for a kernel or a call. Steps and configurations that give the
 * compiler the same input share one. */
#ifndef RUNTIME_PLAN_UNIT_H
#define RUNTIME_PLAN_UNIT_H

#include "runtime/compile/compile.h"
#include "runtime/plan/plan.h"

typedef struct {
    uint64_t binary; /* stored in baked caches */
    uint64_t kernel; /* the binary and the kernel's name in it */
} UnitKey;

/* Allocates nothing. */
int unit_key(Plan *plan, const Step *step, UnitKey *key);
/* Appends the kernel's name, with its template arguments. */
int unit_name(Plan *plan, const Step *step, Buffer *name);
/* The request's strings live in `arena`. */
int unit_request(Plan *plan, const Step *step, Arena *arena, CompileRequest *request);
/* binary_find_kernel() for the step's kernel. */
int unit_find_kernel(Plan *plan, const Step *step, const void *binary, size_t bytes,
                     KernelInfo *kernel);

#endif
