/* An evaluator runs candidates for the engine: in a worker process, from a trial log, or in the
 * caller's own process. An error is the machine's or the reference's; a candidate gets a verdict.
 */
#ifndef TUNER_ENGINE_EVALUATOR_H
#define TUNER_ENGINE_EVALUATOR_H

#include "tuner/measure/request.h"
#include "tuner/process/compiler_pool.h"

/* What is known of a configuration before it runs. */
typedef struct {
    Verdict verdict;
    char reason[ERROR_MESSAGE_BYTES];
    double compile_ms;
    Resources resources;   /* of its launch with the most threads, at the first timed shape */
    uint64_t code_hash;    /* of all its kernels, as compiled */
    const Trial *recorded; /* all that there is to know, where it has run already */
} Judgement;

/* What an error from planning, compiling or fitting says of a candidate; VERDICT_OK if nothing. */
static inline Verdict verdict_of_unfit(int error) {
    return error == SEGOPS_ERR_ARGUMENT    ? VERDICT_CONSTRAINT
           : error == SEGOPS_ERR_RESOURCES ? VERDICT_OUT_OF_RESOURCES
           : error == SEGOPS_ERR_COMPILE   ? VERDICT_COMPILE_ERROR
                                           : VERDICT_OK;
}

/* A function is NULL where the evaluator has nothing to do for it. */
typedef struct {
    void *self;
    /* Once before the first bucket. Settles the facts below, and may append a notice. */
    int (*start)(void *self, Buffer *notice);
    /* Before each bucket. May narrow the problem to what this evaluator has. */
    int (*begin)(void *self, Problem *problem);
    /* Starts compiling in `pool`, and returns at once. Adds to `binaries` unless that is NULL. */
    void (*prepare)(void *self, Problem *problem, const Shape *shape, const Config *config,
                    BinaryList *binaries);
    /* In place of that, where a program compiles for itself: the first call starts it. */
    bool (*is_compiling)(void *self, Problem *problem, const Config *config);
    /* Unless it `may_compile`, only as far as that takes no time. */
    int (*judge)(void *self, Problem *problem, const Config *config, bool may_compile,
                 Judgement *judgement);
    /* The default that the runtime would serve, where the first does not compile or fit. */
    int (*find_default)(void *self, Problem *problem, Config *config);
    /* Gets a reply that is zeroed. */
    int (*measure)(void *self, Problem *problem, const Request *request, Reply *reply);

    const char *timer, *driver; /* as records name them */
    bool verifies;              /* a winner of its own has run, and was checked */
    bool is_in_process;         /* so a candidate can end the run */
    bool is_thread_safe;        /* else only the thread that began the run may use it */
    int64_t memory_budget;      /* the bytes of GPU memory for all cases together */
    double peak_bytes_per_us;   /* of that memory, or 0 */
    CompilerPool *pool;         /* or NULL */
    int lookahead;              /* candidates that compile while another is measured */
} Evaluator;

#endif
