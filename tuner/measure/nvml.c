#include "tuner/measure/nvml.h"

#include "runtime/cuda/driver.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Declared here, since not every toolkit has nvml.h. Each function returns 0 for success. */
enum { NVML_INSUFFICIENT_SIZE = 7, POWER_CAP = 0x4, SLOWDOWNS = 0x8 | 0x20 | 0x40 | 0x80 };
static struct {
    int (*driver_version)(char *text, unsigned size);
    int (*throttle_reasons)(void *device, unsigned long long *reasons);
    int (*processes)(void *device, unsigned *count, void *processes);
    int (*millijoules)(void *device, unsigned long long *total);
    void *device, *board; /* they differ for a MIG slice */
} nvml;

static int format_uuid(int device, const char *kind, char *text) {
    CUuuid uuid;
    TRY(CU(DeviceGetUuid, &uuid, device));
    text += sprintf(text, "%s", kind);
    for (int i = 0; i < 16; i++)
        text += sprintf(text, "%s%02x", i == 0 || (i >= 4 && i <= 10 && i % 2 == 0) ? "-" : "",
                        (unsigned char)uuid.bytes[i]);
    return SEGOPS_OK;
}

int nvml_open(int device) {
    memset(&nvml, 0, sizeof nvml);
    const char *chosen = getenv("SEGOPS_NVML");
    void *library = dlopen(chosen && *chosen ? chosen : "libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return FAIL(SEGOPS_ERR_NO_GPU, "NVML (libnvidia-ml.so.1) is not installed");
    int (*init)(void) = dlsym(library, "nvmlInit_v2");
    int (*find)(const char *, void **) = dlsym(library, "nvmlDeviceGetHandleByUUID");
    int (*board_of)(void *, void **) =
        dlsym(library, "nvmlDeviceGetDeviceHandleFromMigDeviceHandle");
    char whole[48], slice[48];
    TRY(format_uuid(device, "GPU", whole));
    TRY(format_uuid(device, "MIG", slice));
    if (!init || !find || init() != 0)
        return FAIL(SEGOPS_ERR_NO_GPU, "NVML does not start");
    bool is_whole = find(whole, &nvml.device) == 0;
    if (!is_whole && find(slice, &nvml.device) != 0)
        return FAIL(SEGOPS_ERR_NO_GPU, "NVML does not find %s", whole);
    if (is_whole || !board_of || board_of(nvml.device, &nvml.board) != 0)
        nvml.board = nvml.device;
    nvml.driver_version = dlsym(library, "nvmlSystemGetDriverVersion");
    nvml.throttle_reasons = dlsym(library, "nvmlDeviceGetCurrentClocksThrottleReasons");
    nvml.processes = dlsym(library, "nvmlDeviceGetComputeRunningProcesses_v3");
    nvml.millijoules = dlsym(library, "nvmlDeviceGetTotalEnergyConsumption");
    return SEGOPS_OK;
}

void nvml_driver_version(char *text, size_t size) {
    if (nvml.driver_version && nvml.driver_version(text, (unsigned)size) == 0)
        return;
    int version = 0;
    cu.DriverGetVersion(&version);
    snprintf(text, size, "CUDA %d.%d", version / 1000, version % 1000 / 10);
}

static bool read_throttling(unsigned long long *reasons) {
    return nvml.throttle_reasons && nvml.throttle_reasons(nvml.board, reasons) == 0;
}

static bool count_processes(unsigned *count) {
    *count = 0;
    int result = nvml.processes ? nvml.processes(nvml.device, count, NULL) : -1;
    return result == 0 || result == NVML_INSUFFICIENT_SIZE;
}

const char *nvml_unwatched(void) {
    bool sees_clocks = read_throttling(&(unsigned long long){0});
    bool sees_processes = count_processes(&(unsigned){0});
    return !sees_clocks && !sees_processes ? "throttling or other processes"
           : !sees_clocks                  ? "throttling"
           : !sees_processes               ? "other processes"
                                           : NULL;
}

const char *nvml_disturbance(bool mind_power_cap, unsigned own_processes) {
    unsigned long long reasons = 0;
    if (read_throttling(&reasons) && reasons & (SLOWDOWNS | (mind_power_cap ? POWER_CAP : 0)))
        return "throttled";
    unsigned count;
    return count_processes(&count) && count > own_processes ? "shared" : NULL;
}

int nvml_joules(double *joules) {
    unsigned long long total;
    if (!nvml.millijoules || nvml.millijoules(nvml.device, &total) != 0)
        return FAIL(SEGOPS_ERR_NO_GPU, "NVML has no energy counter for this GPU");
    *joules = (double)total / 1e3;
    return SEGOPS_OK;
}
