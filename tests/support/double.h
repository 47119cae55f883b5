/* The test double of the driver, NVRTC, CUPTI and NVML. See tests/double/README.md. */
#ifndef TESTS_SUPPORT_DOUBLE_H
#define TESTS_SUPPORT_DOUBLE_H

#include "tests/double/control.h"
#include "tests/support/testing.h"

/* Makes this process and its children use the double and a private user cache. The first call must
 * come before the first use of the driver or NVRTC; later ones change the settings
 * ("record,throttled=3"; "" for none). */
void use_double(const char *settings);

/* Of this process. */
DoubleCounters double_counters(void);
/* Of this thread. */
DoubleLaunch double_last_launch(void);

#endif
