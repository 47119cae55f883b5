#include "tests/support/double.h"

#include <dlfcn.h>
#include <stdlib.h>

static const DoubleControl *control;

static void find_control(void) {
    const char *path = getenv("SEGOPS_DRIVER");
    void *library = path ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
    control = library ? dlsym(library, "double_control") : NULL;
    if (!control)
        fail_msg("the test double is not in use, or not built: run make double");
}

void use_double(const char *settings) {
    setenv("SEGOPS_DRIVER", build_path("double/libcuda.so.1"), 1);
    setenv("SEGOPS_NVRTC", build_path("double/libnvrtc.so"), 1);
    setenv("SEGOPS_CUPTI", build_path("double/libcupti.so"), 1);
    setenv("SEGOPS_NVML", build_path("double/libnvidia-ml.so.1"), 1);
    setenv("XDG_CACHE_HOME", temp_path("xdg"), 1);
    setenv("SEGOPS_DOUBLE", settings ? settings : "", 1);
    find_control();
    control->read_settings();
}

DoubleCounters double_counters(void) {
    if (!control)
        find_control();
    return control->counters();
}

DoubleLaunch double_last_launch(void) {
    if (!control)
        find_control();
    return control->last_launch();
}
