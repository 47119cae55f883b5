/* The keys `source`, `compiler`, `options` and `include`, and the hash of all that they lead to. */
#include "base/hash.h"
#include "runtime/space/headers.h"
#include "runtime/space/manifest.h"

#include <stdlib.h>

/* The keys, as the space has them. */
typedef struct {
    Compiler compiler;
    const char **options, **folders;
    size_t option_count, folder_count;
    Place place;   /* of the options */
    uint64_t hash; /* of the compiler and the options as they are written, without -I */
} Settings;

bool may_be_macro(const OpReader *reader, const char *word) {
    return reader->op->bare_macros ||
           (*word == 'T' && !strncmp(word, MACRO_PREFIX, strlen(MACRO_PREFIX)));
}

void note_word(OpReader *reader, const char *word, size_t length, StringMap *words) {
    if (may_be_macro(reader, word))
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

static const char *read_option(Reading *reading, const Item *item) {
    const char *option = item_text(reading, item, "options");
    options_check_word(reading, item->place, option);
    return option;
}

static uint64_t hash_compiler(Compiler compiler) {
    return hash_string(0, compiler == COMPILER_NVCC ? "nvcc" : "nvrtc");
}

static Compiler read_compiler(const OpReader *reader, bool has_calls) {
    Compiler named = (Compiler)item_choice(reader->reading, item_get(reader->keys, "compiler"),
                                           "compiler", WORDS("nvrtc", "nvcc"));
    return has_calls ? COMPILER_NVCC : named;
}

/* An -I option becomes an include folder, so that it too is relative to the space. */
static Settings read_settings(OpReader *reader, const Item *item, const char *path,
                              bool has_calls) {
    Reading *reading = reader->reading;
    const Item *include = item_list(reading, item_get(reader->keys, "include"));
    const Item *listed = list_fixed_options(reader);
    const char **folders = NEW_ARRAY(reading, const char *, include->count + listed->count + 1);
    Settings settings = {.compiler = read_compiler(reader, has_calls),
                         .options = NEW_ARRAY(reading, const char *, listed->count),
                         .folders = folders,
                         .place = listed->count ? listed->place : item->place};
    settings.hash = hash_compiler(settings.compiler);
    for (int i = 0; i < include->count; i++)
        folders[settings.folder_count++] = read_path(reader, include->entries[i].value, "include");
    for (int i = 0; i < listed->count; i++) {
        const char *option = read_option(reading, listed->entries[i].value);
        bool is_for_host = i > 0 && word_position(WORDS("-Xcompiler", "--compiler-options"),
                                                  listed->entries[i - 1].value->text) >= 0;
        if (strncmp(option, "-I", 2) != 0 || (is_for_host && (!option[2] || strchr(option, ',')))) {
            settings.options[settings.option_count++] = option;
            settings.hash = hash_string(settings.hash, option);
            continue;
        }
        settings.option_count -= is_for_host && settings.option_count;
        const char *folder = !option[2] && i + 1 < listed->count
                                 ? read_option(reading, listed->entries[++i].value)
                                 : option + 2 + strspn(option + 2, " ");
        folders[settings.folder_count++] = path_join(reading, reader->files->folder, folder);
    }
    if (include->count == 0)
        folders[settings.folder_count++] = path_folder(reading, path);
    return settings;
}

/* Folders count by the headers that were found in them, so that a project can move. */
static uint64_t hash_as_read(const Options *options, const char *host_compiler) {
    uint64_t hash = hash_string(hash_compiler(options->compiler), host_compiler);
    for (size_t i = 0; i < options->count; i++) {
        const char *text = options->items[i].text, *slash = strrchr(text, '/');
        if (options->items[i].kind == OPTION_FLAG)
            hash = hash_string(hash, text);
        else if (options->items[i].kind == OPTION_PRE_INCLUDE)
            hash = hash_string(hash, *text == '/' ? slash : text);
    }
    return hash;
}

/* A bundle has no environment and no options files. One that is read on demand was baked or
 * shipped, and so is trusted as any code is. */
static Options read_options(const OpReader *reader, const Settings *settings) {
    const Files *files = reader->files;
    Options options = {.reading = reader->reading,
                       .place = settings->place,
                       .compiler = settings->compiler,
                       .folder = files->options.bundle ? NULL : files->folder,
                       .is_trusted = files->options.on_demand};
    options_add(&options, settings->options, settings->option_count);
    return options;
}

/* As in -DTILE=TUNE_TILE. */
static void note_values(OpReader *reader, const char *const *options, size_t count,
                        StringMap *words) {
    for (size_t i = 0; i < count; i++)
        note_words(reader, strchrnul(options[i], '='), words);
}

/* The hash of a source with nothing hidden is stored in caches, so its recipe must never change. */
static void scan(OpReader *reader, Place place, const Settings *settings, ScannedSource *scanned) {
    Source *source = &scanned->source;
    Options options = read_options(reader, settings);
    HeaderSearch search = {.reader = reader,
                           .place = place,
                           .scanned = scanned,
                           .folders = settings->folders,
                           .folder_count = settings->folder_count};
    note_values(reader, settings->options, settings->option_count, &scanned->words);
    if (source->file.text)
        headers_find_plain(&search, &source->file);
    if (source->file.text && source->on_disk)
        headers_find_hidden(&search, &options);
    options_apply(&options, source);
    for (size_t i = 0; options.has_outside_flags && i < source->option_count; i++)
        if (strncmp(source->options[i], "-D", 2) == 0)
            note_values(reader, &source->options[i], 1, &scanned->words);

    const char *host = source->on_disk ? source_host_compiler(source) : "";
    bool is_plain = !search.hidden_hash && !options.has_outside_flags && !*host;
    source->hash =
        is_plain ? settings->hash : hash_word(hash_as_read(&options, host), search.hidden_hash);
    for (size_t i = 0; i < search.file_count && !search.files[i]->is_hidden; i++)
        source->hash = ctokens_hash(source->hash, search.files[i]->tokens);
    scanned->needs_manifest = !is_plain || search.found_more || options.has_file;
}

const char *source_host_compiler(const Source *source) {
    const char *chosen = source->compiler == COMPILER_NVCC ? secure_getenv("NVCC_CCBIN") : NULL;
    return chosen ? chosen : "";
}

/* Ops that agree on all this share one scan, unless it looked at an op's own names. */
static struct string_map_slot *shared_scan(OpReader *reader, const char *path,
                                           const Settings *settings) {
    uint64_t hash = hash_word(settings->hash, reader->op->bare_macros);
    for (size_t i = 0; i < settings->folder_count; i++)
        hash = hash_string(hash, settings->folders[i]);
    const char *key = reading_format(reader->reading, "%llx %s", (unsigned long long)hash, path);
    return string_map_slot(reader->reading, &reader->files->sources, key, strlen(key));
}

const ScannedSource *read_source(OpReader *reader, const Item *item, bool has_calls) {
    Reading *reading = reader->reading;
    const char *path = read_path(reader, item, "source");
    Settings settings = read_settings(reader, item, path, has_calls);
    const MemoryFile *file = files_load(reader->files, path, item->place);
    if (!file && !reader->files->options.missing_source_ok)
        reading_fail(reading, item->place, "cannot find the source %s%s", path,
                     strchr(path, '\\') ? "; separate folders with '/'" : "");
    ScannedSource *scanned = NEW(reading, ScannedSource);
    scanned->source = (Source){.file = file ? *file : (MemoryFile){.path = path},
                               .compiler = settings.compiler,
                               .on_disk = !reader->files->options.bundle};
    if (!scanned->source.on_disk && manifest_read(reader, item, scanned))
        return scanned;
    struct string_map_slot *slot = shared_scan(reader, path, &settings);
    if (slot->value)
        scanned = slot->value;
    else
        scan(reader, item->place, &settings, scanned);
    slot->value = scanned->is_for_one_op ? NULL : scanned;
    if (scanned->needs_manifest)
        manifest_write(reader, item, scanned);
    return scanned;
}
