/* Compiled binaries in the user's cache folder: a Stamp, the binary, then its notes. */
#include "base/file.h"
#include "base/hash.h"
#include "runtime/compile/backend.h"
#include "runtime/compile/notes.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FORMAT_VERSION = 2, MAX_FILE_BYTES = 1 << 30, KEY_DIGITS = 16 };

typedef struct {
    char magic[12];
    uint32_t version;
    uint64_t binary_bytes;
    uint64_t checksum; /* of the rest, seeded by the key, so a renamed file fails too */
} Stamp;

static Stamp stamp_for(uint64_t key, uint64_t binary_bytes, const Buffer *file) {
    return (Stamp){"segops cubin", FORMAT_VERSION, binary_bytes,
                   hash_bytes(hash_word(key, binary_bytes), file->data + sizeof(Stamp),
                              file->length - sizeof(Stamp))};
}

/* A compiler's version leaves out its patch level, so its file counts too. Our own version stands
 * for the prelude and the options that we add. A source's hash leaves out the installed folders
 * that its options name. */
static uint64_t key_with_compiler(uint64_t key, const Source *source,
                                  const CompilerInfo *compiler) {
    struct stat status;
    for (size_t i = 0; i < source->option_count; i++)
        key = hash_string(key, source->options[i]);
    key = hash_string(key, source_host_compiler(source));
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

/* The size of the file's binary, or 0 if the file is damaged or out of date. */
static size_t usable_bytes(const Buffer *file, uint64_t key, bool key_is_current) {
    Stamp stamp;
    if (file->length <= sizeof stamp)
        return 0;
    memcpy(&stamp, file->data, sizeof stamp);
    Stamp expected = stamp_for(key, stamp.binary_bytes, file);
    if (memcmp(&stamp, &expected, sizeof stamp) != 0 ||
        stamp.binary_bytes > file->length - sizeof stamp)
        return 0;
    size_t notes = sizeof stamp + stamp.binary_bytes;
    return notes_hold(file->data + notes, file->length - notes, key_is_current) ? stamp.binary_bytes
                                                                                : 0;
}

static bool load(const char *path, uint64_t key, Buffer *binary) {
    Buffer file = {0};
    bool is_read = is_private(path) && file_read(path, MAX_FILE_BYTES, &file) == SEGOPS_OK;
    size_t bytes = is_read ? usable_bytes(&file, key, true) : 0;
    if (bytes)
        buffer_append(binary, file.data + sizeof(Stamp), bytes);
    buffer_free(&file);
    return bytes > 0;
}

/* A failure only costs a compile next time. */
static void store(const char *path, uint64_t key, const char *binary, size_t bytes,
                  const Buffer *notes) {
    Buffer file = {0};
    buffer_extend(&file, sizeof(Stamp));
    buffer_append(&file, binary, bytes);
    buffer_append(&file, buffer_text(notes), notes->length);
    if (!file.failed && !notes->failed && file_make_parents(path) == SEGOPS_OK) {
        Stamp stamp = stamp_for(key, bytes, &file);
        memcpy(file.data, &stamp, sizeof stamp);
        file_replace(path, file.data, file.length);
    }
    buffer_free(&file);
}

int compile_cached(const CompileRequest *request, uint64_t key, Buffer *binary, bool *reused) {
    const CompilerInfo *compiler;
    TRY(compiler_load(request->source->compiler, &compiler));
    key = key_with_compiler(hash_word(key, request->kernel != NULL), request->source, compiler);
    char name[64];
    snprintf(name, sizeof name, "binaries/%016" PRIx64 ".v%d", key, FORMAT_VERSION);
    Buffer path = {0}, notes = {0};
    size_t start = binary->length;
    bool has_folder = file_user_cache_path(name, &path) == SEGOPS_OK;
    bool found = has_folder && load(path.data, key, binary);
    int error = found ? buffer_check(binary) : compile_with_notes(request, binary, &notes);
    if (!error && has_folder && !found) {
        notes_add_source(request->source, &notes);
        store(path.data, key, binary->data + start, binary->length - start, &notes);
    }
    buffer_free(&path);
    buffer_free(&notes);
    if (reused)
        *reused = found;
    return error;
}

static int check_folder(Buffer *path) {
    TRY(file_user_cache_path("binaries/", path));
    TRY(file_make_parents(path->data));
    if (access(path->data, W_OK) != 0)
        return FAIL(SEGOPS_ERR_IO, "cannot write in %s: %s", path->data, strerror(errno));
    return SEGOPS_OK;
}

int binaries_check_folder(void) {
    Buffer path = {0};
    int error = check_folder(&path);
    buffer_free(&path);
    return error;
}

/* Files that are not named as ours, or are of a later format, are never dead. Removing a temporary
 * file that is still being written only costs its writer a compile next time. */
static int judge_file(const char *path, const char *name, bool *is_dead) {
    *is_dead = false;
    if (strspn(name, "0123456789abcdef") != KEY_DIGITS || strncmp(name + KEY_DIGITS, ".v", 2) != 0)
        return SEGOPS_OK;
    char *rest;
    long version = strtol(name + KEY_DIGITS + 2, &rest, 10);
    if (version < 1 || version > FORMAT_VERSION || (*rest && strlen(rest) != strlen(".XXXXXX")))
        return SEGOPS_OK;
    *is_dead = true;
    if (*rest || version < FORMAT_VERSION || !is_private(path))
        return SEGOPS_OK;
    Buffer file = {0};
    int error = file_read(path, MAX_FILE_BYTES, &file);
    *is_dead = error || !usable_bytes(&file, strtoull(name, NULL, 16), false);
    buffer_free(&file);
    return error == SEGOPS_ERR_MEMORY ? error : SEGOPS_OK;
}

static int prune_file(const char *folder, const char *name, bool dry_run, size_t *count,
                      size_t *bytes) {
    char path[PATH_MAX];
    struct stat status;
    bool is_dead;
    if (snprintf(path, sizeof path, "%s/%s", folder, name) >= (int)sizeof path ||
        lstat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return SEGOPS_OK;
    TRY(judge_file(path, name, &is_dead));
    if (is_dead && !dry_run && unlink(path) != 0 && errno != ENOENT)
        return FAIL(SEGOPS_ERR_IO, "cannot remove %s: %s", path, strerror(errno));
    *count += is_dead;
    *bytes += is_dead ? (size_t)status.st_size : 0;
    return SEGOPS_OK;
}

static int prune_folder(const char *path, bool dry_run, size_t *count, size_t *bytes) {
    DIR *folder = opendir(path);
    if (!folder)
        return errno == ENOENT || errno == ENOTDIR
                   ? SEGOPS_OK
                   : FAIL(SEGOPS_ERR_IO, "cannot read %s: %s", path, strerror(errno));
    int error = SEGOPS_OK;
    for (const struct dirent *entry; !error && (entry = readdir(folder));)
        error = prune_file(path, entry->d_name, dry_run, count, bytes);
    closedir(folder);
    return error;
}

int binaries_prune(bool dry_run, size_t *count, size_t *bytes) {
    *count = *bytes = 0;
    Buffer path = {0};
    int error = file_user_cache_path("binaries", &path);
    if (!error)
        error = prune_folder(path.data, dry_run, count, bytes);
    buffer_free(&path);
    return error == SEGOPS_ERR_NOT_FOUND ? SEGOPS_OK : error;
}
