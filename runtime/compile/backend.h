/* What NVRTC and nvcc each provide, and what they share. */
#ifndef RUNTIME_COMPILE_BACKEND_H
#define RUNTIME_COMPILE_BACKEND_H

#include "base/arena.h"
#include "runtime/compile/compile.h"

#include <limits.h>
#include <string.h>

enum { MAX_TARGETS = 64 };

/* A compiler that was found. */
typedef struct {
    const char *name;
    char path[PATH_MAX];
    int version;              /* 1000 * major + 10 * minor */
    int targets[MAX_TARGETS]; /* compute capabilities */
    int target_count;
} CompilerInfo;

/* One compilation. What a backend takes from the arena is freed for it. */
typedef struct {
    const CompileRequest *request;
    const CompilerInfo *compiler;
    int target;
    char target_suffix[2]; /* "a" for code that runs only on that very architecture */
    const char *probed;    /* the kernels whose types are asked for, as probe.h has them */
    bool drops_c_linkage;
    Arena arena;
    /* The results. */
    Buffer symbol, cubin; /* the instance's lowered name, and the code */
    Buffer layout;  /* a LayoutEntry for each of a call's parameters, then each of the request's */
    Buffer reports; /* text that holds the lowered name of each probe */
    Buffer notes;   /* of the installed headers that were read, where the compiler tells */
} Compilation;

static inline bool option_is_target(const char *option) {
    return strncmp(option, TARGET_OPTION, strlen(TARGET_OPTION)) == 0;
}

/* target.c */
/* For the request's GPU, and among those that its options name. */
int target_choose(Compilation *job);
/* After a failed compile: whether to try again, with the target changed to a specific one. */
bool target_retry(Compilation *job);
int target_oldest(const CompilerInfo *compiler);

/* Compiles once, after choosing the compiler and the target. */
int compilation_run(Compilation *job);
void compilation_free(Compilation *job);
/* compilation_run(), and appends what follows the cubin in a binary. */
int compilation_run_typed(Compilation *job, Buffer *types);
/* compile_binary(), and appends the compilation's notes. */
int compile_with_notes(const CompileRequest *request, Buffer *binary, Buffer *notes);

/* `*compiler` stays valid until the process ends. */
int nvrtc_load(const CompilerInfo **compiler);
int nvcc_load(const CompilerInfo **compiler);
int compiler_load(Compiler which, const CompilerInfo **compiler);

int nvrtc_compile(Compilation *job);
int nvcc_compile(Compilation *job);

/* A command line, ended by NULL. Adding sets `failed` when memory runs out. */
typedef struct {
    const char **items;
    size_t count, capacity;
    Arena *arena;
    bool failed;
} Words;

void words_add(Words *words, const char *format, ...) PRINTF_LIKE(2);
/* Adds the target, and the dialect unless the options set it. A backend passes over TARGET_OPTION.
 */
void words_add_defaults(Words *words, const Compilation *job);

#endif
