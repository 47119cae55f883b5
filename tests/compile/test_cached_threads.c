/* The cache of binaries, and compiling from several threads. */
#include "base/file.h"
#include "tests/compile/compiling.h"

#include <pthread.h>
#include <stdlib.h>

static const char text[] = "extern \"C\" __global__ void __launch_bounds__(BOUND) k() {}";

typedef struct {
    int bound, found_bound; /* the first is also the key */
    bool reused;
} Job;

static void *run_job(void *user) {
    Job *job = user;
    char define[32];
    snprintf(define, sizeof define, "BOUND=%d", job->bound);
    Source source = source_of(COMPILER_NVRTC, text);
    CompileRequest request = {&source, (const char *[]){define}, 1, .cc = 90};
    Buffer binary = {0};
    KernelInfo kernel;
    buffer_printf(&binary, "kept....");
    if (!compile_cached(&request, (uint64_t)job->bound, &binary, &job->reused) &&
        !binary_find_kernel(binary.data + 8, binary.length - 8, "k", &kernel))
        job->found_bound = kernel.max_threads;
    buffer_free(&binary);
    return NULL;
}

/* The binary must be right either way. */
static bool is_reused(int bound) {
    Job job = {.bound = bound};
    run_job(&job);
    assert_int_equal(job.found_bound, bound);
    return job.reused;
}

static const char *use_home(const char *name) {
    setenv("XDG_CACHE_HOME", temp_path(name), 1);
    return format_text("%s/segops/binaries", temp_path(name));
}

static void threads_share_a_cold_start(void **state) {
    (void)state;
    const char *folder = use_home("threads");
    Job jobs[8];
    pthread_t threads[COUNT_OF(jobs)];
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        jobs[i] = (Job){.bound = 32 << i % 4};
        assert_int_equal(pthread_create(&threads[i], NULL, run_job, &jobs[i]), 0);
    }
    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        pthread_join(threads[i], NULL);
    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        assert_int_equal(jobs[i].found_bound, jobs[i].bound);
    assert_string_equal(run_shell("stat -c %%a %s %s/*", folder, folder).out,
                        "700\n600\n600\n600\n600\n");
    assert_true(is_reused(64));
}

static void a_file_that_cannot_be_trusted_is_replaced(void **state) {
    (void)state;
    static const char *const harms[] = {
        "truncate -s -1 $f",
        ": >$f",
        "printf '\\377' | dd of=$f bs=1 seek=33 conv=notrunc",
        "printf '\\3' | dd of=$f bs=1 seek=12 conv=notrunc", /* a later format */
        "cp ../../../other/segops/binaries/* $f",
        "chmod g+w $f",
    };
    use_home("other");
    assert_false(is_reused(96));
    const char *folder = use_home("harmed");
    assert_false(is_reused(32));
    for (size_t i = 0; i < COUNT_OF(harms); i++) {
        assert_int_equal(run_shell("cd %s && f=$(ls) && %s", folder, harms[i]).status, 0);
        assert_false(is_reused(32));
        assert_true(is_reused(32));
    }
}

static void compiling_needs_no_folder(void **state) {
    (void)state;
    temp_file("a file", "");
    use_home("a file");
    assert_false(is_reused(32));
    unsetenv("XDG_CACHE_HOME");
    unsetenv("HOME");
    assert_false(is_reused(32));
    assert_false(is_reused(32));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_share_a_cold_start),
        cmocka_unit_test(a_file_that_cannot_be_trusted_is_replaced),
        cmocka_unit_test(compiling_needs_no_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
