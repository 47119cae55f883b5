/* What NVRTC and nvcc each provide, and what they share. */
#ifndef RUNTIME_COMPILE_BACKEND_H
#define RUNTIME_COMPILE_BACKEND_H

#include "base/arena.h"
#include "runtime/compile/compile.h"

#include <limits.h>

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
    Arena arena;
    Buffer symbol, cubin; /* the results: the instance's lowered name, and the code */
} Compilation;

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
/* Adds the source's options, with the target and the dialect unless they set those. */
void words_add_options(Words *words, const Compilation *job);

/* SEGOPS_ERR_COMPILE, with `hint` and the first errors of a compiler's log. */
int fail_with_log(const char *log, const char *hint);

#endif
