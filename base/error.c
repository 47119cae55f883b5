#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char last_message[ERROR_MESSAGE_BYTES];

void error_set(const char *format, ...) {
    char message[ERROR_MESSAGE_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    memcpy(last_message, message, strlen(message) + 1);
}

const char *segops_last_error(void) { return last_message; }

const char *segops_strerror(int error) {
    static const char *const phrases[] = {
        [SEGOPS_OK] = "success",
        [SEGOPS_ERR_ARGUMENT] = "bad argument",
        [SEGOPS_ERR_SPACE] = "invalid space",
        [SEGOPS_ERR_NOT_FOUND] = "not found",
        [SEGOPS_ERR_NO_GPU] = "no usable GPU",
        [SEGOPS_ERR_NO_COMPILER] = "no CUDA compiler",
        [SEGOPS_ERR_COMPILE] = "compile error",
        [SEGOPS_ERR_RESOURCES] = "out of GPU resources",
        [SEGOPS_ERR_CUDA] = "CUDA error",
        [SEGOPS_ERR_CACHE] = "unreadable cache",
        [SEGOPS_ERR_IO] = "file error",
        [SEGOPS_ERR_MEMORY] = "out of memory",
        [SEGOPS_ERR_SCRATCH] = "scratch too small",
        [SEGOPS_ERR_DATA] = "bad values in the input",
    };
    return error >= 0 && (size_t)error < COUNT_OF(phrases) ? phrases[error] : "unknown error";
}
