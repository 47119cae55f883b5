#include "runtime/compile/shipped.h"

#include "base/hash.h"
#include "cache/archive.h"
#include "cache/cache.h"
#include "runtime/cuda/toolkit.h"

/* A unit's key has its source, options, macros and compute capability. Our version stands for the
 * prelude and the options that we add. */
uint64_t shipped_binary_key(uint64_t unit_key) { return hash_string(unit_key, SEGOPS_VERSION); }

static int read_from(Buffer *path, uint64_t unit_key, Buffer *binary, int *compiler_version) {
    TRY(cache_shipped_folder(path));
    buffer_printf(path, "binaries.bin");
    TRY(buffer_check(path));
    TRY(archive_read(path->data, shipped_binary_key(unit_key), binary, compiler_version));
    if (!toolkit_allows_major(*compiler_version / 1000))
        return FAIL(SEGOPS_ERR_CUDA, "this driver is too old for %s, which is from CUDA %d",
                    path->data, *compiler_version / 1000);
    return SEGOPS_OK;
}

int shipped_binary_read(uint64_t unit_key, Buffer *binary, int *compiler_version) {
    Buffer path = {0};
    int error = read_from(&path, unit_key, binary, compiler_version);
    buffer_free(&path);
    return error;
}
