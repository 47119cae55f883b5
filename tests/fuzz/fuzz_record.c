/* A line that decodes must encode, and survive a second trip unchanged. */
#include "cache/record.h"
#include "runtime/cuda/gpu.h"

#include <stdlib.h>
#include <string.h>

static void require(bool holds) {
    if (!holds)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Arena arena = {0};
    Buffer first = {0}, second = {0};
    Record record, again;
    if (record_decode((const char *)data, size, &arena, &record) == SEGOPS_OK) {
        gpu_by_record(record.gpu, record.cc, record.sms, record.limits, &(Gpu){0});
        require(record_encode(&record, &first) == SEGOPS_OK);
        require(record_decode(first.data, first.length, &arena, &again) == SEGOPS_OK);
        require(record_encode(&again, &second) == SEGOPS_OK);
        require(strcmp(first.data, second.data) == 0);
    }
    buffer_free(&first);
    buffer_free(&second);
    arena_free(&arena);
    return 0;
}
