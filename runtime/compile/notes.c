#include "runtime/compile/notes.h"

#include "base/hash.h"

#include <string.h>
#include <sys/stat.h>

enum { NOTE_RELEASE = 'R', NOTE_ON_DISK = 'D', NOTE_SHIPPED = 'S', NOTE_INSTALLED = 'I' };

static void add_note(char kind, const char *name, uint64_t hash, Buffer *notes) {
    buffer_append(notes, &kind, 1);
    buffer_append(notes, name, strlen(name) + 1);
    buffer_append(notes, &hash, sizeof hash);
}

static const char *shipped_text(const char *path) {
    for (size_t i = 0; i < shipped_files.count; i++)
        if (strcmp(shipped_files.files[i].path, path) == 0)
            return shipped_files.files[i].text;
    return NULL;
}

static bool came_before(const Source *source, size_t index) {
    for (size_t i = 0; i < index; i++)
        if (source_file_at(source, i)->length == source_file_at(source, index)->length &&
            strcmp(source_file_at(source, i)->path, source_file_at(source, index)->path) == 0)
            return true;
    return false;
}

void notes_add_source(const Source *source, Buffer *notes) {
    add_note(NOTE_RELEASE, SEGOPS_VERSION, 0, notes);
    for (size_t i = 0; i <= source->header_count; i++) {
        const MemoryFile *file = source_file_at(source, i);
        const char *shipped = source->on_disk ? NULL : shipped_text(file->path);
        bool can_check = source->on_disk || (shipped && strcmp(shipped, file->text) == 0);
        uint64_t digest;
        if (can_check && !came_before(source, i) && !source_digest(file->path, file->text, &digest))
            add_note(shipped ? NOTE_SHIPPED : NOTE_ON_DISK, file->path, digest, notes);
    }
}

/* There are hundreds of these headers, so they are not read. */
static uint64_t hash_status(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0)
        return 0;
    uint64_t hash = hash_word((uint64_t)status.st_size, (uint64_t)status.st_mtim.tv_sec);
    return hash_word(hash, (uint64_t)status.st_mtim.tv_nsec);
}

void notes_add_installed(const char *path, Buffer *notes) {
    add_note(NOTE_INSTALLED, path, hash_status(path), notes);
}

static bool has_digest(const char *path, const char *text, uint64_t expected) {
    uint64_t digest;
    return source_digest(path, text, &digest) == SEGOPS_OK && digest == expected;
}

static bool note_holds(char kind, const char *name, uint64_t hash) {
    switch (kind) {
    case NOTE_RELEASE:
        return strcmp(name, SEGOPS_VERSION) == 0;
    case NOTE_ON_DISK:
        return has_digest(name, NULL, hash);
    case NOTE_SHIPPED:
        return shipped_text(name) && has_digest(name, shipped_text(name), hash);
    default:
        return kind == NOTE_INSTALLED && hash_status(name) == hash;
    }
}

bool notes_hold(const char *notes, size_t length, bool installed_only) {
    for (size_t at = 0, size; at < length; at += size) {
        const char *note = notes + at;
        uint64_t hash;
        size = strnlen(note, length - at) + 1 + sizeof hash;
        if (size > length - at)
            return false;
        memcpy(&hash, note + size - sizeof hash, sizeof hash);
        if ((!installed_only || *note == NOTE_INSTALLED) && !note_holds(*note, note + 1, hash))
            return false;
    }
    return true;
}
