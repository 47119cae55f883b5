/* The messages of a compile worker. A request carries its whole source, so files that are edited
 * during a run change nothing. */
#ifndef TUNER_PROCESS_COMPILE_WORKER_H
#define TUNER_PROCESS_COMPILE_WORKER_H

#include "runtime/compile/compile.h"

typedef struct {
    uint64_t key;
    int newest_major; /* of the CUDA that the driver can load; 0 for any */
} CompileOrder;

/* Followed by the binary, or by the error's message. */
typedef struct {
    int error, compiler_version;
    bool reused;
} CompileReply;

void compile_order_write(const CompileOrder *order, const CompileRequest *request,
                         const char *temporary_folder, Buffer *message);
/* In the worker: serves orders until the socket is closed. */
int compile_worker_serve(int socket);

#endif
