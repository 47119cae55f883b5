/* Finding functions by name and version, and the names of errors. */
#include "tests/double/driver/driver.h"

#include "runtime/cuda/driver.h"
#include "tests/support/driver_extras.h"

#include <string.h>

typedef struct {
    const char *name;
    int version;
    void *address;
} Entry;

/* The selection checks that each function has the type of its version. */
#define ENTRY(name, version)                                                                       \
    {"cu" #name, version, _Generic(&cu##name, PFN_cu##name##_v##version : (void *)cu##name)},
static const Entry entries[] = {DRIVER_FUNCTIONS(ENTRY) DRIVER_EXTRAS(ENTRY)};
#undef ENTRY

/* From some version on, these names stand for functions with more arguments. */
static bool has_newer_form(const char *name, int version) {
    if (!strcmp(name, "cuCtxCreate"))
        return version >= 11040;
    if (!strcmp(name, "cuStreamGetCaptureInfo"))
        return version >= 12030;
    return version >= 13000 &&
           (!strcmp(name, "cuCtxSynchronize") || !strcmp(name, "cuCtxGetDevice"));
}

CUresult cuGetProcAddress(const char *name, void **address, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult *status) {
    (void)flags;
    LOCK();
    if (version > settings.driver)
        return CUDA_ERROR_INVALID_VALUE;
    *address = NULL;
    for (const Entry *entry = entries; entry < entries + COUNT_OF(entries); entry++)
        if (!strcmp(entry->name, name) && version >= entry->version &&
            !has_newer_form(name, version))
            *address = entry->address;
    if (status)
        *status = *address ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    return CUDA_SUCCESS;
}

typedef struct {
    CUresult code;
    const char *name, *text;
} Error;

#define ERROR(name, text)                                                                          \
    { CUDA_ERROR_##name, "CUDA_ERROR_" #name, text }
static const Error errors[] = {
    {CUDA_SUCCESS, "CUDA_SUCCESS", "no error"},
    ERROR(INVALID_VALUE, "invalid argument"),
    ERROR(OUT_OF_MEMORY, "out of memory"),
    ERROR(NOT_INITIALIZED, "initialization error"),
    ERROR(NO_DEVICE, "no CUDA-capable device is detected"),
    ERROR(INVALID_DEVICE, "invalid device ordinal"),
    ERROR(INVALID_IMAGE, "device kernel image is invalid"),
    ERROR(INVALID_CONTEXT, "invalid device context"),
    ERROR(INVALID_HANDLE, "invalid resource handle"),
    ERROR(ILLEGAL_STATE, "the operation cannot be performed in the present state"),
    ERROR(NOT_FOUND, "named symbol not found"),
    ERROR(NOT_READY, "device not ready"),
    ERROR(ILLEGAL_ADDRESS, "an illegal memory access was encountered"),
    ERROR(LAUNCH_OUT_OF_RESOURCES, "too many resources requested for launch"),
    ERROR(LAUNCH_TIMEOUT, "the launch timed out and was terminated"),
    ERROR(CONTEXT_IS_DESTROYED, "context is destroyed"),
    ERROR(ASSERT, "device-side assert triggered"),
    ERROR(ILLEGAL_INSTRUCTION, "an illegal instruction was encountered"),
    ERROR(MISALIGNED_ADDRESS, "misaligned address"),
    ERROR(LAUNCH_FAILED, "unspecified launch failure"),
    ERROR(NOT_SUPPORTED, "operation not supported"),
    ERROR(STREAM_CAPTURE_UNSUPPORTED, "operation not permitted when stream is capturing"),
    ERROR(STREAM_CAPTURE_INVALIDATED, "operation failed due to a previous error during capture"),
    ERROR(STREAM_CAPTURE_IMPLICIT, "the legacy stream would depend on a capturing stream"),
    ERROR(INVALID_CLUSTER_SIZE, "invalid cluster size"),
};
#undef ERROR

static Error find_error(CUresult code) {
    for (size_t i = 0; i < COUNT_OF(errors); i++)
        if (errors[i].code == code)
            return errors[i];
    return (Error){0};
}

CUresult cuGetErrorName(CUresult error, const char **name) {
    *name = find_error(error).name;
    return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult error, const char **text) {
    *text = find_error(error).text;
    return *text ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
