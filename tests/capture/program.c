/* A program to capture, for a GPU or the test double. It runs in a folder with kernels.cu, and
 * does what each of its arguments names. */
#include "tests/support/module.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { N = 1000, THREADS = 64, MIB = 1 << 20 };

static int n = N;

static void launch_on(CUstream stream, const char *name, int elements, void **params) {
    assert_cuda(launch_1d(module_function("kernels.cu", name), (elements + THREADS - 1) / THREADS,
                          THREADS, 0, stream, params));
}
#define LAUNCH(name, ...) launch_on(NULL, name, n, PARAMS(&n, __VA_ARGS__))

/* Words that count up, as ints or as floats. */
static void *counting(int count, bool as_floats) {
    CUdeviceptr memory;
    int *words = malloc(count * sizeof *words);
    for (int i = 0; i < count; i++)
        memcpy(&words[i], as_floats ? (void *)&(float){(float)i} : &i, sizeof *words);
    assert_ok(CU(MemAlloc, &memory, count * sizeof *words));
    device_write((void *)memory, words, count * sizeof *words);
    free(words);
    return (void *)memory;
}

static void axpy(void) {
    float *x = counting(N, true), *y = counting(N, true), last;
    for (int i = 0; i < 3; i++)
        LAUNCH("axpy", &(float){0.1F}, &x, &y);
    device_read(&last, y + N - 1, sizeof last);
    printf("%.1f\n", last);
}

static void pause_for(int microseconds, int times) {
    int *out = counting(N, false);
    while (times--)
        LAUNCH("pause", &out, &microseconds);
}

static void one_long(void) { pause_for(900, 1); }
static void many_short(void) { pause_for(1, 20000); }

static void repeated(void) {
    int *in = counting(N, false), *out = counting(N, false);
    for (int i = 0; i < 1500; i++)
        LAUNCH("add_step", &in, &out);
}

static void warm_up(void) {
    int *out = counting(N, false);
    launch_on(NULL, "pause", 1, PARAMS(&(int){1}, &out, &(int){1}));
    pause_for(900, 1);
}

static void fixed_block(void) { LAUNCH("fixed_block", &(int *){counting(N, false)}); }

/* Three arrays of one allocation, as a framework's allocator hands them out. */
static void pooled(void) {
    int *pool = counting(8 * N, false);
    float *from = counting(N, true);
    assert_ok(
        CU(MemcpyDtoDAsync, (CUdeviceptr)(pool + 2048), (CUdeviceptr)from, N * sizeof *from, NULL));
    struct {
        int n;
        const void *index, *from;
        float scale;
        void *to;
    } job;
    memset(&job, 0, sizeof job);
    job.n = N - 4, job.index = pool + 4, job.from = pool + 2048, job.scale = 3,
    job.to = pool + 4096;
    launch_on(NULL, "gather", N, PARAMS(&job));
}

static void interleaved(void) {
    int *pairs = counting(2 * N, false);
    LAUNCH("sum_pairs", &pairs, &(int *){pairs + 1}, &(int *){counting(N, false)});
}

static void in_place(void) {
    int *both = counting(N, false);
    LAUNCH("add_step", &both, &both);
}

static void every_other(void) {
    int *out = counting(2 * N, false);
    LAUNCH("every_other", &out);
    LAUNCH("every_other", &out);
}

static void zero_beta(void) {
    float *y = counting(N, true);
    device_fill(y, 0, N * sizeof *y);
    LAUNCH("scale", &(float *){counting(N, true)}, &(float){0}, &y);
}

static void atomics(void) {
    n = device_is_emulated() ? N : MIB;
    LAUNCH("total", &(float *){counting(n, true)}, &(float *){counting(1, true)});
}

static void set_constant(const char *name) {
    CUdeviceptr address;
    assert_ok(CU(LibraryGetGlobal, &address, NULL, module_load("kernels.cu"), name));
    device_write((void *)address, (int[]){5, 6}, 2 * sizeof(int));
}

static void constants(void) {
    set_constant("taps");
    set_constant("others_taps");
    LAUNCH("filter", &(int *){counting(N, false)}, &(int *){counting(N, false)});
}

static void variable(void) { LAUNCH("count_calls", &(int *){counting(N, false)}); }

static void table(void) {
    int *row = counting(N, false), *rows = counting(2, false);
    device_write(rows, (void *)&row, sizeof row);
    LAUNCH("through_table", &rows, &(int *){counting(2 * N, false)});
}

static void stamp(void) { LAUNCH("stamp", &(void *){counting(2 * N, false)}); }

static void small_part(void) {
    int *pool = counting(MIB, false);
    LAUNCH("add_step", &(int *){pool + MIB / 4}, &(int *){pool + MIB / 2});
}

static void large(void) {
    n = MIB / 4;
    LAUNCH("add_step", &(int *){counting(n, false)}, &(int *){counting(n, false)});
}

static void launch_in_graph(const char *name, void **params, int times) {
    module_function("kernels.cu", name);
    TestGraph made = graph_begin();
    launch_on(made.stream, name, N, params);
    graph_end(&made);
    while (times--)
        graph_replay(&made);
    assert_ok(CU(StreamSynchronize, made.stream));
    graph_free(&made);
}

static void graph(void) {
    int *in = counting(N, false), *out = counting(N, false);
    launch_in_graph("add_step", PARAMS(&n, &in, &out), 5);
    printf("%d\n", device_int(out + 1));
}

static void many_graphs(void) {
    launch_in_graph("pause", PARAMS(&n, &(int *){counting(N, false)}, &(int){10}), 3000);
}

static void forks(void) {
    fflush(stdout);
    if (fork() == 0)
        exit(0);
    wait(NULL);
}

static void crash(void) { raise(SIGKILL); }

#define ACTION(name)                                                                               \
    { #name, name }
static const struct {
    const char *name;
    void (*run)(void);
} actions[] = {ACTION(axpy),       ACTION(one_long),    ACTION(many_short), ACTION(repeated),
               ACTION(warm_up),    ACTION(fixed_block), ACTION(pooled),     ACTION(interleaved),
               ACTION(in_place),   ACTION(every_other), ACTION(zero_beta),  ACTION(atomics),
               ACTION(constants),  ACTION(variable),    ACTION(table),      ACTION(stamp),
               ACTION(small_part), ACTION(large),       ACTION(graph),      ACTION(forks),
               ACTION(crash),      ACTION(many_graphs)};

int main(int argc, char **argv) {
    require_device();
    for (int i = 1; i < argc; i++)
        for (size_t a = 0; a < COUNT_OF(actions); a++)
            if (strcmp(argv[i], actions[a].name) == 0)
                actions[a].run();
    return cu.CtxSynchronize() != CUDA_SUCCESS;
}
