/* segtune: tunes CUDA kernels and stores the winners for libsegops. Needs no CUDA header.
 * docs/library.md has examples.
 *
 * Calls return 0, a segops_error or SEGTUNE_STOPPED. They never print, exit or handle a signal.
 * Every callback runs on the thread that made the call. Start each struct from SEGOPS_INIT. */
#ifndef SEGTUNE_H
#define SEGTUNE_H

#include "segops.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The progress callback asked to stop. The same call goes on from where this one ended. */
enum { SEGTUNE_STOPPED = -1 };

/* The cause of this thread's last failure in this library, valid until its next call. */
SEGOPS_API const char *segtune_last_error(void);

/* ---- Options and progress ---- */

typedef enum segtune_status {
    SEGTUNE_TUNED = 0,
    SEGTUNE_FRESH = 1, /* its stored winner passed the checks again */
    SEGTUNE_FAILED = 2
} segtune_status;

typedef struct segtune_bucket {
    size_t size;
    const char *op, *bucket;
    int status;         /* a segtune_status */
    const char *winner; /* "block=256 items=4"; empty if it failed */
    const char *note;   /* why it failed or has regressed; else empty */
    double time_us, default_us;
    int trials;
} segtune_bucket;

typedef struct segtune_progress {
    size_t size;
    size_t buckets, ended_buckets; /* of those that need tuning */
    double done;                   /* an estimate, from 0 to 1 */
    double seconds;
    int64_t trials;
    const segtune_bucket *ended; /* a bucket that has just ended, or NULL */
} segtune_progress;

/* One call of a space's op. */
typedef struct segtune_call {
    size_t size;
    const char *op; /* NULL if the space has only one */
    const int64_t *shape;
    size_t axes;
    /* As for segops_launch(). They are copied, and stand in for the space's data sets. Without
     * them, or for an op with a `list`, those are used. */
    const void *const *args;
    /* For each output among them, a device array of the right values, in place of the space's
     * reference; or NULL. */
    const void *const *expected;
    size_t arg_count;
    const char *reference_name; /* any text; when it changes, earlier trials no longer count */
} segtune_call;

/* A field means what the segtune command's option of that name does, and messages call it by that
 * name. NULL or 0 is its default. */
typedef struct segtune_options {
    size_t size;
    const char *space;      /* a path, or the name of a shipped space */
    const char *space_text; /* or a space in memory, as in segops_options */
    const char *cache;
    const char *only, *workload, *replay;
    int64_t trials; /* the budget for each bucket: trials, or else seconds */
    double seconds;
    const char *strategy;
    uint64_t seed;
    const char *objective, *l2, *timer, *launch;
    double timeout;
    int64_t memory_bytes;
    const char *devices, *shard;
    int refresh, force, tune_compiler;
    /* The segtune executable, which compiles and runs a space's kernels in processes of their own.
     * By default it is looked for beside this library, in ../bin from there, and on PATH. */
    const char *worker;
    /* Called up to ten times a second, and as each bucket ends. Return non-zero to stop. */
    int (*progress)(void *user, const segtune_progress *progress);
    /* Gets what a user should know but is no failure, such as a fall back to another timer. */
    void (*notice)(void *user, const char *message);
    void *user;
    const segtune_call *call; /* tunes for this alone, in place of the buckets */
} segtune_options;

/* ---- Tuning a space ---- */

/* Does what `segtune --space` does. Fails if any bucket does, and stores the others' winners.
 * Unless `json` is NULL, it receives what --json prints, or NULL if the run did not reach its end.
 * Pass that to segtune_free(). */
SEGOPS_API int segtune_space(const segtune_options *options, char **json);
SEGOPS_API void segtune_free(void *json);

/* ---- Tuning a function of this program ---- */

typedef struct segtune_config segtune_config; /* valid during the callback that gets it */

/* A parameter of the configuration, as an integer or as text. */
SEGOPS_API int segtune_config_int(const segtune_config *config, const char *param, int64_t *value);
SEGOPS_API int segtune_config_text(const segtune_config *config, const char *param,
                                   const char **text);
/* For each of the first `count` parameters, the position of its value in the space's list. */
SEGOPS_API int segtune_config_positions(const segtune_config *config, uint16_t *positions,
                                        size_t count);

/* Says why a callback fails: return segtune_fail(SEGOPS_ERR_COMPILE, log);
 * From enqueue, SEGOPS_ERR_COMPILE, SEGOPS_ERR_RESOURCES and SEGOPS_ERR_DATA reject the
 * configuration as a compile error, out of resources and a wrong result. SEGOPS_ERR_CUDA is a
 * fault, which later runs skip. Any other error, such as SEGTUNE_STOPPED, ends the call. */
SEGOPS_API int segtune_fail(int error, const char *reason);

/* Contiguous device memory. Set `size` in the first of several. */
typedef struct segtune_array {
    size_t size;
    const char *name;
    void *data;
    int64_t count;
    segops_type type;
    int unchecked; /* what it holds afterwards may depend on the configuration */
    int written;   /* the library sets this before it calls `reference` */
} segtune_array;

typedef struct segtune_callbacks {
    size_t size;
    const char *op;       /* NULL if the space has only one */
    const int64_t *shape; /* of the data that the callbacks work on, as for segops_lookup() */
    size_t axes;
    /* Queues the work on `stream`. Returns 0, or anything else to reject the configuration. */
    int (*enqueue)(void *user, const segtune_config *config, void *stream);
    /* The next two are optional where `arrays` or `results` is set.
     * Queues what undoes that work: it spoils the outputs, and restores what is changed in place.
     * Runs before each launch and is not timed. Returns 0, or anything else to end the call. */
    int (*reset)(void *user, void *stream);
    /* Called with the GPU idle. Returns NULL if the outputs are right, else what is wrong. */
    const char *(*check)(void *user);
    void *user;
    void *stream; /* of the current context; NULL is the default stream */

    /* All that the work reads or writes; they must not overlap. The library restores and checks
     * them, and leaves them as they were. */
    segtune_array *arrays;
    size_t array_count;
    /* For work that allocates its outputs: gives those of the last enqueue or reference. */
    int (*results)(void *user, const segtune_array **arrays, size_t *count);
    /* Queues work that gives the right outputs. Without it, the first configuration that runs does.
     */
    int (*reference)(void *user, void *stream);

    /* Starts compiling a configuration that will be needed, and returns at once: non-zero while it
     * is not ready. It is asked again and again, and enqueue may come all the same. */
    int (*prepare)(void *user, const segtune_config *config);
    /* If set, only these are tried: rows of the positions of the first `listed_params` parameters.
     */
    const uint16_t *listed;
    size_t listed_count, listed_params;
} segtune_callbacks;

/* Tunes the function in this process and on this thread, for one shape. The options' space has the
 * parameters, and `code` in place of a source. `json` is as for segtune_space(). */
SEGOPS_API int segtune_function(const segtune_options *options, const segtune_callbacks *callbacks,
                                char **json);

#ifdef __cplusplus
}
#endif
#endif
