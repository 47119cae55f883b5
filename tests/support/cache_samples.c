#include "tests/support/cache_samples.h"

#include "base/hash.h"
#include "runtime/space/space.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

Record sample_record(const char *op, int number) {
    static const Setting params[] = {{"block_size", "256"},     {"strategy", "smem"},
                                     {"items_per_thread", "8"}, {"copies", "2"},
                                     {"blocks_per_sm", "4"},    {"launch_bounds", "1"}};
    return (Record){
        .op = op,
        .gpu = "NVIDIA H100 80GB HBM3",
        .cc = 90,
        .sms = 132,
        .bucket = format_text("dtype=i32,n=%d,bins=512", number),
        .exact = true,
        .params = params,
        .param_count = COUNT_OF(params),
        .fingerprint = 0xfedcba9876543210U,
        .space_version = 1,
        .tuned_at = "dtype=i32,n=1048576,bins=512",
        .time_us = 10.5 + number % 1000,
        .default_us = 2021.25,
        .baseline_us = 3000,
        .noise = 0.004,
        .joules = 2.5e-7,
        .bytes = 5000000000,
        .trials = 48,
        .search_id = 0xabc,
        .budget = 64,
        .budget_ms = 30000,
        .objective = "time",
        .timer = "cupti",
        .l2 = "cold",
        .checked = "reference",
        .warning = "throttled",
        .driver = "13.0",
        .compiler = "nvrtc 13.0",
        .date = "2026-01-31T12:00:00Z",
        .verified = "",
        .assumes = "",
    };
}

int store_samples(const char *path, const char *op, int first, int count) {
    Record *records = calloc((size_t)count + 1, sizeof *records);
    assert_non_null(records);
    for (int i = 0; i < count; i++)
        records[i] = sample_record(op, first + i);
    int error = cache_update(path, &(CacheChange){.records = records, .record_count = count});
    free(records);
    return error;
}

const char *store_records(const char *name, const Record *records, size_t count) {
    const char *path = temp_path(name);
    assert_ok(cache_update(path, &(CacheChange){.records = records, .record_count = count}));
    return path;
}

size_t count_records(const char *path) {
    Cache *cache;
    size_t count;
    assert_ok(cache_open(path, &cache));
    assert_ok(cache_verify(cache, &count));
    cache_close(cache);
    return count;
}

static const char *lines_of(const Record *records, size_t count, const char *line_end) {
    Buffer lines = {0};
    for (size_t i = 0; i < count; i++) {
        assert_ok(record_encode(&records[i], &lines));
        buffer_printf(&lines, "%s", line_end);
    }
    const char *text = format_text("%s", buffer_text(&lines));
    buffer_free(&lines);
    return text;
}

const char *cache_lines(const char *path) {
    Cache *cache;
    Arena arena = {0};
    Record *records;
    size_t count;
    assert_ok(cache_open(path, &cache));
    assert_ok(cache_verify(cache, &count));
    assert_ok(cache_records(cache, NULL, &arena, &records, &count));
    cache_close(cache);
    const char *text = lines_of(records, count, "\n");
    arena_free(&arena);
    return text;
}

const char *record_line(const Record *record) { return lines_of(record, 1, ""); }

static const char *sample_space(void) {
    temp_file("k.cu", "extern \"C\" __global__ void k(float *y) {}\n");
    return temp_file("k.yaml", "op: k\nsource: k.cu\n"
                               "shape: {n: {up_to: [100, 1000]}}\n"
                               "params: {size: [32, 64, 128]}\n"
                               "args: {y: {out: f32, count: n}}\n"
                               "launch: [{kernel: k, args: [y], block: size, grid: 1}]\n");
}

segops_op *open_sample_op(const char *const *caches, segops **handle) {
    segops_options options = SEGOPS_INIT(segops_options);
    options.spaces = (const char *[]){sample_space(), NULL};
    options.caches = caches;
    segops_op *op;
    assert_ok(segops_open(&options, handle));
    assert_ok(segops_find(*handle, "k", &op));
    return op;
}

Record sample_exact_winner(const Gpu *gpu, int n, const Setting *size) {
    static Space *space;
    if (!space)
        assert_ok(space_read(sample_space(), NULL, &space));
    Record record = sample_record("k", n);
    record.fingerprint = space->ops->fingerprint;
    record.gpu = gpu->name;
    record.cc = gpu->cc;
    record.sms = gpu->sms;
    record.bucket = format_text("n=%d", n);
    record.params = size;
    record.param_count = 1;
    return record;
}

Ran expect_status(int status, const char *command) {
    Ran ran = run_shell("cd '%s' && %s", temp_path(""), command);
    if (ran.status != status)
        fail_msg("%s\nexited with %d, not %d:\n%s%s", command, ran.status, status, ran.out,
                 ran.err);
    return ran;
}

int start_child(void (*body)(int argument), int argument) {
    temp_path(""); /* the folder belongs to the parent */
    fflush(NULL);
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        body(argument);
        _exit(0);
    }
    return child;
}

int finish_child(int child) {
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

double cpu_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

size_t random_below(uint64_t *state, size_t bound) {
    *state = hash_word(*state, 1);
    return *state % bound;
}
