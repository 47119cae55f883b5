/* What ThreadSanitizer leaves unreported in every test program. */
#include "runtime/segops.h"

/* NVRTC makes locks on first use and hands them to other threads in code that ThreadSanitizer has
 * not instrumented, so now and then it reports the lock's allocation as a race. A warm-up compile
 * is no cure: other sources bring other locks. */
SEGOPS_API const char *__tsan_default_suppressions(void) { // NOLINT: the name is the sanitizer's
    return "race:libnvrtc.so\n";
}
