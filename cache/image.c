/* LMDB trusts its file, so it only ever sees verified bytes, in a private file in memory. */
#include "cache/image.h"

#include "base/file.h"
#include "base/hash.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <lmdb.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* Every format ends in this, so that any release can tell a newer file from a damaged one. */
typedef struct {
    char magic[8];
    uint64_t format, database_bytes; /* little-endian, like the checksum */
    uint64_t checksum;               /* of all bytes before it */
} Trailer;

_Static_assert(sizeof(Trailer) == IMAGE_TRAILER_BYTES, "the trailer has no padding");

#define MAGIC "SEGOPSDB"

int bytes_compare(Bytes a, Bytes b) {
    int order = memcmp(a.data, b.data, a.length < b.length ? a.length : b.length);
    return order ? order : (a.length > b.length) - (a.length < b.length);
}

/* ---- The trailer ---- */

static uint64_t checksum_of(Bytes image) {
    return htole64(hash_bytes(0, image.data, image.length - sizeof(uint64_t)));
}

int image_seal(Buffer *image, uint32_t format) {
    Trailer trailer = {.format = htole64(format), .database_bytes = htole64(image->length)};
    memcpy(trailer.magic, MAGIC, sizeof trailer.magic);
    buffer_append(image, &trailer, sizeof trailer);
    TRY(buffer_check(image));
    uint64_t checksum = checksum_of((Bytes){image->data, image->length});
    memcpy(image->data + image->length - sizeof checksum, &checksum, sizeof checksum);
    return SEGOPS_OK;
}

static int check_trailer(const char *origin, const Trailer *trailer, size_t image_bytes) {
    if (image_bytes == 0)
        return FAIL(SEGOPS_ERR_CACHE, "%s is damaged: it is empty", origin);
    if (memcmp(trailer->magic, MAGIC, sizeof trailer->magic) != 0)
        return FAIL(SEGOPS_ERR_CACHE,
                    "%s is damaged or not a segops cache: it does not end in a checksum", origin);
    if (le64toh(trailer->database_bytes) != image_bytes - sizeof *trailer)
        return FAIL(SEGOPS_ERR_CACHE, "%s is damaged: it has the wrong length", origin);
    return SEGOPS_OK;
}

static int check_image(const char *origin, Bytes image) {
    Trailer trailer = {0};
    if (image.length >= sizeof trailer)
        memcpy(&trailer, image.data + image.length - sizeof trailer, sizeof trailer);
    TRY(check_trailer(origin, &trailer, image.length));
    if (trailer.checksum != checksum_of(image))
        return FAIL(SEGOPS_ERR_CACHE, "%s is damaged: its checksum does not match", origin);
    if (le64toh(trailer.format) > IMAGE_FORMAT)
        return FAIL(SEGOPS_ERR_CACHE, "%s has the newer format %llu; upgrade segops to read it",
                    origin, (unsigned long long)le64toh(trailer.format));
    return SEGOPS_OK;
}

/* ---- Files ---- */

/* Returns false and leaves errno on failure. */
static bool read_at(int fd, void *bytes, size_t length, size_t offset) {
    for (size_t done = 0; done < length;) {
        ssize_t got = pread(fd, (char *)bytes + done, length - done, (off_t)(offset + done));
        if (got == 0)
            errno = ENODATA;
        if (got <= 0 && errno != EINTR)
            return false;
        done += got > 0 ? (size_t)got : 0;
    }
    return true;
}

static int fail_reading(const char *path) {
    int code = errno == ENOENT || errno == ENOTDIR ? SEGOPS_ERR_NOT_FOUND : SEGOPS_ERR_IO;
    return FAIL(code, "cannot read %s: %s", path, strerror(errno));
}

static int load_open_file(int fd, const char *path, Buffer *image) {
    struct stat status;
    if (fstat(fd, &status) != 0)
        return fail_reading(path);
    if (!S_ISREG(status.st_mode))
        return FAIL(SEGOPS_ERR_CACHE, "%s is not a segops cache: it is %s", path,
                    S_ISDIR(status.st_mode) ? "a folder" : "not a regular file");
    size_t length = (size_t)status.st_size;
    Trailer trailer = {0};
    if (length >= sizeof trailer && !read_at(fd, &trailer, sizeof trailer, length - sizeof trailer))
        return fail_reading(path);
    TRY(check_trailer(path, &trailer, length));
    char *bytes = buffer_extend(image, length);
    TRY(buffer_check(image));
    return read_at(fd, bytes, length, 0) ? SEGOPS_OK : fail_reading(path);
}

int image_load(const char *path, Buffer *image) {
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a pipe must not hang the caller */
    if (fd < 0)
        return fail_reading(path);
    int error = load_open_file(fd, path, image);
    close(fd);
    return error;
}

/* ---- LMDB ---- */

typedef struct {
    int fd;
    MDB_env *env;
    MDB_txn *txn;
    MDB_dbi dbi;
} Database;

/* The limit on file size also holds in memory, and a write past it would end the process. */
static int check_size_limit(size_t bytes) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < bytes)
        return FAIL(SEGOPS_ERR_IO, "a cache needs room for %zu bytes, but ulimit -f allows %llu",
                    bytes, (unsigned long long)limit.rlim_cur);
    return SEGOPS_OK;
}

static int fail_lmdb(const char *origin, int code) {
    if (code == ENOMEM)
        return FAIL_MEMORY();
    return FAIL(code < 0 ? SEGOPS_ERR_CACHE : SEGOPS_ERR_IO, "%s: LMDB failed: %s", origin,
                mdb_strerror(code));
}

/* Begins a transaction on a copy of `contents`, or with none on a new database. Close the database
 * even after a failure. */
static int database_open(Database *db, const char *origin, Bytes contents, size_t map_bytes) {
    *db = (Database){.fd = memfd_create("segops-cache", MFD_CLOEXEC)};
    TRY(check_size_limit(map_bytes));
    if (db->fd < 0 || !file_write_all(db->fd, contents.data, contents.length))
        return FAIL(SEGOPS_ERR_IO, "%s: caches need a file in memory (memfd_create): %s", origin,
                    strerror(errno));
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", db->fd);
    unsigned access = contents.data ? MDB_RDONLY : 0;
    int code = mdb_env_create(&db->env);
    if (!code)
        code = mdb_env_set_mapsize(db->env, map_bytes);
    if (!code)
        code = mdb_env_open(db->env, path, access | MDB_NOSUBDIR | MDB_NOLOCK | MDB_NOSYNC, 0600);
    if (code == ENOENT && faccessat(AT_FDCWD, path, F_OK, 0) != 0)
        return FAIL(SEGOPS_ERR_IO, "%s: caches need /proc, which is not mounted", origin);
    if (!code)
        code = mdb_txn_begin(db->env, NULL, access, &db->txn);
    if (!code)
        code = mdb_dbi_open(db->txn, NULL, 0, &db->dbi);
    return code ? fail_lmdb(origin, code) : SEGOPS_OK;
}

static void database_close(Database *db) {
    if (db->txn)
        mdb_txn_abort(db->txn);
    if (db->env)
        mdb_env_close(db->env);
    if (db->fd >= 0)
        close(db->fd);
}

static bool copy_bytes(Arena *arena, MDB_val from, Bytes *to) {
    *to = (Bytes){arena_copy(arena, from.mv_data, from.mv_size), from.mv_size};
    return to->data;
}

/* Returns LMDB's code. */
static int copy_entries(const Database *db, Arena *arena, Entry **entries, size_t *count) {
    MDB_stat facts;
    TRY(mdb_stat(db->txn, db->dbi, &facts));
    *count = facts.ms_entries;
    *entries = arena_alloc(arena, *count, sizeof **entries);
    if (!*entries)
        return ENOMEM;
    MDB_cursor *cursor;
    TRY(mdb_cursor_open(db->txn, db->dbi, &cursor));
    int code = 0;
    for (Entry *entry = *entries; !code && entry < *entries + *count; entry++) {
        MDB_val key, value;
        code = mdb_cursor_get(cursor, &key, &value, MDB_NEXT);
        if (!code &&
            !(copy_bytes(arena, key, &entry->key) && copy_bytes(arena, value, &entry->value)))
            code = ENOMEM;
    }
    mdb_cursor_close(cursor);
    return code;
}

int image_read(const char *origin, Bytes image, Arena *arena, Entry **entries, size_t *count) {
    TRY(check_image(origin, image));
    Database db;
    Bytes contents = {image.data, image.length - sizeof(Trailer)};
    int error = database_open(&db, origin, contents, contents.length);
    int code = error ? 0 : copy_entries(&db, arena, entries, count);
    database_close(&db);
    return code ? fail_lmdb(origin, code) : error;
}

/* Appending in order fills each page, so the database needs no compacting. Returns LMDB's code. */
static int write_entries(Database *db, const Entry *entries, size_t count, Buffer *image) {
    for (const Entry *entry = entries; entry < entries + count; entry++) {
        MDB_val key = {entry->key.length, (void *)entry->key.data};
        MDB_val value = {entry->value.length, (void *)entry->value.data};
        TRY(mdb_put(db->txn, db->dbi, &key, &value, MDB_APPEND));
    }
    MDB_txn *txn = db->txn;
    db->txn = NULL;
    TRY(mdb_txn_commit(txn));
    struct stat status;
    if (fstat(db->fd, &status) != 0)
        return errno;
    char *bytes = buffer_extend(image, (size_t)status.st_size);
    if (!bytes)
        return ENOMEM;
    return read_at(db->fd, bytes, (size_t)status.st_size, 0) ? 0 : errno;
}

/* At worst pages are a third full, and each key appears again in the branches above its leaf. */
static size_t map_bytes_for(const Entry *entries, size_t count) {
    enum { ENTRY_OVERHEAD = 32, SPARE_PAGES = 16 };
    size_t page = (size_t)sysconf(_SC_PAGESIZE), bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += 3 * (2 * entries[i].key.length + entries[i].value.length + ENTRY_OVERHEAD);
    return (bytes / page + SPARE_PAGES) * page;
}

int image_build(const Entry *entries, size_t count, Buffer *image) {
    static const char origin[] = "the new cache";
    Database db;
    int error = database_open(&db, origin, (Bytes){0}, map_bytes_for(entries, count));
    int code = error ? 0 : write_entries(&db, entries, count, image);
    database_close(&db);
    TRY(code ? fail_lmdb(origin, code) : error);
    return image_seal(image, IMAGE_FORMAT);
}
