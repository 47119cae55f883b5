/* What the runtime and the library of a `call` step tell each other. Baked caches hold such
 * libraries, so a change here needs a new entry's name. Also compiled with users' sources. */
#ifndef RUNTIME_COMPILE_CALL_FRAME_H
#define RUNTIME_COMPILE_CALL_FRAME_H

#define SEGOPS_CALL_ENTRY "segops_call_1"

/* Of the kernels that the function launched itself. */
typedef struct segops_call_report {
    int launches;
    double most_threads; /* the rest is of the launch that had as many */
    int registers, local_bytes, shared_bytes, threads, blocks_per_sm;
} segops_call_report;

typedef struct segops_call_frame {
    void *stream;
    /* Must be called before any work is queued on another stream. */
    void (*leave_stream)(struct segops_call_frame *frame);
    segops_call_report *report; /* or null */
    int cuda_error;
    char failure[256]; /* empty if there was none */
} segops_call_frame;

#endif
