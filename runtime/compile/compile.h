/* Source to cubin, by NVRTC or nvcc. Needs no GPU and never loads the driver. */
#ifndef RUNTIME_COMPILE_COMPILE_H
#define RUNTIME_COMPILE_COMPILE_H

#include "base/buffer.h"
#include "runtime/space/source.h"

typedef struct {
    const Source *source;
    const char *const *defines; /* "NAME=value" */
    size_t define_count;
    /* A template instance or qualified name to compile, or NULL for the file's plain kernels. */
    const char *instance;
    int cc;
    /* One of the plain kernels, or the instance. Where this is set, the binary also tells the types
     * of its kernels' parameters. */
    const char *kernel;
    const char *const *options; /* after the source's own, and in the same form */
    size_t option_count;
    /* The structs and fields whose layout the binary is to tell, or NULL. A line has a type, a tab,
     * and a field's path or nothing. */
    const char *layout;
    /* Where this is set, `kernel` is a host function and the binary a shared library that calls it.
     * A line has the type that an argument gets if the function does not declare one. */
    const char *call_types;
    bool spills_to_shared;
} CompileRequest;

static inline size_t request_option_count(const CompileRequest *request) {
    return request->source->option_count + request->option_count;
}
static inline const char *request_option(const CompileRequest *request, size_t i) {
    size_t own = request->source->option_count;
    return i < own ? request->source->options[i] : request->options[i - own];
}

/* Appends a binary: the instance's lowered name (or nothing), a NUL, padding to a multiple of 8
 * bytes, the cubin, then perhaps a layout and its kernels' types. SEGOPS_ERR_COMPILE has the log's
 * first errors, and like SEGOPS_ERR_RESOURCES means that the request is at fault. A failure of the
 * machine, which a later call may not meet, is SEGOPS_ERR_IO, SEGOPS_ERR_MEMORY or
 * SEGOPS_ERR_NO_COMPILER. Thread-safe. */
int compile_binary(const CompileRequest *request, Buffer *binary);
/* As 1000 * major + 10 * minor. Loads the compiler, or fails with SEGOPS_ERR_NO_COMPILER. */
int compiler_version(Compiler compiler, int *version);
/* The lowest compute capability that the compiler has a target for. */
int compiler_oldest_target(Compiler compiler, int *cc);

/* compile_binary() through the user's cache folder, where there is one that can be used. `key`
 * must determine the request. A damaged file is compiled again. `reused` may be NULL. */
int compile_cached(const CompileRequest *request, uint64_t key, Buffer *binary, bool *reused);
/* Makes that folder. Fails if binaries could not be kept there. */
int binaries_check_folder(void);
/* Removes the files of that folder that will not be used again: those of older formats and other
 * releases, damaged and unfinished ones, and binaries whose source is gone or has changed. Counts
 * them, and with `dry_run` does no more. */
int binaries_prune(bool dry_run, size_t *count, size_t *bytes);

#endif
