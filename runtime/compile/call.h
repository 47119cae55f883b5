/* The library of a `call` step: the source, and an entry that calls one of its host functions. */
#ifndef RUNTIME_COMPILE_CALL_H
#define RUNTIME_COMPILE_CALL_H

#include "runtime/compile/backend.h"

/* What comes before the source, and after it. */
void call_append_support(Buffer *text);
void call_append_entry(const CompileRequest *request, Buffer *text);
/* The linker's version script. */
extern const char call_exports[];
/* Appends the host compiler's options, one a line, but for that script. */
void call_append_host_options(Buffer *text);
/* Sets the job's results from the library, and from the cubin that is in it. */
int call_take_results(const Buffer *library, const Buffer *cubin, Compilation *job);

#endif
