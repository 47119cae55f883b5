/* The virtual clock, as events, CUPTI and NVML show it, and their faults. */
#include "tests/support/double.h"
#include "tests/support/forked.h"
#include "tests/support/module.h"

#include <cupti.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <time.h>

static void *symbol(const char *name) {
    void *found = dlsym(dlopen(getenv("SEGOPS_CUPTI"), RTLD_NOW), name);
    assert_non_null(found);
    return found;
}
#define CUPTI(name, ...) ((__typeof__(&cupti##name))symbol("cupti" #name))(__VA_ARGS__)

static CUfunction kernel(const char *name) {
    require_device();
    return module_function("tests/double/data/faults.cu", name);
}

static void sleep_for(unsigned nanoseconds, unsigned blocks, unsigned threads) {
    assert_cuda(launch_1d(kernel("sleep_for"), blocks, threads, 0, NULL, PARAMS(&nanoseconds)));
}

static CUpti_ActivityKernel9 records[4];
static size_t record_count;

static void give_buffer(uint8_t **buffer, size_t *bytes, size_t *most) {
    *buffer = malloc(*bytes = 4096);
    *most = 0;
}

static void take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t bytes,
                        size_t used) {
    (void)context, (void)stream, (void)bytes;
    for (CUpti_Activity *record = NULL; !CUPTI(ActivityGetNextRecord, buffer, used, &record);)
        records[record_count++] = *(CUpti_ActivityKernel9 *)record;
    free(buffer);
}

static void start_cupti(const char *settings) {
    CUpti_SubscriberHandle subscriber;
    use_double(settings);
    assert_int_equal(CUPTI(Subscribe, &subscriber, NULL, NULL), CUPTI_SUCCESS);
    assert_int_equal(CUPTI(ActivityRegisterCallbacks, give_buffer, take_buffer), CUPTI_SUCCESS);
    assert_int_equal(CUPTI(ActivityEnable, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL), CUPTI_SUCCESS);
}

static size_t flush(void) {
    record_count = 0;
    assert_int_equal(CUPTI(ActivityFlushAll, 0), CUPTI_SUCCESS);
    return record_count;
}

static size_t trace_one(unsigned nanoseconds) {
    sleep_for(nanoseconds, 1, 1);
    assert_cuda(cu.CtxSynchronize());
    return flush();
}

static void test_records_follow_the_stated_model(void) {
    start_cupti("");
    sleep_for(10000, 1, 1);
    sleep_for(30000, 64, 255);
    assert_int_equal(flush(), 0);
    assert_cuda(cu.CtxSynchronize());
    assert_int_equal(flush(), 2);
    const CUpti_ActivityKernel9 *first = &records[1], *second = &records[0];
    assert_string_equal(first->name, "sleep_for");
    assert_true(first->correlationId < second->correlationId);
    assert_int_equal(first->end - first->start, 12000);
    assert_int_equal(second->start - first->end, 500);
    assert_int_equal(second->end - second->start, 32000 + 256);
}

static void test_noise_stays_within_its_bounds(void) {
    start_cupti("noise=10,seed=3");
    uint64_t least = UINT64_MAX, most = 0;
    for (int i = 0; i < 100; i++) {
        trace_one(8000);
        uint64_t duration = records[0].end - records[0].start;
        least = duration < least ? duration : least;
        most = duration > most ? duration : most;
    }
    assert_in_range(least, 9000, 9200);
    assert_in_range(most, 10800, 11000);
}

static void test_records_get_lost_or_spoilt_on_demand(void) {
    size_t dropped;
    start_cupti("dropped=1,zero_stamps=1");
    assert_int_equal(trace_one(0), 0);
    assert_int_equal(CUPTI(ActivityGetNumDroppedRecords, NULL, 0, &dropped), CUPTI_SUCCESS);
    assert_int_equal(dropped, 1);
    assert_int_equal(trace_one(0), 1);
    assert_int_equal(records[0].start, 0);
    assert_int_equal(trace_one(0), 1);
    assert_int_not_equal(records[0].start, 0);
}

static void test_events_work_where_cupti_is_refused(void) {
    use_double("cupti_refused");
    require_device();
    CUpti_SubscriberHandle subscriber;
    assert_int_equal(CUPTI(Subscribe, &subscriber, NULL, NULL),
                     CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED);
    CUevent start, end;
    float milliseconds;
    assert_ok(CU(EventCreate, &start, 0));
    assert_ok(CU(EventCreate, &end, 0));
    assert_ok(CU(EventRecord, start, NULL));
    sleep_for(1000000, 1, 1);
    assert_ok(CU(EventRecord, end, NULL));
    assert_int_equal(cu.EventElapsedTime(&milliseconds, start, end), CUDA_ERROR_NOT_READY);
    assert_cuda(cu.EventSynchronize(end));
    assert_ok(CU(EventElapsedTime, &milliseconds, start, end));
    assert_float_equal(milliseconds, 1.0065, 1e-6);
}

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void test_a_spin_takes_real_time(void) {
    CUfunction spin = kernel("spin");
    sleep_for(0, 1, 1);
    assert_cuda(cu.CtxSynchronize());
    double start = seconds();
    assert_cuda(launch_1d(spin, 1, 1024, 0, NULL, PARAMS(&(long long){100000000})));
    assert_cuda(cu.CtxSynchronize());
    assert_true(seconds() - start >= 0.1);
    assert_true(double_counters().clock_ns >= 100000000);
}

static void test_a_marked_compile_hangs(void) {
    use_double("hang_seconds=1");
    require_device();
    double start = seconds();
    module_load(temp_file("hang.cu", "__device__ int double_compile_hang;\n"));
    assert_true(seconds() - start >= 1);
}

static unsigned long long ask_nvml(const char *name) {
    void *device;
    unsigned long long answer;
    assert_int_equal(((int (*)(void))symbol("nvmlInit_v2"))(), 0);
    int (*find)(const char *, void **) = symbol("nvmlDeviceGetHandleByUUID");
    int (*ask)(void *, unsigned long long *) = symbol(name);
    assert_int_equal(find("GPU-7365676f-7073-2074-6573-742067707500", &device), 0);
    assert_int_equal(ask(device, &answer), 0);
    return answer;
}

static unsigned long long millijoules(void) {
    return ask_nvml("nvmlDeviceGetTotalEnergyConsumption");
}

static void test_energy_grows_in_steps_with_time_and_threads(void) {
    sleep_for(5000000, 1, 1);
    assert_int_equal(millijoules(), 0);
    sleep_for(1000000000, 1, 1);
    assert_int_equal(millijoules(), 60000);
    sleep_for(1000000000, 8, 1024);
    assert_in_range(millijoules(), 457000, 460000);
}

static void test_throttling_passes(void) {
    use_double("throttled=2");
    for (int query = 0; query < 3; query++)
        assert_int_equal(ask_nvml("nvmlDeviceGetCurrentClocksThrottleReasons") != 0, query < 2);
}

int main(void) {
    use_double("");
    const struct CMUnitTest tests[] = {
        forked_test(test_records_follow_the_stated_model),
        forked_test(test_noise_stays_within_its_bounds),
        forked_test(test_records_get_lost_or_spoilt_on_demand),
        forked_test(test_events_work_where_cupti_is_refused),
        forked_test(test_a_spin_takes_real_time),
        forked_test(test_a_marked_compile_hangs),
        forked_test(test_energy_grows_in_steps_with_time_and_threads),
        forked_test(test_throttling_passes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
