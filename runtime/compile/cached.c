/* Compiled binaries in the user's cache folder: a Stamp, then the binary. */
#include "base/file.h"
#include "base/hash.h"
#include "runtime/compile/backend.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FORMAT_VERSION = 1, MAX_FILE_BYTES = 1 << 30 };

typedef struct {
    char magic[12];
    uint32_t version;
    uint64_t checksum; /* of the binary, seeded by the key, so a renamed file fails too */
} Stamp;

static Stamp stamp_for(uint64_t key, const char *binary, size_t bytes) {
    return (Stamp){"segops cubin", FORMAT_VERSION, hash_bytes(key, binary, bytes)};
}

/* A compiler's version leaves out its patch level, so its file counts too. Our own version stands
 * for the prelude and the options that we add. */
static uint64_t key_with_compiler(uint64_t key, const CompilerInfo *compiler) {
    struct stat status;
    key = hash_string(hash_string(key, SEGOPS_VERSION), compiler->name);
    key = hash_word(key, (uint64_t)compiler->version);
    return hash_word(key, stat(compiler->path, &status) == 0 ? (uint64_t)status.st_size : 0);
}

/* The file is code that will run, so nobody else may have written it. */
static bool is_private(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid() &&
           !(status.st_mode & (S_IWGRP | S_IWOTH));
}

static bool load(const char *path, uint64_t key, Buffer *binary) {
    Buffer file = {0};
    bool found = is_private(path) && file_read(path, MAX_FILE_BYTES, &file) == SEGOPS_OK &&
                 file.length > sizeof(Stamp);
    if (found) {
        size_t bytes = file.length - sizeof(Stamp);
        Stamp expected = stamp_for(key, file.data + sizeof(Stamp), bytes);
        found = memcmp(file.data, &expected, sizeof expected) == 0;
        if (found)
            buffer_append(binary, file.data + sizeof(Stamp), bytes);
    }
    buffer_free(&file);
    return found;
}

/* A failure only costs a compile next time. */
static void store(const char *path, uint64_t key, const char *binary, size_t bytes) {
    Stamp stamp = stamp_for(key, binary, bytes);
    Buffer file = {0};
    buffer_append(&file, &stamp, sizeof stamp);
    buffer_append(&file, binary, bytes);
    if (!file.failed && file_make_parents(path) == SEGOPS_OK)
        file_replace(path, file.data, file.length);
    buffer_free(&file);
}

int compile_cached(const CompileRequest *request, uint64_t key, Buffer *binary, bool *reused) {
    const CompilerInfo *compiler;
    TRY(compiler_load(request->source->compiler, &compiler));
    key = key_with_compiler(key, compiler);
    char name[64];
    snprintf(name, sizeof name, "binaries/%016" PRIx64 ".v%d", key, FORMAT_VERSION);
    Buffer path = {0};
    size_t start = binary->length;
    bool has_folder = file_user_cache_path(name, &path) == SEGOPS_OK;
    bool found = has_folder && load(path.data, key, binary);
    int error = found ? buffer_check(binary) : compile_binary(request, binary);
    if (!error && has_folder && !found)
        store(path.data, key, binary->data + start, binary->length - start);
    buffer_free(&path);
    if (reused)
        *reused = found;
    return error;
}
