/* A Head, a Listed for each binary, and then the binaries. Numbers are little-endian. */
#include "cache/archive.h"

#include "base/file.h"
#include "base/hash.h"

#include <endian.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

enum { ARCHIVE_FORMAT = 1, MAX_BINARY_BYTES = 1 << 26 };

typedef struct {
    char magic[8];
    uint32_t format, count;
} Head;

typedef struct {
    uint64_t key, offset;
    uint32_t bytes, compiler_version;
    uint64_t checksum; /* of the fields above and the binary */
} Listed;

#define MAGIC "SEGOPSAR"

static uint64_t checksum_of(const Listed *listed, const void *binary) {
    uint64_t seed = hash_bytes(0, listed, offsetof(Listed, checksum));
    return htole64(hash_bytes(seed, binary, le32toh(listed->bytes)));
}

int archive_write(const char *path, const Archived *binaries, size_t count) {
    Buffer file = {0};
    buffer_append(&file, &(Head){MAGIC, htole32(ARCHIVE_FORMAT), htole32((uint32_t)count)},
                  sizeof(Head));
    size_t offset = sizeof(Head) + count * sizeof(Listed);
    for (const Archived *binary = binaries; binary < binaries + count; binary++) {
        Listed listed = {.key = htole64(binary->key),
                         .offset = htole64(offset),
                         .bytes = htole32((uint32_t)binary->length),
                         .compiler_version = htole32((uint32_t)binary->compiler_version)};
        listed.checksum = checksum_of(&listed, binary->data);
        buffer_append(&file, &listed, sizeof listed);
        offset += binary->length;
    }
    for (size_t i = 0; i < count; i++)
        buffer_append(&file, binaries[i].data, binaries[i].length);
    int error = file.failed ? FAIL_MEMORY() : file_replace(path, file.data, file.length);
    buffer_free(&file);
    return error;
}

static int fail_damaged(const char *path) {
    return FAIL(SEGOPS_ERR_CACHE, "%s is damaged, or is no archive of binaries", path);
}

static int find_listed(FILE *file, const char *path, uint64_t key, Listed *listed) {
    Head head;
    if (!fread(&head, sizeof head, 1, file) || memcmp(head.magic, MAGIC, sizeof head.magic) != 0)
        return fail_damaged(path);
    if (le32toh(head.format) > ARCHIVE_FORMAT)
        return FAIL(SEGOPS_ERR_CACHE, "%s has the newer format %u", path, le32toh(head.format));
    for (uint32_t i = 0; i < le32toh(head.count); i++) {
        if (!fread(listed, sizeof *listed, 1, file))
            return fail_damaged(path);
        if (le64toh(listed->key) == key)
            return SEGOPS_OK;
    }
    return FAIL(SEGOPS_ERR_NOT_FOUND, "%s does not hold this binary", path);
}

static int read_binary(FILE *file, const char *path, uint64_t key, Buffer *binary,
                       int *compiler_version) {
    Listed listed = {0};
    TRY(find_listed(file, path, key, &listed));
    size_t bytes = le32toh(listed.bytes);
    if (bytes > MAX_BINARY_BYTES || fseeko(file, (off_t)le64toh(listed.offset), SEEK_SET) != 0)
        return fail_damaged(path);
    char *data = buffer_extend(binary, bytes);
    if (!data)
        return FAIL_MEMORY();
    if (fread(data, 1, bytes, file) != bytes || checksum_of(&listed, data) != listed.checksum)
        return fail_damaged(path);
    *compiler_version = (int)le32toh(listed.compiler_version);
    return SEGOPS_OK;
}

int archive_read(const char *path, uint64_t key, Buffer *binary, int *compiler_version) {
    FILE *file = fopen(path, "rbe");
    if (!file)
        return FAIL(errno == ENOENT ? SEGOPS_ERR_NOT_FOUND : SEGOPS_ERR_IO, "cannot read %s: %s",
                    path, strerror(errno));
    int error = read_binary(file, path, key, binary, compiler_version);
    fclose(file);
    return error;
}
