#include "runtime/plan/knobs.h"

#include "base/text.h"

#include <pthread.h>
#include <stdio.h>

static const struct {
    const char *name;
    int most;
} all[KNOB_COUNT] = {[KNOB_MIN_BLOCKS] = {KNOB_PREFIX "min_blocks", 32},
                     [KNOB_MAX_REGISTERS] = {KNOB_PREFIX "max_registers", UINT8_MAX},
                     [KNOB_REGISTER_USAGE] = {KNOB_PREFIX "register_usage", 10},
                     [KNOB_SHARED_SPILLS] = {KNOB_PREFIX "shared_spills", 1}};

static char numerals[UINT8_MAX + 1][sizeof "255"];

static void write_numerals(void) {
    for (int i = 0; i <= UINT8_MAX; i++)
        snprintf(numerals[i], sizeof numerals[i], "%d", i);
}

const char *knob_name(CompilerKnob knob) { return all[knob].name; }

size_t knobs_to_settings(const Knobs *knobs, Setting settings[KNOB_COUNT]) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, write_numerals);
    size_t count = 0;
    for (int i = 0; i < KNOB_COUNT; i++)
        if (knobs->at[i])
            settings[count++] = (Setting){all[i].name, numerals[knobs->at[i]]};
    return count;
}

int knobs_apply(const Setting *setting, Knobs *knobs) {
    if (strncmp(setting->name, KNOB_PREFIX, strlen(KNOB_PREFIX)) != 0)
        return SEGOPS_OK;
    int64_t value;
    for (int i = 0; i < KNOB_COUNT; i++)
        if (strcmp(all[i].name, setting->name) == 0 && text_to_int(setting->value, &value) &&
            value >= 0 && value <= all[i].most) {
            knobs->at[i] = (uint8_t)value;
            return SEGOPS_OK;
        }
    return FAIL(SEGOPS_ERR_NOT_FOUND, "this release has no %s=%s", setting->name, setting->value);
}
