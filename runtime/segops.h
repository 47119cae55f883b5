/* segops: tuned CUDA kernels, served from a cache. Needs no CUDA header.
 *
 * Threads and processes
 * - Any call may come from any thread, except that segops_close() must be a handle's last call.
 * - Calls use the thread's current CUDA context, else device 0's primary context.
 * - A process may fork before its first launch or lookup. CUDA does not work in a child forked
 * later.
 *
 * Calls return 0 or a segops_error, and never exit or print unasked (see SEGOPS_LOG).
 * Structs start with `size`: set it to sizeof the struct and zero the rest, as SEGOPS_INIT does. */
#ifndef SEGOPS_H
#define SEGOPS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SEGOPS_VERSION "0.1.0"

#if defined(__GNUC__)
#define SEGOPS_API __attribute__((visibility("default")))
#else
#define SEGOPS_API
#endif

/* segops_choice choice = SEGOPS_INIT(segops_choice); */
#ifdef __cplusplus
#define SEGOPS_INIT(type)                                                                          \
    ([] {                                                                                          \
        type zeroed{};                                                                             \
        zeroed.size = sizeof zeroed;                                                               \
        return zeroed;                                                                             \
    }())
#else
#define SEGOPS_INIT(type) ((type){.size = sizeof(type)})
#endif

typedef enum segops_error {
    SEGOPS_OK = 0,
    SEGOPS_ERR_ARGUMENT = 1,  /* a bad pointer, size, type or value in the call */
    SEGOPS_ERR_SPACE = 2,     /* a space is invalid, or one of its expressions failed */
    SEGOPS_ERR_NOT_FOUND = 3, /* no such op, name or file */
    SEGOPS_ERR_NO_GPU = 4,    /* no driver, too old a driver, or no device */
    SEGOPS_ERR_NO_COMPILER = 5,
    SEGOPS_ERR_COMPILE = 6,
    SEGOPS_ERR_RESOURCES = 7, /* no configuration fits this call on this GPU */
    SEGOPS_ERR_CUDA = 8,      /* the driver refused a call */
    SEGOPS_ERR_CACHE = 9,     /* a cache is damaged, foreign or of a newer format */
    SEGOPS_ERR_IO = 10,
    SEGOPS_ERR_MEMORY = 11,
    SEGOPS_ERR_SCRATCH = 12, /* the caller's scratch is too small */
    SEGOPS_ERR_DATA = 13     /* a call that waits for the GPU found bad values in its input */
} segops_error;

typedef enum segops_type {
    SEGOPS_U8 = 0,
    SEGOPS_I8 = 1,
    SEGOPS_U16 = 2,
    SEGOPS_I16 = 3,
    SEGOPS_U32 = 4,
    SEGOPS_I32 = 5,
    SEGOPS_U64 = 6,
    SEGOPS_I64 = 7,
    SEGOPS_F16 = 8,
    SEGOPS_BF16 = 9,
    SEGOPS_F32 = 10,
    SEGOPS_F64 = 11,
    SEGOPS_B128 = 12, /* 16 opaque bytes */
    SEGOPS_BOOL = 13,
    SEGOPS_F8E4M3 = 14,
    SEGOPS_F8E5M2 = 15
} segops_type;

/* The library's version, which may be newer than this header's. */
SEGOPS_API const char *segops_version(void);
/* A fixed phrase for an error code. */
SEGOPS_API const char *segops_strerror(int error);
/* The cause of this thread's last failure, valid until its next call. */
SEGOPS_API const char *segops_last_error(void);

/* ---- Handles ----------------------------------------------------------------------------------
 */

typedef struct segops segops;       /* spaces and caches. NULL means the process's default handle */
typedef struct segops_op segops_op; /* lives as long as its handle */

typedef struct segops_options {
    size_t size;
    const char *const *spaces; /* paths, ended by NULL. The shipped ops are always there too */
    const char *const *caches; /* paths, ended by NULL; they replace SEGOPS_CACHE, the user's cache
                                  and the shipped ones */
    const char *space_text;    /* a space in memory; its paths are relative to the working folder */
    const void *cache_data;    /* a cache file in memory, such as a baked one; consulted first */
    size_t cache_bytes;
} segops_options;

/* Needs no GPU. `options` may be NULL, and is not used after the call. A missing or damaged cache
 * is no error: lookups fall back, and segops_explain() says why. */
SEGOPS_API int segops_open(const segops_options *options, segops **handle);
/* Reads the handle's cache files again, also those that were missing, so that later calls in every
 * thread get the winners that are there now. Other threads may keep launching. Ops and choices stay
 * valid, and spaces are not read again. If a file has become unreadable, it fails and the old
 * winners are still served. */
SEGOPS_API int segops_reload(segops *handle);
/* Loaded GPU code stays, since a captured graph may still hold it. */
SEGOPS_API void segops_close(segops *handle);
SEGOPS_API int segops_find(segops *handle, const char *name, segops_op **op);

/* ---- Any op -----------------------------------------------------------------------------------
 * `shape` has a value for each axis of the space that is not derived, in order: a size or integer
 * as it is, a type as its segops_type, a symbol as its position in the axis's values. */

typedef enum segops_match {
    SEGOPS_MATCH_SHAPE = 0,   /* tuned on this GPU model for exactly this shape */
    SEGOPS_MATCH_BUCKET = 1,  /* tuned on this GPU model for this bucket */
    SEGOPS_MATCH_NEAREST = 2, /* this model's nearest bucket */
    SEGOPS_MATCH_OTHER_GPU = 3,
    SEGOPS_MATCH_DEFAULT = 4
} segops_match;

typedef struct segops_choice {
    size_t size;
    int match; /* a segops_match */
    int stale; /* tuned for another version of the kernel */
    /* The geometry of the first kernel step that runs; zeros if there is none. */
    unsigned grid[3], block[3], shared_bytes;
    size_t scratch_bytes;
    const void *internal; /* for segops_choice_int() and segops_choice_text() */
} segops_choice;

/* Returns what a launch would use. Compiles and launches nothing. */
SEGOPS_API int segops_lookup(segops_op *op, const int64_t *shape, size_t axes,
                             segops_choice *choice);
/* A parameter of a choice, as an integer or as text. Both work until the handle is closed. */
SEGOPS_API int segops_choice_int(const segops_choice *choice, const char *param, int64_t *value);
SEGOPS_API int segops_choice_text(const segops_choice *choice, const char *param,
                                  const char **text);

/* Temporary device memory for one call. Where a call gets NULL, or neither `data` nor `allocate`,
 * it uses a private stream-ordered pool that keeps its memory (docs/c-api.md, for graphs). */
typedef struct segops_scratch {
    size_t size;
    void *data; /* aligned to 256 bytes, and not used by other streams meanwhile */
    size_t bytes;
    /* Asked when `bytes` is too few. Returns memory like `data` that stays valid for the work
     * queued by this call, or NULL. The library never frees it. */
    void *(*allocate)(void *user, size_t bytes);
    void *user;
} segops_scratch;

/* The argument for a `list`. Both arrays are on the host, and are not used after the call. */
typedef struct segops_list {
    size_t size;
    const void *const *data; /* device pointers; may be NULL where the length is 0 */
    const int64_t *lengths;
    size_t count;
} segops_list;

/* Queues the op on `stream` (a CUstream or cudaStream_t of the current context). `args` follows the
 * space's `args`: a device pointer for an array, a host address for a scalar or a list.
 * The first use of a configuration compiles or loads it. After that a launch takes no lock,
 * allocates no host memory and never waits for the GPU. Any launch can be captured in a graph. */
SEGOPS_API int segops_launch(segops_op *op, const int64_t *shape, size_t axes,
                             const void *const *args, size_t arg_count,
                             const segops_scratch *scratch, void *stream);
/* Compiles and loads what this shape needs, ahead of its first launch. */
SEGOPS_API int segops_warm(segops_op *op, const int64_t *shape, size_t axes);
/* The scratch that a launch of this shape needs. Warms the shape. */
SEGOPS_API int segops_scratch_size(segops_op *op, const int64_t *shape, size_t axes, size_t *bytes);

enum { SEGOPS_MAX_RANK = 8 };

/* What one argument must be in a call of some shape. */
typedef struct segops_argument {
    size_t size;
    int present; /* 0 where its `when` is false, and then nothing else is set */
    segops_type type;
    int64_t count;  /* 1 for a scalar; for a list, that of all its arrays */
    int64_t repeat; /* a list's elements for each unit of length */
    int rank;       /* of its `shape`; 1 where the space gives only a count */
    int64_t dims[SEGOPS_MAX_RANK];
} segops_argument;

/* Fills one of `args` for each of the op's arguments, so that a caller can check its arrays and
 * allocate the outputs. Set `size` in the first. Quick enough to ask before each launch. */
SEGOPS_API int segops_arguments(segops_op *op, const int64_t *shape, size_t axes,
                                segops_argument *args, size_t arg_count);

/* The next three return JSON (see docs/c-api.md), which the caller passes to segops_free(). */

/* Which configuration a shape gets and why, with what was passed over. */
SEGOPS_API int segops_explain(segops_op *op, const int64_t *shape, size_t axes, char **json);
/* The op's axes and arguments; with a shape (else NULL, 0), also each argument's type and count. */
SEGOPS_API int segops_describe(segops_op *op, const int64_t *shape, size_t axes, char **json);
/* The names of the handle's own ops, without the shipped ones. */
SEGOPS_API int segops_list_ops(segops *handle, char **json);
SEGOPS_API void segops_free(void *json);

/* ---- The shipped ops --------------------------------------------------------------------------
 * Arrays are contiguous, on the device, and need only element alignment. Sizes may be 0. Every
 * output element is written, and no output may overlap an input. See docs/c-api.md. */

/* Bits that kernels set in `status`; they never clear one. */
enum {
    SEGOPS_FLAG_OUT_OF_RANGE = 1, /* a value, id or offset was dropped or clamped */
    SEGOPS_FLAG_UNSORTED = 2      /* offsets decrease, so every result is NaN, or 0 for integers */
};

/* How a typed call runs. NULL means all defaults. */
typedef struct segops_call {
    size_t size;
    segops *handle;
    void *stream;
    const segops_scratch *scratch;
    int32_t *status; /* optional device word for SEGOPS_FLAG_* */
    /* If set, nothing is launched: receives segops_explain()'s text for the call's main op. */
    char **explain;
} segops_call;

/* out[v] counts the elements equal to v, for v in [0, bins); other values are dropped and flagged.
 * Without `weights`, out is int64. With them it holds their sums: f32 for f32 weights, else f64. */
SEGOPS_API int segops_bincount(const void *x, segops_type type, int64_t n, const void *weights,
                               segops_type weight_type, int64_t bins, void *out,
                               const segops_call *call);
/* The bins that x needs: max(largest + 1, minlength). Waits for the GPU. A negative value or an
 * impossible size gives SEGOPS_ERR_DATA. */
SEGOPS_API int segops_bincount_length(const void *x, segops_type type, int64_t n, int64_t minlength,
                                      int64_t *bins, const segops_call *call);
/* Counts x in `bins` equal bins over [lo, hi]; lo == hi means the range of the finite data. */
SEGOPS_API int segops_histc(const void *x, segops_type type, int64_t n, int64_t bins, double lo,
                            double hi, int64_t *out, const segops_call *call);
/* The same for integer input, with bounds that a double cannot hold. */
SEGOPS_API int segops_histc_int(const void *x, segops_type type, int64_t n, int64_t bins,
                                int64_t lo, int64_t hi, int64_t *out, const segops_call *call);

typedef enum segops_reduction {
    SEGOPS_SUM = 0,
    SEGOPS_MEAN = 1,
    SEGOPS_MIN = 2,
    SEGOPS_MAX = 3
} segops_reduction;

/* How rows fall into segments: set `offsets` or `ids`. */
typedef struct segops_segments {
    size_t size;
    int64_t count;
    const void *offsets;    /* count + 1, never decreasing */
    const void *ids;        /* one for each row, in any order */
    segops_type index_type; /* SEGOPS_I32 or SEGOPS_I64 */
    /* If not 0, a sum or mean gives the same bits on every run with unsorted ids too. */
    int64_t deterministic;
} segops_segments;

/* Reduces x [rows, width] to out [segments->count, width]. Empty segments get *fill, a host value:
 * an int64_t for integer types and a double for the others. NULL means 0. */
SEGOPS_API int segops_segment_reduce(const void *x, segops_type type, int64_t rows, int64_t width,
                                     const segops_segments *segments, segops_reduction how,
                                     const void *fill, void *out, const segops_call *call);
/* Writes grad_x [rows, width] for the upstream `grad`. Only min and max read `x` and the forward
 * result `out`. */
SEGOPS_API int segops_segment_reduce_backward(const void *grad, const void *x, const void *out,
                                              segops_type type, int64_t rows, int64_t width,
                                              const segops_segments *segments, segops_reduction how,
                                              void *grad_x, const segops_call *call);
/* The largest id plus one, or 0 for no rows. Waits for the GPU. If all ids are negative, that is
 * SEGOPS_ERR_DATA. */
SEGOPS_API int segops_segment_count(const void *ids, segops_type index_type, int64_t rows,
                                    int64_t *count, const segops_call *call);

/* Finds the rows of each id in [0, count): they are order[offsets[id]] up to order[offsets[id +
 * 1]], in ascending order. `order` has `rows` elements and `offsets` count + 1. Rows with other ids
 * come last, and are flagged. */
SEGOPS_API int segops_group(const void *ids, segops_type index_type, int64_t rows, int64_t count,
                            int32_t *order, int32_t *offsets, const segops_call *call);

/* What segops_segment_gather() adds to a reduction. Each pointer may be NULL. */
typedef struct segops_gather {
    size_t size;
    const void *index;      /* [rows]; row i is x[index[i]], or dropped and flagged if x has none */
    segops_type index_type; /* SEGOPS_I32 or SEGOPS_I64 */
    int64_t x_rows;         /* where there is an index */
    const void *weights;    /* [rows, heads] of x's type; each multiplies width / heads elements */
    int64_t heads;          /* 0 means 1 */
    const int32_t *order;   /* from segops_group(), whose offsets are then the segments' */
    int64_t *from_rows; /* [count, width]; gets the first row with each min or max, else `rows` */
} segops_gather;

/* segops_segment_reduce() of gathered and weighted rows, in one pass. It groups ids first. */
SEGOPS_API int segops_segment_gather(const void *x, segops_type type, int64_t rows, int64_t width,
                                     const segops_segments *segments, const segops_gather *gather,
                                     segops_reduction how, const void *fill, void *out,
                                     const segops_call *call);
/* The gradient for the weights of such a sum: out [rows, heads] gets each head's dot product of
 * grad[ids[i]] and x[index[i]], or 0 for a dropped row. The segments must be ids. The gradient for
 * x is itself a gathered sum: of grad, with ids and index exchanged. */
SEGOPS_API int segops_segment_dot(const void *grad, const void *x, segops_type type, int64_t rows,
                                  int64_t width, const segops_segments *segments,
                                  const segops_gather *gather, void *out, const segops_call *call);

/* For each segment and column of x [rows, width], of a float type, writes exp(x - max) / sum to
 * out [rows, width]. Rows in no segment get 0. With ids, segments->count may be any bound on them,
 * such as INT64_MAX, at no cost. */
SEGOPS_API int segops_segment_softmax(const void *x, segops_type type, int64_t rows, int64_t width,
                                      const segops_segments *segments, void *out,
                                      const segops_call *call);
/* Writes grad_x for the upstream `grad` and the forward result `out`. All are [rows, width]. */
SEGOPS_API int segops_segment_softmax_backward(const void *grad, const void *out, segops_type type,
                                               int64_t rows, int64_t width,
                                               const segops_segments *segments, void *grad_x,
                                               const segops_call *call);

/* Joins inputs[i] of shape [outer, widths[i]] into out [outer, sum of widths]. For axis a of any
 * rank, `outer` is the product of the dimensions before a, and a width that of the rest.
 * `element_bytes` is 1, 2, 4, 8 or 16. Both arrays are on the host and not used after the call. */
SEGOPS_API int segops_concat(const void *const *inputs, const int64_t *widths, size_t count,
                             int64_t outer, size_t element_bytes, void *out,
                             const segops_call *call);

/* Counts the rows of indices [rows, k] that hold their label. Writes correct and total to
 * counts[0] and counts[1], and their ratio to *accuracy, all on the device. */
SEGOPS_API int segops_accuracy(const void *indices, segops_type index_type, int64_t rows, int64_t k,
                               const void *labels, segops_type label_type, int64_t label_count,
                               int64_t *counts, float *accuracy, const segops_call *call);
/* The same from scores [rows, classes] of a float type: a row is correct if fewer than k classes
 * are ahead of its label. Of equal scores the lower class is ahead, and NaN is the greatest. Rows
 * whose label is *ignore_index, a host value or NULL, are not counted. Any other label that is no
 * class is wrong, and flagged. */
SEGOPS_API int segops_accuracy_of_scores(const void *scores, segops_type type, int64_t rows,
                                         int64_t classes, const void *labels,
                                         segops_type label_type, int64_t label_count, int64_t k,
                                         const int64_t *ignore_index, int64_t *counts,
                                         float *accuracy, const segops_call *call);

#ifdef __cplusplus
}
#endif
#endif
