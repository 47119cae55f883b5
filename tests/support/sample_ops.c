#include "tests/support/sample_ops.h"

#include "runtime/serve/handle.h"

#include <string.h>
#include <unistd.h>

static Arena records_arena;
static segops *handles[64];
static size_t handle_count;

segops_op *sample_open(const char *op, const char *first_cache, const char *second_cache) {
    segops_options options = SEGOPS_INIT(segops_options);
    options.spaces = (const char *[]){SAMPLE_SPACE, NULL};
    options.caches = (const char *[]){first_cache, second_cache, NULL};
    assert_true(handle_count < COUNT_OF(handles));
    assert_ok(segops_open(&options, &handles[handle_count]));
    segops_op *found;
    assert_ok(segops_find(handles[handle_count++], op, &found));
    return found;
}

int sample_close_all(void **state) {
    (void)state;
    while (handle_count)
        segops_close(handles[--handle_count]);
    return 0;
}

static const Op *sample_op(const char *name) {
    static Space *space;
    if (!space)
        assert_ok(space_read(SAMPLE_SPACE, NULL, &space));
    const Op *op = space->ops;
    while (op < space->ops + space->op_count - 1 && strcmp(op->name, name) != 0)
        op++;
    assert_string_equal(op->name, name);
    return op;
}

Record sample_winner(const char *op, const char *bucket, const char *settings) {
    static Gpu gpu;
    if (!gpu.cc)
        assert_ok(gpu_query(0, &gpu));
    Setting *params = arena_alloc(&records_arena, MAX_PARAMS, sizeof *params);
    size_t count = 0;
    for (char *rest = (char *)format_text("%s", settings); rest; count++) {
        params[count].name = strsep(&rest, "=");
        params[count].value = strsep(&rest, ",");
    }
    return (Record){.op = op,
                    .gpu = gpu.name,
                    .cc = gpu.cc,
                    .sms = gpu.sms,
                    .bucket = bucket,
                    .params = params,
                    .param_count = count,
                    .fingerprint = sample_op(op)->fingerprint,
                    .space_version = sample_op(op)->version};
}

const char *sample_cache(const Record *records, size_t count) {
    static int made;
    const char *path = temp_path(format_text("sample-%d-%d.lmdb", getpid(), made++));
    assert_ok(cache_update(path, &(CacheChange){.records = records, .record_count = count}));
    return path;
}
