#include "tests/support/double.h"

#include <dlfcn.h>
#include <stdlib.h>

static const DoubleControl *find_control(void) {
    const char *path = getenv("SEGOPS_DRIVER");
    void *library = path ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
    const DoubleControl *found = library ? dlsym(library, "double_control") : NULL;
    if (!found) {
        print_error("the test double is not in use, or not built: run make double\n");
        abort();
    }
    return found;
}

/* Found once, since dlopen's lock would order the threads of a test of races. */
static const DoubleControl *control(void) {
    static const DoubleControl *kept;
    return kept ? kept : (kept = find_control());
}

void use_double(const char *settings) {
    setenv("SEGOPS_DRIVER", build_path("double/libcuda.so.1"), 1);
    setenv("SEGOPS_NVRTC", build_path("double/libnvrtc.so"), 1);
    setenv("SEGOPS_CUPTI", build_path("double/libcupti.so"), 1);
    setenv("SEGOPS_NVML", build_path("double/libnvidia-ml.so.1"), 1);
    setenv("XDG_CACHE_HOME", temp_path("xdg"), 1);
    setenv("SEGOPS_DOUBLE", settings ? settings : "", 1);
    control()->read_settings();
}

DoubleCounters double_counters(void) { return control()->counters(); }

DoubleLaunch double_last_launch(void) { return control()->last_launch(); }
