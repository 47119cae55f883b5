/* check_pretuned CACHE...: fails unless they serve every shipped op on an H100 and on an H200. */
#include "cache/cache.h"
#include "tests/support/release.h"

#include <stdio.h>

static int gather(const char *path, Arena *arena, Buffer *all) {
    Cache *cache;
    Record *records = NULL;
    size_t count = 0;
    TRY(cache_open(path, &cache));
    int error = cache_records(cache, NULL, arena, &records, &count);
    cache_close(cache);
    buffer_append(all, records, count * sizeof *records);
    return error ? error : buffer_check(all);
}

static int find_faults(char **paths, Buffer *faults) {
    static const char *const gpu_names[] = {"h100", "h200"};
    Arena arena = {0};
    Buffer records = {0};
    SpaceList spaces = {0};
    int error = spaces_add_all_shipped(&spaces);
    for (; !error && *paths; paths++)
        error = gather(*paths, &arena, &records);
    for (size_t i = 0; !error && i < COUNT_OF(gpu_names); i++) {
        Gpu gpu;
        error = gpu_by_name(gpu_names[i], &gpu);
        if (!error)
            error = release_find_faults(&spaces, &gpu, (const Record *)records.data,
                                        records.length / sizeof(Record), faults);
    }
    spaces_free(&spaces);
    buffer_free(&records);
    arena_free(&arena);
    return error;
}

int main(int argc, char **argv) {
    (void)argc;
    Buffer faults = {0};
    bool fit = false;
    if (find_faults(argv + 1, &faults))
        fprintf(stderr, "%s\n", segops_last_error());
    else if (faults.length)
        fprintf(stderr, "%sRun `make pretune` on each of these GPUs.\n", faults.data);
    else
        fit = true;
    buffer_free(&faults);
    return !fit;
}
