/* Records, files and processes for the tests of caches. */
#ifndef TESTS_SUPPORT_CACHE_SAMPLES_H
#define TESTS_SUPPORT_CACHE_SAMPLES_H

#include "cache/cache.h"
#include "runtime/cuda/gpu.h"
#include "tests/support/testing.h"

/* A record of usual size with every field set. Its bucket and time follow from `number`. */
Record sample_record(const char *op, int number);
/* Stores the samples numbered from `first` in one update, and returns its error. */
int store_samples(const char *path, const char *op, int first, int count);
/* Stores the records in temp_path(name), and returns that path. */
const char *store_records(const char *name, const Record *records, size_t count);
/* These fail the test unless the cache opens and verifies. */
size_t count_records(const char *path);
/* Every record's line, in key order. The text lives until exit. */
const char *cache_lines(const char *path);
const char *record_line(const Record *record);

/* Opens, with these caches, an op whose one axis is n and whose block `size` is 32, 64 or 128. */
segops_op *open_sample_op(const char *const *caches, segops **handle);
Record sample_exact_winner(const Gpu *gpu, int n, const Setting *size);

/* Runs a shell command in the folder of temp_path(); it must exit with `status`. */
Ran expect_status(int status, const char *command);
/* Runs `body` in a child process, which a failed assertion ends. Returns its process id. */
int start_child(void (*body)(int argument), int argument);
/* Its exit status, or 128 + N after signal N. */
int finish_child(int child);

/* The CPU time of this process. */
double cpu_ms(void);
/* The next of a seeded sequence, below `bound`. */
size_t random_below(uint64_t *state, size_t bound);

#endif
