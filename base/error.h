/* Errors: a function returns a segops_error, and leaves the cause in the thread's last message. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include "runtime/segops.h"

#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

enum { ERROR_MESSAGE_BYTES = 2048 };

/* The arguments may include segops_last_error(), to add context to it. */
void error_set(const char *format, ...) PRINTF_LIKE(1) __attribute__((cold));

/* return FAIL(SEGOPS_ERR_IO, "cannot read %s", path); */
#define FAIL(code, ...) (error_set(__VA_ARGS__), (code))
#define FAIL_MEMORY() FAIL(SEGOPS_ERR_MEMORY, "out of host memory")

/* Returns from the caller if `call` failed. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        int tried_ = (call);                                                                       \
        if (tried_)                                                                                \
            return tried_;                                                                         \
    } while (0)

#endif
