/* LMDB trusts its file, so it only ever sees verified bytes, in a private file in memory. */
#include "cache/image.h"

#include "base/file.h"
#include "base/hash.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <lmdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#if MDB_VERSION_MAJOR != 0
#error                                                                                             \
    "Caches are in the format of LMDB 0.9, which this LMDB cannot read: run make clean, then make."
#endif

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

static int check_checksum(const char *origin, const Trailer *trailer, uint64_t checksum) {
    if (trailer->checksum != checksum)
        return FAIL(SEGOPS_ERR_CACHE, "%s is damaged: its checksum does not match", origin);
    if (le64toh(trailer->format) > IMAGE_FORMAT)
        return FAIL(SEGOPS_ERR_CACHE, "%s has the newer format %llu; upgrade segops to read it",
                    origin, (unsigned long long)le64toh(trailer->format));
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

static int fail_memory_file(const char *origin) {
    return FAIL(SEGOPS_ERR_IO, "%s: caches need a file in memory (memfd_create): %s", origin,
                strerror(errno));
}

/* Makes the empty file in memory. Close the database even after a failure. */
static int database_create(Database *db, const char *origin, size_t bytes) {
    TRY(check_size_limit(bytes));
    db->fd = memfd_create("segops-cache", MFD_CLOEXEC);
    return db->fd < 0 ? fail_memory_file(origin) : SEGOPS_OK;
}

/* Begins a transaction. `access` is 0 or MDB_RDONLY. */
static int database_open(Database *db, const char *origin, unsigned access, size_t map_bytes) {
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", db->fd);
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

/* Copying a binary costs more than loading it. LMDB gives a large value pages of its own, in
 * which it is aligned and nearly always followed by zeros. */
static bool can_stay_mapped(MDB_val value, size_t page_bytes) {
    const char *end = (const char *)value.mv_data + value.mv_size;
    return value.mv_size > page_bytes && (uintptr_t)value.mv_data % sizeof(uint64_t) == 0 &&
           (uintptr_t)end % page_bytes != 0 && *end == '\0';
}

/* Returns LMDB's code. */
static int take_entries(const Database *db, Arena *arena, Image *image, bool *any_mapped) {
    MDB_stat facts;
    TRY(mdb_stat(db->txn, db->dbi, &facts));
    image->count = facts.ms_entries;
    image->entries = arena_alloc(arena, image->count, sizeof *image->entries);
    if (!image->entries)
        return ENOMEM;
    MDB_cursor *cursor;
    TRY(mdb_cursor_open(db->txn, db->dbi, &cursor));
    size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    int code = 0;
    for (Entry *entry = image->entries; entry < image->entries + image->count; entry++) {
        MDB_val key, value;
        code = mdb_cursor_get(cursor, &key, &value, MDB_NEXT);
        if (code)
            break;
        bool stays = can_stay_mapped(value, page_bytes);
        *any_mapped |= stays;
        entry->value = (Bytes){value.mv_data, value.mv_size};
        if (!copy_bytes(arena, key, &entry->key) ||
            !(stays || copy_bytes(arena, value, &entry->value))) {
            code = ENOMEM;
            break;
        }
    }
    mdb_cursor_close(cursor);
    return code;
}

static int read_database(Database *db, const char *origin, size_t bytes, Arena *arena,
                         Image *image) {
    TRY(database_open(db, origin, MDB_RDONLY, bytes));
    bool any_mapped = false;
    int fd, code = take_entries(db, arena, image, &any_mapped);
    if (code)
        return fail_lmdb(origin, code);
    if (any_mapped) {
        if (mdb_env_get_fd(db->env, &fd) == 0)
            fcntl(fd, F_SETFD, FD_CLOEXEC);
        image->mapped = db->env;
        db->env = NULL;
    }
    return SEGOPS_OK;
}

/* Hashes the very bytes that it passes on, through a buffer that stays in the CPU's cache. */
static int copy_pieces(int fd, const char *path, size_t bytes, int copy, HashStream *hash) {
    enum { PIECE_BYTES = 64 << 10 };
    char *piece = malloc(PIECE_BYTES);
    int error = piece ? SEGOPS_OK : FAIL_MEMORY();
    for (size_t done = 0; done < bytes && !error; done += PIECE_BYTES) {
        size_t length = bytes - done < PIECE_BYTES ? bytes - done : PIECE_BYTES;
        if (!read_at(fd, piece, length, done))
            error = fail_reading(path);
        else if (!file_write_all(copy, piece, length))
            error = fail_memory_file(path);
        else
            hash_stream_add(hash, piece, length);
    }
    free(piece);
    return error;
}

static int copy_file(int fd, const char *path, Database *db, size_t *bytes, uint64_t *checksum) {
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
    *bytes = length - sizeof trailer;
    TRY(database_create(db, path, *bytes));
    HashStream *hash = hash_stream_start(0);
    if (!hash)
        return FAIL_MEMORY();
    int error = copy_pieces(fd, path, *bytes, db->fd, hash);
    hash_stream_add(hash, &trailer, offsetof(Trailer, checksum));
    *checksum = htole64(hash_stream_finish(hash));
    return error ? error : check_checksum(path, &trailer, *checksum);
}

int image_open(const char *path, Arena *arena, Image *image) {
    *image = (Image){0};
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a pipe must not hang the caller */
    if (fd < 0)
        return fail_reading(path);
    Database db = {.fd = -1};
    size_t bytes = 0;
    int error = copy_file(fd, path, &db, &bytes, &image->checksum);
    close(fd);
    if (!error)
        error = read_database(&db, path, bytes, arena, image);
    database_close(&db);
    return error;
}

int image_open_memory(const char *origin, Bytes bytes, Arena *arena, Image *image) {
    *image = (Image){0};
    Trailer trailer = {0};
    size_t length = bytes.length - sizeof trailer;
    if (bytes.length >= sizeof trailer)
        memcpy(&trailer, bytes.data + length, sizeof trailer);
    TRY(check_trailer(origin, &trailer, bytes.length));
    image->checksum = checksum_of(bytes);
    TRY(check_checksum(origin, &trailer, image->checksum));
    Database db = {.fd = -1};
    int error = database_create(&db, origin, length);
    if (!error)
        error = file_write_all(db.fd, bytes.data, length)
                    ? read_database(&db, origin, length, arena, image)
                    : fail_memory_file(origin);
    database_close(&db);
    return error;
}

void image_close(Image *image) {
    if (image->mapped)
        mdb_env_close(image->mapped);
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
    Database db = {.fd = -1};
    size_t map_bytes = map_bytes_for(entries, count);
    int error = database_create(&db, origin, map_bytes);
    if (!error)
        error = database_open(&db, origin, 0, map_bytes);
    int code = error ? 0 : write_entries(&db, entries, count, image);
    database_close(&db);
    TRY(code ? fail_lmdb(origin, code) : error);
    return image_seal(image, IMAGE_FORMAT);
}
