/* What a cubin says about its kernels. Any bytes are safe to pass. */
#ifndef RUNTIME_COMPILE_CUBIN_H
#define RUNTIME_COMPILE_CUBIN_H

#include "base/buffer.h"
#include "runtime/cuda/gpu.h"

enum { CUBIN_MAX_PARAMS = 64, BINARY_ALIGNMENT = 8 };

typedef enum {
    ELEMENT_STRUCT, /* or anything else that is not listed */
    ELEMENT_VOID,
    ELEMENT_BOOL,
    ELEMENT_SIGNED,
    ELEMENT_UNSIGNED,
    ELEMENT_FLOAT,
    ELEMENT_BFLOAT,
    ELEMENT_POINTER,
    ELEMENT_HOLDER /* a struct that can be made from a pointer */
} ElementKind;

/* A parameter's type, or for a pointer the type that it points to. Binaries store these bytes. */
typedef struct {
    uint8_t kind;  /* an ElementKind */
    uint8_t bytes; /* of one lane; 0 for a struct */
    uint8_t lanes; /* 4 for a float4 */
    uint8_t flags;
} ParamType;

enum { PARAM_POINTER = 1, PARAM_CONST = 2, PARAM_ENUM = 4 };

/* What the compiler says of a call's parameter, a struct or a field. For an array, `type` is that
 * of an element. Binaries store these bytes. */
typedef struct __attribute__((packed)) {
    ParamType type;
    uint32_t bytes, offset;
} LayoutEntry;

/* What a launch takes of an SM. All are 0 where that is not known. */
typedef struct {
    int registers;
    int local_bytes;  /* of a thread: spills, and arrays that are not in registers */
    int shared_bytes; /* static and dynamic */
    int threads, blocks_per_sm;
    double occupancy; /* the share of its warps, from 0 to 1 */
} Resources;

/* Pointers lead into the bytes that were passed. */
typedef struct {
    const void *cubin;
    size_t cubin_bytes;
    const char *symbol;
    int cc; /* what it was compiled for */
    int registers;
    int static_shared; /* as the driver counts it: without what the system reserves */
    int local_bytes;
    int max_threads; /* from launch bounds, or 0 */
    int param_count;
    int param_bytes[CUBIN_MAX_PARAMS]; /* of the first parameters */
    uint16_t param_offsets[CUBIN_MAX_PARAMS];
    const ParamType *param_types; /* NULL where the binary does not tell them */
    const LayoutEntry *layout;
    int layout_count;
    uint64_t code_hash; /* equal for two kernels that run alike */
    bool is_call; /* then `cubin` is a shared library, and only `layout` tells its parameters */
} KernelInfo;

/* Code for one compute capability also runs on later minor versions of it. */
static inline bool cubin_runs_on(int compiled_cc, int gpu_cc) {
    return compiled_cc / 10 == gpu_cc / 10 && compiled_cc <= gpu_cc;
}

/* Calls `visit` for each kernel until it returns an error. */
int cubin_each_kernel(const void *cubin, size_t bytes, int (*visit)(const KernelInfo *, void *user),
                      void *user);
/* SEGOPS_ERR_NOT_FOUND if no kernel has this very symbol. */
int cubin_find_kernel(const void *cubin, size_t bytes, const char *symbol, KernelInfo *kernel);
/* The contents of the section called `name`, or NULL. */
const char *cubin_find_section(const void *cubin, size_t bytes, const char *name, size_t *length);
int cubin_each_variable(const void *cubin, size_t bytes,
                        void (*visit)(const char *symbol, void *user), void *user);
/* The symbol of the variable beside `kernel` that is called `name`, such as "lib::taps". Outer
 * namespaces may be left out. NULL if there is none, or more than one. */
const char *cubin_find_variable(const KernelInfo *kernel, const char *name);
/* Finds a kernel in a binary from compile_binary(): the instance if it has one, else the
 * extern "C" or plain C++ kernel called `name`. SEGOPS_ERR_COMPILE lists the kernels there are. */
int binary_find_kernel(const void *binary, size_t bytes, const char *name, KernelInfo *kernel);

/* Appends the name by which the source can refer to a kernel, such as "lib::add". Returns false,
 * and appends nothing, for an instance of a template. */
bool kernel_source_name(const char *symbol, Buffer *name);

/* The largest block that registers and launch bounds allow, by the driver's rounding. */
int kernel_max_threads(const KernelInfo *kernel, const Gpu *gpu);
static inline double occupancy_of(const Gpu *gpu, int threads, int blocks_per_sm) {
    int warps = (threads + 31) / 32;
    return 32.0 * warps * blocks_per_sm / gpu->threads_per_sm;
}
/* How many blocks of this size an SM holds at once. */
int kernel_resident_blocks(const KernelInfo *kernel, const Gpu *gpu, int threads,
                           int dynamic_shared);
Resources kernel_resources(const KernelInfo *kernel, const Gpu *gpu, int threads,
                           int dynamic_shared);
/* SEGOPS_ERR_RESOURCES, with the numbers, if the driver would refuse this launch:
 * "66 registers (allocated as 72) x 1024 threads > 65536". */
int kernel_check_fit(const KernelInfo *kernel, const Gpu *gpu, int threads, int dynamic_shared);

#endif
