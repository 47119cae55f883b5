/* A source's kernels, from what its text and the compiler tell together. */
#ifndef TUNER_INIT_KERNELS_H
#define TUNER_INIT_KERNELS_H

#include "tuner/init/compiled.h"

/* What the compiler says of a parameter. */
typedef struct {
    ParamType type;
    bool is_known;
    /* Where its elements are of an open type, the position of that: among the open macros, and
     * then the template's parameters. Else -1. */
    int open_type;
} ArgType;

typedef struct {
    const char *name; /* with its namespaces */
    const char *short_name;
    const Function *function; /* NULL where a macro or a library makes it */
    /* C++ text for the first of its template's parameters, or NULL where the file gives no single
     * value. The others keep their defaults. */
    const char **template_args;
    int template_arg_count;
    const Launch **launches;
    int launch_count;
    const char *instances; /* those that the file makes, as a list */
    bool is_nameable;      /* unless the compiler refused its name, as for an overload */
    ArgType args[CUBIN_MAX_PARAMS];
    int arg_count; /* or -1 */
} Kernel;

typedef struct {
    Kernel *items;
    int count;
} Kernels;

Kernels kernels_list(Reading *reading, const Survey *survey, const Compiled *compiled);
/* Fills in the kernels' args. In kernel_types.c. */
void kernels_find_types(Reading *reading, const Compiled *compiled, Kernels kernels);

#endif
