/* The keys `source`, `compiler`, `options` and `include`: finds the headers, and hashes them all.
 */
#include "base/hash.h"
#include "runtime/space/ctokens.h"
#include "runtime/space/reader.h"

typedef struct {
    OpReader *reader;
    Place place;
    ScannedSource *scanned;
    Header *headers;
    const MemoryFile **files; /* each once, in the order found */
    size_t file_count;
} Scanner;

static void note_word(OpReader *reader, const char *word, size_t length, StringMap *words) {
    if (reader->bare_macros || (*word == 'T' && !strncmp(word, MACRO_PREFIX, strlen(MACRO_PREFIX))))
        string_map_slot(reader->reading, words, word, length)->value = words;
}

void note_words(OpReader *reader, const char *text, StringMap *words) {
    while (*text) {
        size_t length = word_length(text);
        if (length)
            note_word(reader, text, length, words);
        text += length ? length : 1;
    }
}

static const MemoryFile *find_header(const Scanner *scanner, const MemoryFile *includer,
                                     const char *spelling, bool quoted) {
    Reading *reading = scanner->reader->reading;
    const Source *source = &scanner->scanned->source;
    const MemoryFile *file = NULL;
    for (size_t i = !quoted; !file && i <= source->include_count; i++) {
        const char *folder =
            i ? source->include_folders[i - 1] : path_folder(reading, includer->path);
        file = files_load(scanner->reader->files, path_join(reading, folder, spelling),
                          scanner->place);
    }
    return file;
}

/* `token` has its quotes or angle brackets. */
static void follow_include(Scanner *scanner, const MemoryFile *includer, const char *token) {
    Reading *reading = scanner->reader->reading;
    Source *source = &scanner->scanned->source;
    size_t length = strlen(token);
    if (length < 3 || (*token != '"' && *token != '<'))
        return;
    const char *spelling = reading_copy(reading, token + 1, length - 2);
    const MemoryFile *file = find_header(scanner, includer, spelling, *token == '"');
    if (!file)
        return;
    bool known = file == scanner->files[0];
    reading_spend(reading, source->header_count);
    for (size_t i = 0; scanner->headers && i < source->header_count; i++) {
        if (scanner->headers[i].file.path != file->path)
            continue;
        if (scanner->headers[i].includer == includer->path &&
            strcmp(scanner->headers[i].spelling, spelling) == 0)
            return;
        known = true;
    }
    APPEND(reading, Header, scanner->headers, source->header_count,
           ((Header){spelling, *file, includer->path}));
    if (!known)
        APPEND(reading, const MemoryFile *, scanner->files, scanner->file_count, file);
}

static void scan_file(Scanner *scanner, const MemoryFile *file) {
    ScannedSource *scanned = scanner->scanned;
    CTokens tokens = ctokens_split(scanner->reader->reading, file->text);
    scanned->source.hash =
        hash_bytes(scanned->source.hash, tokens.first, (size_t)(tokens.end - tokens.first));
    for (const char *token = tokens.first, *next; *token; token = next) {
        next = ctoken_next(token);
        if (starts_word(*token))
            note_word(scanner->reader, token, (size_t)(next - token - 1), &scanned->words);
        else if (*token == '\n' && ctoken_included(token))
            follow_include(scanner, file, ctoken_included(token));
    }
}

static void scan(OpReader *reader, Place place, const MemoryFile *file, ScannedSource *scanned) {
    Scanner scanner = {.reader = reader, .place = place, .scanned = scanned};
    scanned->source.file = *file;
    APPEND(reader->reading, const MemoryFile *, scanner.files, scanner.file_count, file);
    for (size_t i = 0; i < scanner.file_count; i++)
        scan_file(&scanner, scanner.files[i]);
    scanned->source.headers = scanner.headers;
}

static const char *read_option(Reading *reading, const Item *item) {
    const char *option = item_text(reading, item, "options");
    reading_spend(reading, strlen(option));
    for (const char *at = option; *at; at++)
        if ((unsigned char)*at < ' ')
            reading_fail(reading, item->place, "an option cannot hold a control character");
    if (!*option || strstr(option, " -"))
        reading_fail(reading, item->place, "give each option as one item of a list");
    return option;
}

/* An -I option becomes an include folder, so that it too is relative to the space. */
static void read_settings(OpReader *reader, const char *path, Source *source) {
    Reading *reading = reader->reading;
    const Item *include = item_list(reading, item_get(reader->keys, "include"));
    const Item *listed = item_list(reading, item_get(reader->keys, "options"));
    const char **folders = NEW_ARRAY(reading, const char *, include->count + listed->count + 1);
    const char **options = NEW_ARRAY(reading, const char *, listed->count);
    for (int i = 0; i < include->count; i++)
        folders[source->include_count++] = read_path(reader, include->entries[i].value, "include");
    for (int i = 0; i < listed->count; i++) {
        const char *option = read_option(reading, listed->entries[i].value);
        if (strncmp(option, "-I", 2) != 0) {
            options[source->option_count++] = option;
            continue;
        }
        const char *folder = !option[2] && i + 1 < listed->count
                                 ? read_option(reading, listed->entries[++i].value)
                                 : option + 2 + strspn(option + 2, " ");
        folders[source->include_count++] = path_join(reading, reader->files->folder, folder);
    }
    if (include->count == 0)
        folders[source->include_count++] = path_folder(reading, path);
    source->include_folders = folders;
    source->options = options;
    source->compiler = (Compiler)item_choice(reading, item_get(reader->keys, "compiler"),
                                             "compiler", WORDS("nvrtc", "nvcc"));
    source->on_disk = !reader->files->options.bundle;
    source->hash = hash_string(0, source->compiler == COMPILER_NVCC ? "nvcc" : "nvrtc");
    for (size_t i = 0; i < source->option_count; i++)
        source->hash = hash_string(source->hash, options[i]);
}

/* Ops that agree on all this share one scan. */
static const char *source_key(OpReader *reader, const char *path, const Source *settings) {
    uint64_t hash = hash_word(settings->hash, reader->bare_macros);
    for (size_t i = 0; i < settings->include_count; i++)
        hash = hash_string(hash, settings->include_folders[i]);
    return reading_format(reader->reading, "%llx %s", (unsigned long long)hash, path);
}

const ScannedSource *read_source(OpReader *reader, const Item *item) {
    Reading *reading = reader->reading;
    const char *path = read_path(reader, item, "source");
    ScannedSource *scanned = NEW(reading, ScannedSource);
    read_settings(reader, path, &scanned->source);
    const char *key = source_key(reader, path, &scanned->source);
    struct string_map_slot *slot =
        string_map_slot(reading, &reader->files->sources, key, strlen(key));
    if (slot->value)
        return slot->value;
    slot->value = scanned;

    const MemoryFile *file = files_load(reader->files, path, item->place);
    scanned->source.file.path = path;
    if (file)
        scan(reader, item->place, file, scanned);
    else if (!reader->files->options.missing_source_ok)
        reading_fail(reading, item->place, "cannot find the source %s%s", path,
                     strchr(path, '\\') ? "; separate folders with '/'" : "");
    for (size_t i = 0; i < scanned->source.option_count; i++) {
        const char *value = strchr(scanned->source.options[i], '='); /* -DTILE=TUNE_TILE */
        note_words(reader, value ? value : "", &scanned->words);
    }
    return scanned;
}
