/* Many threads from a cold start. CI runs this under ThreadSanitizer. */
#include "tests/support/double.h"
#include "tests/support/forked.h"
#include "tests/support/sample_ops.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 16, ROUNDS = 300 };

typedef struct {
    pthread_t thread;
    int number;
    uint64_t scratch; /* what its last launch was given */
} Worker;

static pthread_barrier_t start;
static segops *handle;
static const char *cache;

/* Launches are only recorded, so no address is ever followed. */
static const void *const x = (void *)0x10000000, *const y = (void *)0x20000000;

/* cmocka's assertions are for one thread. */
#define EXPECT(condition)                                                                          \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            print_error("line %d: %s: %s\n", __LINE__, #condition, segops_last_error());           \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

static void run_workers(Worker *workers, void *(*work)(void *)) {
    pthread_barrier_init(&start, NULL, THREADS);
    for (int i = 0; i < THREADS; i++) {
        workers[i].number = i;
        assert_int_equal(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(workers[i].thread, NULL);
}

static segops *open_with_cache(void) {
    segops *opened;
    segops_options options = {sizeof options, .spaces = (const char *[]){SAMPLE_SPACE, NULL},
                              .caches = (const char *[]){cache, NULL}};
    EXPECT(!segops_open(&options, &opened));
    return opened;
}

static void check_stamp(segops *from, int64_t n) {
    segops_op *op;
    segops_choice choice = SEGOPS_INIT(segops_choice);
    int64_t mark = 0, expected = n <= 100 ? 10 : 11;
    EXPECT(!segops_find(from, "stamp", &op));
    EXPECT(!segops_lookup(op, SHAPE(SEGOPS_I32, n), &choice));
    EXPECT(!segops_choice_int(&choice, "mark", &mark) && mark == expected);
    EXPECT(!segops_launch(op, SHAPE(SEGOPS_I32, n), ARGS(x, y), NULL, NULL));
    DoubleLaunch launch = double_last_launch();
    EXPECT(launch.params[0] == (uint64_t)n && launch.params[1] == (uint64_t)expected);

    char *json, own[32];
    EXPECT(!segops_explain(op, SHAPE(SEGOPS_I32, n), &json));
    segops_free(json);
    snprintf(own, sizeof own, "n is %d,", (int)-n);
    EXPECT(segops_warm(op, SHAPE(SEGOPS_I32, -n)) && strstr(segops_last_error(), own));
}

/* Its first call is the first that the process makes of the driver. */
static void *work_on_shared_handle(void *argument) {
    Worker *worker = argument;
    segops_op *total;
    CUcontext context;
    CUstream stream;
    pthread_barrier_wait(&start);
    check_stamp(handle, 1 + worker->number * 50);
    EXPECT(!CU(DevicePrimaryCtxRetain, &context, worker->number % 2));
    EXPECT(!CU(CtxSetCurrent, context) && !CU(StreamCreate, &stream, CU_STREAM_NON_BLOCKING));
    EXPECT(!segops_find(handle, "total", &total));
    for (int round = 0; round < ROUNDS; round++) {
        check_stamp(handle, 1 + (round * 37 + worker->number) % 5000);
        EXPECT(!segops_launch(total, SHAPE(1 + round), ARGS(x, &round, y), NULL, stream));
        DoubleLaunch launch = double_last_launch();
        EXPECT(launch.context == context && launch.stream == stream);
        EXPECT(launch.params[1] == (uint64_t)round);
        worker->scratch = launch.params[0];
    }
    return NULL;
}

static void test_16_threads_share_a_cold_handle(void) {
    Worker workers[THREADS];
    setenv("SEGOPS_RECORD", temp_path("calls.jsonl"), 1);
    handle = open_with_cache();
    run_workers(workers, work_on_shared_handle);
    segops_close(handle);
    for (int i = 0; i < THREADS; i++)
        for (int j = 0; j < i; j++)
            assert_int_not_equal(workers[i].scratch, workers[j].scratch);
    DoubleCounters counters = double_counters();
    assert_int_equal(counters.launches, THREADS * (1 + 3 * ROUNDS));
    /* One template instance; the plain kernels; and the types of those that were not guessed. */
    assert_int_equal(counters.compiles, 3);
    assert_int_equal(counters.library_loads, 2);
}

static void *work_on_own_handles(void *argument) {
    Worker *worker = argument;
    pthread_barrier_wait(&start);
    for (int round = 0; round < 5; round++) {
        char *names;
        EXPECT(!segops_list_ops(NULL, &names));
        segops_free(names);
        segops *own = open_with_cache();
        check_stamp(own, 1 + worker->number * 20);
        segops_close(own);
    }
    return NULL;
}

static void test_16_threads_open_and_close_handles(void) {
    Worker workers[THREADS];
    run_workers(workers, work_on_own_handles);
    assert_int_equal(double_counters().library_loads, 1);
}

static atomic_int reloaded_mark;
static atomic_bool reloads_done;

/* Marks only rise, so a call gets at least that of the last reload that ended before it. */
static void *launch_beside_reloads(void *argument) {
    const Worker *worker = argument;
    segops_op *op;
    EXPECT(!segops_find(handle, "stamp", &op));
    for (int round = 0; !reloads_done; round++) {
        int64_t n = worker->number % 2 ? 500 : 101 + round % 900, least = reloaded_mark, mark = 0;
        segops_choice choice = SEGOPS_INIT(segops_choice);
        char *json;
        EXPECT(!segops_launch(op, SHAPE(SEGOPS_I32, n), ARGS(x, y), NULL, NULL));
        EXPECT((int64_t)double_last_launch().params[1] >= least);
        EXPECT(!segops_lookup(op, SHAPE(SEGOPS_I32, n), &choice));
        EXPECT(!segops_explain(op, SHAPE(SEGOPS_I32, n), &json));
        segops_free(json);
        EXPECT(worker->number || !segops_reload(handle));
        EXPECT(!segops_choice_int(&choice, "mark", &mark) && mark >= least);
    }
    return NULL;
}

static void test_threads_launch_while_winners_are_reloaded(void) {
    Worker workers[4];
    cache = temp_path("reloaded.lmdb");
    handle = open_with_cache();
    for (size_t i = 0; i < COUNT_OF(workers); i++) {
        workers[i].number = (int)i;
        EXPECT(!pthread_create(&workers[i].thread, NULL, launch_beside_reloads, &workers[i]));
    }
    for (int step = 0; step < 7 * 20; step++) {
        int mark = 10 + step / 20;
        Record record =
            sample_winner("stamp", "dtype=i32,n=101..1000", format_text("mark=%d", mark));
        record.trials = step;
        EXPECT(!cache_update(cache, &(CacheChange){.records = &record, .record_count = 1}));
        EXPECT(!segops_reload(handle));
        reloaded_mark = mark;
    }
    reloads_done = true;
    for (size_t i = 0; i < COUNT_OF(workers); i++)
        pthread_join(workers[i].thread, NULL);
    segops_close(handle);
}

static void write_cache(void) {
    const char *path = CACHE_OF(sample_winner("stamp", "dtype=i32,n=0..100", "mark=10"),
                                sample_winner("stamp", "dtype=i32,n=101..1000", "mark=11"));
    assert_int_equal(rename(path, cache), 0);
}

/* Records name the device, and this process must not start the driver. */
static int write_cache_elsewhere(void **state) {
    (void)state;
    cache = temp_path("winners.lmdb");
    run_forked(write_cache);
    return 0;
}

int main(void) {
    use_double("record,setup_ms=50");
    const struct CMUnitTest tests[] = {
        forked_test(test_16_threads_share_a_cold_handle),
        forked_test(test_16_threads_open_and_close_handles),
        forked_test(test_threads_launch_while_winners_are_reloaded),
    };
    return cmocka_run_group_tests(tests, write_cache_elsewhere, NULL);
}
