/* Each field ends in a NUL. The first is the source's hash. Each later one starts with a letter for
 * its kind; that of a header holds its spelling, and is followed by its includer and its path. */
#include "runtime/space/manifest.h"

#include "base/hash.h"

#include <inttypes.h>
#include <stdlib.h>

enum { FORMAT_VERSION = 1 };
enum { OPTION = 'O', PRE_INCLUDE = 'P', WORD = 'W', HEADER = 'H', HEADER_BY_NAME = 'N' };

static const char *manifest_path(const OpReader *reader, const Item *item) {
    return reading_format(reader->reading, "%s.%s.%016" PRIx64 ".v%d",
                          reader->files->loaded[0]->path, reader->op->name,
                          hash_string(0, item->text), FORMAT_VERSION);
}

static void put_field(Reading *reading, char kind, const char *text) {
    buffer_append(&reading->scratch, &kind, kind != '\0');
    buffer_append(&reading->scratch, text, strlen(text) + 1);
}

/* Relative to the space's folder, which is all that a bundle keeps of a path. */
static void put_path(const OpReader *reader, const char *path) {
    const char *own = reader->files->loaded[0]->path;
    size_t shared = 0;
    for (size_t i = 0; own[i] && own[i] == path[i]; i++)
        shared = own[i] == '/' ? i + 1 : shared;
    for (const char *slash = own + shared; *path && (slash = strchr(slash, '/')); slash++)
        buffer_printf(&reader->reading->scratch, "../");
    put_field(reader->reading, '\0', path + shared);
}

void manifest_write(OpReader *reader, const Item *item, const ScannedSource *scanned) {
    Reading *reading = reader->reading;
    const Source *source = &scanned->source;
    const char *path = manifest_path(reader, item);
    put_field(reading, '\0', reading_format(reading, "%016" PRIx64, source->hash));
    for (size_t i = 0; i < source->option_count; i++)
        put_field(reading, OPTION, source->options[i]);
    for (size_t i = 0; i < source->pre_include_count; i++)
        put_field(reading, PRE_INCLUDE, source->pre_includes[i]);
    for (size_t i = 0; i < source->header_count; i++) {
        const Header *header = &source->headers[i];
        put_field(reading, header->by_name ? HEADER_BY_NAME : HEADER, header->spelling);
        put_path(reader, header->includer);
        put_path(reader, header->file.path);
    }
    for (size_t i = 0; i < scanned->words.count; i++)
        put_field(reading, WORD, scanned->words.slots[i].key);
    files_add_scratch(reader->files, path);
}

typedef struct {
    OpReader *reader;
    Place place;
    const char *at, *end;
} Fields;

static _Noreturn void fail_damaged(const Fields *fields) {
    reading_fail(fields->reader->reading, fields->place,
                 "the baked list of this source's headers is damaged: bake again");
}

static const char *take_field(Fields *fields) {
    const char *field = fields->at, *end = memchr(field, '\0', (size_t)(fields->end - field));
    if (!end)
        fail_damaged(fields);
    fields->at = end + 1;
    return field;
}

/* The includer of a pre-include has no path. */
static const MemoryFile *take_file(Fields *fields) {
    static const MemoryFile none = {"", "", 0};
    Files *files = fields->reader->files;
    const char *path = take_field(fields);
    const MemoryFile *file =
        *path ? files_load(files, path_join(files->reading, files->folder, path), fields->place)
              : &none;
    if (!file)
        fail_damaged(fields);
    return file;
}

bool manifest_read(OpReader *reader, const Item *item, ScannedSource *scanned) {
    Reading *reading = reader->reading;
    const MemoryFile *manifest = files_find_bytes(reader->files, manifest_path(reader, item));
    if (!manifest)
        return false;
    Fields fields = {reader, item->place, manifest->text, manifest->text + manifest->length};
    Source *source = &scanned->source;
    const char **options = NULL, **pre_includes = NULL;
    Header *headers = NULL;
    source->hash = strtoull(take_field(&fields), NULL, 16);
    while (fields.at < fields.end) {
        const char *field = take_field(&fields);
        if (*field == OPTION) {
            APPEND(reading, const char *, options, source->option_count, field + 1);
        } else if (*field == PRE_INCLUDE) {
            APPEND(reading, const char *, pre_includes, source->pre_include_count, field + 1);
        } else if (*field == WORD) {
            note_words(reader, field + 1, &scanned->words);
        } else if (*field == HEADER || *field == HEADER_BY_NAME) {
            const char *includer = take_file(&fields)->path;
            Header header = {field + 1, *take_file(&fields), includer, *field == HEADER_BY_NAME};
            APPEND(reading, Header, headers, source->header_count, header);
        } else {
            fail_damaged(&fields);
        }
    }
    source->options = options;
    source->pre_includes = pre_includes;
    source->headers = headers;
    return true;
}
