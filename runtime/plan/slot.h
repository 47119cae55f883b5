/* Slots: the parameters, fields and lanes that a step fills, as its binary tells them. */
#ifndef RUNTIME_PLAN_SLOT_H
#define RUNTIME_PLAN_SLOT_H

#include "runtime/plan/plan.h"

typedef struct {
    const Step *step;
    const KernelArg *passed;
    bool is_typed; /* else only its size is known */
    ParamType type;
    int bytes, offset; /* within its parameter */
} Slot;

/* The slot of step->args[index], once plan_check_kernel() has passed. */
Slot slot_of(const Step *step, const KernelInfo *kernel, int index);
/* The bytes of its expression's value, or of its scalar as that is passed now. */
int slot_value(Slot slot, Env *env, uint64_t *word);
int slot_scalar(const Plan *plan, Slot slot, uint64_t words[2]);

#endif
