/* What the compiler tells of a source: whether it builds, the macros it lacks, and its kernels. */
#ifndef TUNER_INIT_COMPILED_H
#define TUNER_INIT_COMPILED_H

#include "runtime/compile/cubin.h"
#include "tuner/init/survey.h"

/* One that the source uses and does not define. */
typedef struct {
    const char *name;
    bool is_type;
} OpenMacro;

typedef struct {
    const char *name;      /* with its namespaces, where the symbol has them */
    const char *full_name; /* with any template arguments too */
    TokenList template_args;
    bool is_instance, is_extern_c;
} BuiltKernel;

typedef struct {
    const Source *source; /* for the compiler that takes it */
    const char *error;    /* NULL if it compiles */
    OpenMacro *macros;
    int macro_count;
    int number; /* that the other open macros have in a compile that works */
    BuiltKernel *kernels;
    int kernel_count;
} Compiled;

/* `sources` has the file for each Compiler; NULL for NVRTC if that refuses the options. */
Compiled compiled_find(Reading *reading, const Survey *survey, const Source *const sources[2]);

/* Open types are float, and open numbers are ones that compile, except for one change. */
typedef struct {
    int doubled; /* the position of the open type that is double instead, or -1 */
    bool other_numbers;
} Variant;

typedef struct {
    const char *kernel; /* a C++ name, or NULL to ask nothing */
    int count;          /* -1 where the compiler does not tell */
    ParamType types[CUBIN_MAX_PARAMS];
} Signature;

/* Fills in each signature from its `kernel`. */
void compiled_signatures(Reading *reading, const Compiled *compiled, Variant variant,
                         Signature *signatures, int count);

#endif
