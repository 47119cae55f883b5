/* What a compiler's log says of a failure. */
#ifndef RUNTIME_COMPILE_LOG_H
#define RUNTIME_COMPILE_LOG_H

#include "runtime/space/source.h"

/* SEGOPS_ERR_MEMORY or SEGOPS_ERR_IO if it tells of a lack of memory, a failed disk or a killed
 * program; else 0. */
int log_machine_error(const char *log);
/* Whether it finds fault with a line of code or an option. */
bool log_blames_request(const char *log);
/* Whether it starts at a line of the source's own, or with ptxas, which sees nothing else. */
bool log_is_about(const char *log, const Source *source);

/* Returns `error`, with the log's first errors and `hint`, if any, as the message. */
int log_fail(int error, const char *log, const char *hint);

/* For a last error of SEGOPS_ERR_COMPILE: that, or SEGOPS_ERR_RESOURCES with a plainer message. */
int log_refine_failure(void);

#endif
