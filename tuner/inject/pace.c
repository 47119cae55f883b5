/* Timing a kernel costs microseconds, which a program of short kernels would feel. So the program
 * earns timed launches as it runs, and timing pauses once they are spent. */
#include "tuner/inject/inject.h"
#include "tuner/process/system.h"

enum { FIRST_CREDIT = 2000, BURST = 500, CREDIT_PER_SECOND = 2000, KERNELS_PER_LOOK = 64 };

static bool is_timing;
static double credit = FIRST_CREDIT, earned_at;
static int unseen_kernels;

static void earn(void) {
    double now = now_seconds();
    credit += earned_at > 0 ? (now - earned_at) * CREDIT_PER_SECOND : 0;
    earned_at = now;
    unseen_kernels = 0;
}

bool pace_admit(int kernels, bool must_time) {
    if ((unseen_kernels += kernels) >= KERNELS_PER_LOOK)
        earn();
    bool times = must_time || credit >= (is_timing ? 1 : BURST);
    if (times != is_timing)
        (times ? cupti.ActivityEnable
               : cupti.ActivityDisable)(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    credit -= times ? kernels : 0;
    return is_timing = times;
}
