/* A stored winner. Its encoding is one line of JSON, the same in LMDB and in exports. */
#ifndef CACHE_RECORD_H
#define CACHE_RECORD_H

#include "base/arena.h"
#include "base/buffer.h"

enum { RECORD_FORMAT = 3 };

typedef struct {
    const char *name;
    const char *value;
} Setting;

typedef struct {
    /* The key. */
    const char *op;
    const char *gpu;
    int cc, sms;
    /* The bounds of each keyed axis: "dtype=i32,n=16385..131072,bins=8193..". Empty for an op with
     * one bucket. Where `exact`, it is each axis of one call: "dtype=i32,n=1000,bins=7". */
    const char *bucket;
    bool exact;
    uint64_t project; /* tells ops of one name apart (cache/origin.h); 0 where it is not known */

    const Setting *params;
    size_t param_count;
    uint64_t fingerprint;
    int space_version;

    /* Where it may be served (runtime/plan/coverage.h). Both are empty in format 1. */
    const char *verified, *assumes;
    uint64_t reference_id;  /* of the reference and tolerance that it passed */
    uint64_t wrong_default; /* of the default's settings, where that gave a wrong result; else 0 */
    double error;           /* its largest, relative to the scale of the output */

    /* How it was measured. Times are on each one's slowest data set, and 0 where there is none.
     */
    const char *tuned_at; /* a shape, written like an exact bucket */
    double time_us, default_us, baseline_us;
    double gpu_us, host_us; /* the winner's on the GPU, and what its launches cost the host */
    double noise;           /* the relative standard error of time_us */
    double joules;          /* for each launch, where the objective is energy */
    int64_t bytes;          /* that it reads and writes of its arguments, at that shape */
    double flops;           /* where the space gives them */
    int registers, local_bytes, shared_bytes; /* of its launch with the most threads */
    double occupancy;
    int compiler_trials; /* the binaries that were compared in tuning the compiler; 0 without that
                          */
    int trials;
    uint64_t search_id;    /* of the parameters' values and constraints when it was searched */
    uint64_t domain_id;    /* of the calls that the space accepted then */
    int untried;           /* candidates that the machine failed to run */
    int budget;            /* the trials that the search was allowed */
    int64_t budget_ms;     /* the time that it was allowed, or 0 */
    const char *stopped;   /* why a search that chose its own budget ended; else empty */
    const char *objective; /* "time" or "energy" */
    const char *timer;     /* "cupti", "events" or "replay" */
    const char *l2;        /* "cold" or "warm" */
    const char *launch;    /* "eager" or "graph"; empty, which means eager, before format 3 */
    const char *checked;   /* "reference", "files", "default" or "replay" */
    const char *warning;   /* such as "throttled"; or empty */
    const char *limits;    /* of the GPU (runtime/cuda/gpu.h); empty before format 3 */
    const char *driver, *compiler;
    const char *date; /* UTC: 2026-01-31T12:00:00Z */
} Record;

/* Appends the line, without a newline, in the oldest format that holds the record. A NULL string is
 * written as an empty one, and reals keep six digits. SEGOPS_ERR_ARGUMENT for what could not be
 * read back: an empty op or GPU, a negative or non-finite number, a parameter given twice, or text
 * that is not UTF-8. */
int record_encode(const Record *record, Buffer *line);
/* The same fields as a new Jansson object. */
struct json_t;
int record_to_json(const Record *record, struct json_t **object);
/* SEGOPS_ERR_CACHE names the cause. No string in the result is NULL. */
int record_decode(const char *line, size_t length, Arena *arena, Record *record);
/* Whether it was ranked without the host's cost. */
bool record_is_for_graphs(const Record *record);
/* Whether both are for one op, GPU and bucket, whatever their projects. */
bool records_share_site(const Record *a, const Record *b);
/* A total order on decoded records, field by field; 0 only where all fields are equal. */
int record_compare(const Record *a, const Record *b);

#endif
