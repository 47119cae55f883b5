/* An op's CUDA source, with every header that it can read besides the toolkit's and the system's.
 */
#ifndef RUNTIME_SPACE_SOURCE_H
#define RUNTIME_SPACE_SOURCE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A file in memory, followed by a NUL. */
typedef struct {
    const char *path;
    const char *text;
    size_t length;
} MemoryFile;

/* Files that stand in for the disk. Paths have no "." or inner ".." parts. */
typedef struct {
    const MemoryFile *files;
    size_t count;
} Bundle;

/* Everything under spaces/ and kernels/, by its path in the checkout. */
extern const Bundle shipped_files;

typedef struct {
    const char *spelling; /* as #include writes it */
    MemoryFile file;
    const char *includer; /* the path of the file that includes it so; empty for a pre-include */
    /* The compiler may ask for it by its spelling: a macro names it, or it is in a searched folder.
     */
    bool by_name;
} Header;

typedef enum { COMPILER_NVRTC, COMPILER_NVCC } Compiler;

#define HOST_OPTION "-Xcompiler="
#define TARGET_OPTION "-arch=sm_" /* there may be several */

typedef struct {
    MemoryFile file; /* its text is NULL where the file is missing and the reader allowed that */
    const Header *headers;
    size_t header_count;
    /* One word each. Any text may follow -D, -U and HOST_OPTION. */
    const char *const *options;
    size_t option_count;
    const char *const *pre_includes; /* spellings; those without a Header are the compiler's own */
    size_t pre_include_count;
    Compiler compiler;
    bool on_disk; /* false if it came from a bundle */
    /* Of the source, headers, options and compiler; not of comments, white space or paths. */
    uint64_t hash;
} Source;

/* File 0 is the source, and file i + 1 is header i. A file may come more than once. */
static inline const MemoryFile *source_file_at(const Source *source, size_t index) {
    return index == 0 ? &source->file : &source->headers[index - 1].file;
}

/* The host compiler that the environment chooses for the source, or "". */
const char *source_host_compiler(const Source *source);
/* Hashes a file without its comments and white space. A NULL `text` is read from the disk. */
int source_digest(const char *path, const char *text, uint64_t *digest);

#endif
