/* NVML, whose header not every toolkit has. */
#include "tests/double/driver/driver.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    NVML_SUCCESS = 0,
    NVML_ERROR_UNINITIALIZED = 1,
    NVML_ERROR_INVALID_ARGUMENT = 2,
    NVML_ERROR_NOT_SUPPORTED = 3,
    NVML_ERROR_NOT_FOUND = 6,
    NVML_ERROR_INSUFFICIENT_SIZE = 7,
    NVML_ERROR_DRIVER_NOT_LOADED = 9
};
enum { REASON_HARDWARE_THERMAL_SLOWDOWN = 0x40, POLL_NS = 100000 };

typedef struct {
    unsigned pid;
    unsigned long long used_memory;
    unsigned gpu_instance, compute_instance;
} Process;

static bool initialised;
static char devices[MAX_DEVICES]; /* their addresses are the handles */
static char parent;               /* of MIG slices */

SEGOPS_API int nvmlInit_v2(void) {
    LOCK();
    initialised = !settings.no_nvml;
    return initialised ? NVML_SUCCESS : NVML_ERROR_DRIVER_NOT_LOADED;
}

SEGOPS_API int nvmlShutdown(void) { return NVML_SUCCESS; }

SEGOPS_API int nvmlSystemGetDriverVersion(char *version, unsigned bytes) {
    LOCK();
    snprintf(version, bytes, "999.0");
    return initialised ? NVML_SUCCESS : NVML_ERROR_UNINITIALIZED;
}

static void format_uuid(int device, char *text) {
    CUuuid uuid;
    device_uuid(device, &uuid);
    text = stpcpy(text, settings.mig ? "MIG" : "GPU");
    for (int i = 0; i < 16; i++) {
        bool starts_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
        text += snprintf(text, 4, "%s%02x", starts_group ? "-" : "", (unsigned char)uuid.bytes[i]);
    }
}

SEGOPS_API int nvmlDeviceGetHandleByUUID(const char *uuid, void **handle) {
    LOCK();
    if (!initialised)
        return NVML_ERROR_UNINITIALIZED;
    for (int device = 0; device < device_count(); device++) {
        char own[48];
        format_uuid(device, own);
        if (!strcmp(own, uuid)) {
            *handle = &devices[device];
            return NVML_SUCCESS;
        }
    }
    return NVML_ERROR_NOT_FOUND;
}

static int check_handle(const char *handle) {
    return (uintptr_t)handle - (uintptr_t)devices < MAX_DEVICES ? NVML_SUCCESS
                                                                : NVML_ERROR_INVALID_ARGUMENT;
}

SEGOPS_API int nvmlDeviceGetDeviceHandleFromMigDeviceHandle(void *slice, void **handle) {
    LOCK();
    *handle = &parent;
    return settings.mig ? check_handle(slice) : NVML_ERROR_INVALID_ARGUMENT;
}

SEGOPS_API int nvmlDeviceGetCurrentClocksThrottleReasons(void *handle,
                                                         unsigned long long *reasons) {
    LOCK();
    TRY(!settings.mig       ? check_handle(handle)
        : handle == &parent ? NVML_SUCCESS
                            : NVML_ERROR_NOT_SUPPORTED);
    *reasons = strikes(&settings.throttled) ? REASON_HARDWARE_THERMAL_SLOWDOWN : 0;
    return NVML_SUCCESS;
}

SEGOPS_API int nvmlDeviceGetComputeRunningProcesses_v3(void *handle, unsigned *count,
                                                       Process *processes) {
    LOCK();
    TRY(check_handle(handle));
    unsigned room = *count;
    *count = strikes(&settings.shared_gpu) ? 2 : 1;
    if (room < *count)
        return NVML_ERROR_INSUFFICIENT_SIZE;
    for (unsigned i = 0; i < *count; i++)
        processes[i] = (Process){.pid = i ? 1 : getpid(), .used_memory = 1 << 20};
    return NVML_SUCCESS;
}

/* Time passes for a caller that polls an idle device. */
SEGOPS_API int nvmlDeviceGetTotalEnergyConsumption(void *handle, unsigned long long *millijoules) {
    static uint64_t last_asked_ns;
    LOCK();
    TRY(check_handle(handle));
    if (settings.no_energy || settings.mig)
        return NVML_ERROR_NOT_SUPPORTED;
    queue_drain();
    if (counters.clock_ns == last_asked_ns)
        clock_idle(POLL_NS);
    last_asked_ns = counters.clock_ns;
    *millijoules = clock_millijoules();
    return NVML_SUCCESS;
}
