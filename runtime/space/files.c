#include "runtime/space/files.h"

#include "base/file.h"
#include "runtime/space/document.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Where the last part of the first `length` bytes starts. */
static size_t last_part(const char *path, size_t length) {
    while (length && path[length - 1] != '/')
        length--;
    return length;
}

const char *path_join(Reading *reading, const char *folder, const char *path) {
    char *joined = *path == '/' || !*folder ? reading_copy(reading, path, strlen(path))
                                            : reading_format(reading, "%s/%s", folder, path);
    char *parts = joined + (*joined == '/');
    size_t length = 0; /* of the result, which overwrites what has been read */
    for (const char *part = parts; *part;) {
        size_t size = strcspn(part, "/"), last = last_part(parts, length);
        const char *next = part + size + (part[size] == '/');
        bool up = size == 2 && memcmp(part, "..", 2) == 0;
        bool after_up = length - last == 2 && memcmp(parts + last, "..", 2) == 0;
        if (up && (parts > joined || (length && !after_up))) {
            length = last ? last - 1 : 0;
        } else if (size > 1 || (size == 1 && *part != '.')) {
            if (length)
                parts[length++] = '/';
            memmove(parts + length, part, size);
            length += size;
        }
        part = next;
    }
    parts[length] = '\0';
    return joined;
}

const char *path_folder(Reading *reading, const char *path) {
    size_t length = last_part(path, strlen(path));
    return reading_copy(reading, path, length > 1 ? length - 1 : length);
}

const char *path_working(Reading *reading, const char *path) {
    char working[PATH_MAX];
    return path_join(reading, *path != '/' && getcwd(working, sizeof working) ? working : "", path);
}

const char *path_absolute(Reading *reading, const char *path) {
    char resolved[PATH_MAX];
    const char *folder = path_folder(reading, path);
    if (realpath(*folder ? folder : ".", resolved))
        return path_join(reading, resolved, path + last_part(path, strlen(path)));
    return path_working(reading, path);
}

/* Space.files drops the folders that its files share, so a path that is absolute or climbs out of
 * the bundle is known by its end. */
static const MemoryFile *find_in_bundle(const Files *files, const char *path) {
    const Bundle *bundle = files->options.bundle;
    bool outside = *path == '/' || strncmp(path, "../", 3) == 0;
    for (;;) {
        reading_spend(files->reading, bundle->count);
        for (size_t i = 0; i < bundle->count; i++)
            if (strcmp(bundle->files[i].path, path) == 0)
                return &bundle->files[i];
        if (!outside || !(path = strchr(path, '/')))
            return NULL;
        path++;
    }
}

/* Appends `given`, or else the file on the disk. A space stays bytes, which libyaml decodes. */
static int load_text(const char *path, const MemoryFile *given, bool is_source, Buffer *text) {
    size_t limit = is_source ? MAX_SOURCE_BYTES : MAX_SPACE_BYTES;
    if (given && given->length > limit)
        return FAIL(SEGOPS_ERR_SPACE, "%s is over the limit of %zu bytes", path, limit);
    Buffer bytes = {0};
    int error = given ? SEGOPS_OK : file_read(path, limit, &bytes);
    MemoryFile file = given ? *given : (MemoryFile){path, bytes.data, bytes.length};
    if (!error && is_source)
        error = text_of_source(path, file.text, file.length, text);
    else if (!error)
        buffer_append(text, file.text, file.length);
    buffer_free(&bytes);
    return error == SEGOPS_ERR_IO || error == SEGOPS_ERR_ARGUMENT ? SEGOPS_ERR_SPACE : error;
}

static MemoryFile *keep_text(Files *files, const char *path, const char *text, size_t length) {
    Reading *reading = files->reading;
    MemoryFile *file = NEW(reading, MemoryFile);
    file->text = text;
    file->length = length;
    struct string_map_slot *slot = string_map_slot(reading, &files->by_path, path, strlen(path));
    file->path = slot->key;
    slot->value = file;
    APPEND(reading, const MemoryFile *, files->loaded, files->count, file);
    return file;
}

/* The text is in the scratch buffer. */
static MemoryFile *keep(Files *files, const char *path) {
    size_t length = files->reading->scratch.length;
    return keep_text(files, path, reading_take_scratch(files->reading), length);
}

/* An on-demand bundle has valid text, to which an editor may have added a mark or returns. */
static bool is_usable_in_place(const Files *files, const MemoryFile *given) {
    return given && files->options.on_demand && (unsigned char)given->text[0] < 0x80 &&
           !memchr(given->text, '\r', given->length);
}

const MemoryFile *files_open(Files *files, const char *path) {
    Reading *reading = files->reading;
    const SpaceOptions *options = &files->options;
    const char *own = options->bundle ? path_join(reading, "", path) : path_absolute(reading, path);
    files->folder = path_folder(reading, own);
    MemoryFile inline_text = {path, options->text, options->text ? strlen(options->text) : 0};
    const MemoryFile *given = options->text ? &inline_text : NULL;
    if (!given && options->bundle && !(given = find_in_bundle(files, own)))
        reading_escape(reading, FAIL(SEGOPS_ERR_NOT_FOUND, "there is no file called %s", path));
    if (is_usable_in_place(files, given))
        return keep_text(files, own, given->text, given->length);
    int error = load_text(path, given, false, &reading->scratch);
    if (error)
        reading_escape(reading, error);
    return keep(files, own);
}

const MemoryFile *files_load(Files *files, const char *path, Place place) {
    enum { LOOKUP_COST = 1024 };
    Reading *reading = files->reading;
    const MemoryFile *given = files->options.bundle ? find_in_bundle(files, path) : NULL;
    if (given)
        path = given->path;
    const MemoryFile *known = string_map_find(&files->by_path, path);
    if (known)
        return known;
    reading_spend(reading, LOOKUP_COST);
    struct stat status;
    if (files->options.bundle ? !given : stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    if (files->count > MAX_SOURCE_FILES)
        reading_fail(reading, place, "the sources are over the limit of %d files",
                     MAX_SOURCE_FILES);
    if (is_usable_in_place(files, given))
        return keep_text(files, path, given->text, given->length);
    int error = load_text(path, given, true, &reading->scratch);
    if (error == SEGOPS_ERR_MEMORY)
        reading_escape(reading, error);
    if (error)
        reading_fail(reading, place, "%s", segops_last_error());
    return keep(files, path);
}

void files_add_scratch(Files *files, const char *path) {
    if (string_map_find(&files->by_path, path))
        buffer_clear(&files->reading->scratch);
    else
        keep(files, path);
}

const MemoryFile *files_find_bytes(Files *files, const char *path) {
    const MemoryFile *known = string_map_find(&files->by_path, path);
    const MemoryFile *given = known ? NULL : find_in_bundle(files, path);
    return given ? keep_text(files, path, reading_copy(files->reading, given->text, given->length),
                             given->length)
                 : known;
}

Bundle files_bundle(const Files *files) {
    const char *first = files->loaded[0]->path;
    size_t shared = last_part(first, strlen(first));
    for (size_t i = 1; i < files->count; i++)
        while (strncmp(files->loaded[i]->path, first, shared) != 0)
            shared = last_part(first, shared - 1);
    MemoryFile *copies = NEW_ARRAY(files->reading, MemoryFile, files->count);
    for (size_t i = 0; i < files->count; i++) {
        copies[i] = *files->loaded[i];
        copies[i].path += shared;
    }
    return (Bundle){copies, files->count};
}
