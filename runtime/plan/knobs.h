/* The compiler's knobs, as settings that are stored beside an op's parameters. */
#ifndef RUNTIME_PLAN_KNOBS_H
#define RUNTIME_PLAN_KNOBS_H

#include "cache/record.h"
#include "runtime/expr/expr.h"

#include <string.h>

/* No parameter has a dot in its name. */
#define KNOB_PREFIX "compiler."

static inline bool knobs_are_set(const Knobs *knobs) {
    return memcmp(knobs, &(Knobs){0}, sizeof *knobs) != 0;
}

const char *knob_name(CompilerKnob knob);
/* Fills a setting for each knob that is set, with static text, and returns their number. */
size_t knobs_to_settings(const Knobs *knobs, Setting settings[KNOB_COUNT]);
/* Ignores the setting of a parameter. SEGOPS_ERR_NOT_FOUND for an unknown knob or value. */
int knobs_apply(const Setting *setting, Knobs *knobs);

#endif
