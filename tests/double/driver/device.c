#include "tests/double/driver/driver.h"

#include <stdio.h>
#include <string.h>

int device_count(void) {
    if (settings.no_device)
        return 0;
    return settings.devices < MAX_DEVICES ? (int)settings.devices : MAX_DEVICES;
}

static bool is_other_model(int device) { return settings.mixed && device > 0; }

int device_attribute(int device, CUdevice_attribute attribute) {
    const int shared_per_sm = (settings.cc >= 90 ? 228 : 164) * 1024;
#define FACT(name, value)                                                                          \
    { CU_DEVICE_ATTRIBUTE_##name, (int)(value) }
    const int facts[][2] = {
        FACT(COMPUTE_CAPABILITY_MAJOR, settings.cc / 10),
        FACT(COMPUTE_CAPABILITY_MINOR, settings.cc % 10),
        FACT(MULTIPROCESSOR_COUNT, settings.sms + (is_other_model(device) ? 2 : 0)),
        FACT(MAX_THREADS_PER_BLOCK, 1024),
        FACT(MAX_THREADS_PER_MULTIPROCESSOR, 2048),
        FACT(MAX_BLOCKS_PER_MULTIPROCESSOR, 32),
        FACT(MAX_BLOCK_DIM_X, 1024),
        FACT(MAX_BLOCK_DIM_Y, 1024),
        FACT(MAX_BLOCK_DIM_Z, 64),
        FACT(MAX_GRID_DIM_X, INT32_MAX),
        FACT(MAX_GRID_DIM_Y, 65535),
        FACT(MAX_GRID_DIM_Z, 65535),
        FACT(MAX_SHARED_MEMORY_PER_BLOCK, DEFAULT_SHARED_BYTES),
        FACT(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, shared_per_sm - 1024),
        FACT(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, shared_per_sm),
        FACT(RESERVED_SHARED_MEMORY_PER_BLOCK, 1024),
        FACT(MAX_REGISTERS_PER_BLOCK, 65536),
        FACT(MAX_REGISTERS_PER_MULTIPROCESSOR, 65536),
        FACT(L2_CACHE_SIZE, 16 * 1024),
        FACT(WARP_SIZE, 32),
        FACT(CLOCK_RATE, 1000000),
        FACT(MEMORY_CLOCK_RATE, 1000000),
        FACT(GLOBAL_MEMORY_BUS_WIDTH, 4096),
        FACT(MEMORY_POOLS_SUPPORTED, !settings.no_pools),
        FACT(UNIFIED_ADDRESSING, 1),
        FACT(CLUSTER_LAUNCH, settings.cc >= 90),
    };
#undef FACT
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        if (facts[i][0] == (int)attribute)
            return facts[i][1];
    return -1;
}

void device_uuid(int device, CUuuid *uuid) {
    memcpy(uuid->bytes, "segops test gpu", sizeof uuid->bytes);
    uuid->bytes[sizeof uuid->bytes - 1] = (char)device;
}

static CUresult check_device(CUdevice device) {
    TRY(driver_admit(NEEDS_INIT));
    return device >= 0 && device < device_count() ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDriverGetVersion(int *version) {
    LOCK();
    *version = (int)settings.driver;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
    ENTER(NEEDS_INIT);
    *count = device_count();
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    LOCK();
    *device = ordinal;
    return check_device(ordinal);
}

CUresult cuDeviceGetName(char *name, int bytes, CUdevice device) {
    LOCK();
    snprintf(name, bytes, "Test Double%s", is_other_model(device) ? " B" : "");
    return check_device(device);
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device) {
    LOCK();
    device_uuid(device, uuid);
    return check_device(device);
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    LOCK();
    TRY(check_device(device));
    *value = device_attribute(device, attribute);
    if (*value >= 0)
        return CUDA_SUCCESS;
    report("device attribute %d is not modelled", attribute);
    return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) {
    LOCK();
    *bytes = (size_t)settings.memory_mb << 20;
    return check_device(device);
}
