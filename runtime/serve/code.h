/* GPU code for the runtime: from memory, a baked cache, the shipped binaries, the user's cache
 * folder or the compiler, in that order. It is shared by all handles and never unloaded, since a
 * captured graph may hold it. */
#ifndef RUNTIME_SERVE_CODE_H
#define RUNTIME_SERVE_CODE_H

#include "runtime/launch/context.h"
#include "runtime/launch/kernel.h"
#include "runtime/serve/handle.h"

/* Binds the plan's kernel steps in the current context. Without `load`, checks only the kernels
 * that are loaded already or known not to compile, and leaves the others unbound. */
int code_bind(segops *handle, const Context *context, bool load, Plan *plan);

enum { BINARY_NAME_BYTES = 32 };
/* The name of a baked binary's blob. */
void code_binary_name(uint64_t key, char name[BINARY_NAME_BYTES]);

#endif
