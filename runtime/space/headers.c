#include "runtime/space/headers.h"

#include "base/hash.h"
#include "runtime/cuda/toolkit.h"
#include "runtime/space/expand.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

/* An #include, #include_next, #import or __has_include, with the tokens that name its header. */
typedef struct open_include {
    ScannedFile *includer; /* NULL for a pre-include */
    const char *first, *end;
    bool is_next;
    bool is_plain; /* an #include of a name in quotes or angle brackets */
} OpenInclude;

/* The search for hidden headers. */
typedef struct {
    HeaderSearch *search;
    Option *folders;
    size_t folder_count;
    Expander expander;
    size_t files_learnt;
    OpenInclude include; /* the one at hand */
} Hunt;

static bool is_header_name(const char *token) {
    return strlen(token) > 2 && (*token == '"' || *token == '<');
}

static const char *spelling_of(Reading *reading, const char *name) {
    return reading_copy(reading, name + 1, strlen(name) - 2);
}

static const MemoryFile *load_from(const HeaderSearch *search, const char *folder,
                                   const char *spelling) {
    return files_load(search->reader->files, path_join(search->reader->reading, folder, spelling),
                      search->place);
}

static ScannedFile *add_file(HeaderSearch *search, const MemoryFile *file, bool is_hidden) {
    Reading *reading = search->reader->reading;
    struct string_map_slot *slot =
        string_map_slot(reading, &search->files_by_path, file->path, strlen(file->path));
    if (!slot->value) {
        ScannedFile *added = slot->value = NEW(reading, ScannedFile);
        *added = (ScannedFile){file, ctokens_split(reading, file->text), 0, is_hidden};
        APPEND(reading, ScannedFile *, search->files, search->file_count, added);
    }
    return slot->value;
}

/* Returns whether the header is new, or newly goes by its name. */
static bool add_header(HeaderSearch *search, Header header) {
    Reading *reading = search->reader->reading;
    Source *source = &search->scanned->source;
    const char *key = reading_format(reading, "%p %p %s", (const void *)header.includer,
                                     (const void *)header.file.path, header.spelling);
    struct string_map_slot *slot =
        string_map_slot(reading, &search->headers_by_line, key, strlen(key));
    if (slot->value) {
        Header *known = &search->headers[*(size_t *)slot->value];
        bool is_news = header.by_name && !known->by_name;
        known->by_name |= header.by_name;
        return is_news;
    }
    slot->value = memcpy(NEW(reading, size_t), &source->header_count, sizeof(size_t));
    APPEND(reading, Header, search->headers, source->header_count, header);
    source->headers = search->headers;
    return true;
}

static bool follow_plainly(HeaderSearch *search, const MemoryFile *includer, const char *name) {
    Reading *reading = search->reader->reading;
    const char *spelling = spelling_of(reading, name);
    const MemoryFile *file =
        *name == '"' ? load_from(search, path_folder(reading, includer->path), spelling) : NULL;
    bool in_folder = false;
    for (size_t i = 0; !in_folder && i < search->folder_count; i++) {
        in_folder = file ? !strcmp(file->path, path_join(reading, search->folders[i], spelling))
                         : (file = load_from(search, search->folders[i], spelling)) != NULL;
    }
    if (file) {
        add_header(search, (Header){spelling, *file, includer->path, in_folder});
        add_file(search, file, false);
    }
    return file;
}

static void leave_open(HeaderSearch *search, OpenInclude include) {
    APPEND(search->reader->reading, OpenInclude, search->open, search->open_count, include);
}

static void scan_directive(HeaderSearch *search, ScannedFile *file, const char *token) {
    const char *name = ctoken_after_directive(token, "include");
    bool is_plain = name && is_header_name(name), is_next = false;
    if (is_plain && !file->is_hidden && follow_plainly(search, file->file, name))
        return;
    if (!name && (name = ctoken_after_directive(token, "include_next")))
        is_next = true;
    if (name || (name = ctoken_after_directive(token, "import")))
        leave_open(search,
                   (OpenInclude){file, name, is_plain ? ctoken_next(name) : ctoken_line_end(name),
                                 is_next, is_plain});
}

static void scan_file(HeaderSearch *search, ScannedFile *file) {
    StringMap own = {0};
    if (search->reader->op->bare_macros)
        ctokens_own_names(search->reader->reading, file->tokens, &own);
    for (const char *token = file->tokens.first, *next; *token; token = next) {
        next = ctoken_next(token);
        if (starts_word(*token) && !string_map_find(&own, token))
            note_word(search->reader, token, (size_t)(next - token - 1), &search->scanned->words);
        if (*token == '\n')
            scan_directive(search, file, token);
        else if (*token == '#')
            search->has_paste |= token[1] == '#';
        else if (*token == '_' && *next == '(' && strcmp(token, "__has_include") == 0)
            leave_open(search,
                       (OpenInclude){file, ctoken_next(next), ctoken_closer(next), false, false});
    }
}

void headers_find_plain(HeaderSearch *search, const MemoryFile *file) {
    add_file(search, file, false);
    for (size_t i = 0; i < search->file_count; i++)
        scan_file(search, search->files[i]);
}

static bool has_file(Reading *reading, const char *folder, const char *name) {
    return access(reading_format(reading, "%s/%s", folder, name), F_OK) == 0;
}

bool headers_are_installed(Reading *reading, const char *folder) {
    char real[PATH_MAX];
    if (!realpath(folder, real))
        return false;
    const char *last = strrchr(real, '/');
    const char *toolkit = strcmp(last, "/cccl") == 0 ? path_folder(reading, real) : real;
    return strcmp(real, "/usr/include") == 0 || has_file(reading, real, "Python.h") ||
           has_file(reading, real, "torch/extension.h") || has_file(reading, real, "torch/all.h") ||
           (has_file(reading, toolkit, "cuda_runtime.h") && has_file(reading, toolkit, "cuda.h"));
}

/* A relative folder is looked for beside the space, then in the working folder. */
static void take_folders(Hunt *hunt, Options *options) {
    HeaderSearch *search = hunt->search;
    Reading *reading = search->reader->reading;
    for (size_t i = 0; i < search->folder_count; i++)
        APPEND(reading, Option, hunt->folders, hunt->folder_count,
               ((Option){OPTION_FOLDER, search->folders[i]}));
    for (int kind = OPTION_QUOTE_FOLDER; kind <= OPTION_LAST_FOLDER; kind++) {
        size_t kept = 0;
        for (size_t i = 0; i < options->count; i++) {
            Option option = options->items[i];
            if ((int)option.kind != kind || headers_are_installed(reading, option.text)) {
                options->items[kept++] = option;
                continue;
            }
            const char *bases[] = {search->reader->files->folder, path_working(reading, "")};
            for (int base = 0; base < (*option.text == '/' ? 1 : 2); base++)
                APPEND(reading, Option, hunt->folders, hunt->folder_count,
                       ((Option){option.kind, path_join(reading, bases[base], option.text)}));
        }
        options->count = kept;
    }
    if (options->compiler == COMPILER_NVRTC) /* which looks there of its own accord */
        APPEND(reading, Option, hunt->folders, hunt->folder_count,
               ((Option){OPTION_QUOTE_FOLDER, path_working(reading, "")}));
}

/* nvcc puts its own headers before CPATH and -isystem. */
static bool is_in_toolkit(Reading *reading, const char *spelling) {
    char nvcc[PATH_MAX];
    bool found = !toolkit_find_nvcc(&reading->scratch) && realpath(reading->scratch.data, nvcc);
    buffer_clear(&reading->scratch);
    return found && has_file(reading, path_join(reading, nvcc, "../../include"), spelling);
}

static const MemoryFile *find_in_folders(const Hunt *hunt, size_t first, const char *spelling,
                                         bool is_quoted) {
    for (size_t i = first; i < hunt->folder_count; i++) {
        const Option *folder = &hunt->folders[i];
        const MemoryFile *file = is_quoted || folder->kind != OPTION_QUOTE_FOLDER
                                     ? load_from(hunt->search, folder->text, spelling)
                                     : NULL;
        if (file)
            return folder->kind > OPTION_FOLDER &&
                           is_in_toolkit(hunt->search->reader->reading, spelling)
                       ? NULL
                       : file;
    }
    return NULL;
}

static const MemoryFile *find_hidden(const Hunt *hunt, const char *spelling, bool is_quoted) {
    const HeaderSearch *search = hunt->search;
    Reading *reading = search->reader->reading;
    const ScannedFile *includer = hunt->include.includer;
    const MemoryFile *file = NULL;
    size_t first = 0;
    if (!includer) {
        file = load_from(search, search->reader->files->folder, spelling);
        file = file ? file : load_from(search, path_working(reading, ""), spelling);
    } else if (hunt->include.is_next) {
        for (size_t i = 0; i < hunt->folder_count; i++)
            if (!strcmp(includer->file->path, path_join(reading, hunt->folders[i].text, spelling)))
                first = i + 1;
    } else if (is_quoted) {
        file = load_from(search, path_folder(reading, includer->file->path), spelling);
    }
    return file ? file : find_in_folders(hunt, first, spelling, is_quoted);
}

static uint64_t digest_of(ScannedFile *file) {
    if (file && !file->digest)
        file->digest = ctokens_hash(0, file->tokens);
    return file ? file->digest : 0;
}

static void follow_hidden(const char *name, void *user) {
    Hunt *hunt = user;
    HeaderSearch *search = hunt->search;
    const OpenInclude *include = &hunt->include;
    if (!is_header_name(name))
        return;
    const char *spelling = spelling_of(search->reader->reading, name);
    const MemoryFile *file = find_hidden(hunt, spelling, *name == '"');
    if (!file)
        return;
    bool by_name = include->includer && !include->is_next &&
                   (!include->is_plain || find_in_folders(hunt, 0, spelling, false) == file);
    if (!add_header(search,
                    (Header){spelling, *file,
                             include->includer ? include->includer->file->path : "", by_name}))
        return;
    search->found_more = true;
    ScannedFile *added = add_file(search, file, true);
    /* A sum, so that the order of a parameter's values plays no part. Neither do folders. */
    const char *slash = *spelling == '/' ? strrchr(spelling, '/') : NULL;
    if (added->is_hidden)
        search->hidden_hash += hash_string(
            hash_word(digest_of(include->includer), digest_of(added)), slash ? slash : spelling);
}

static void introduce(Expander *expander, const char *word) {
    Reading *reading = expander->reading;
    const HeaderSearch *search = expander->user;
    for (int cc = OLDEST_CC; cc <= NEWEST_CC && !strcmp(word, "__CUDA_ARCH__"); cc++)
        expander_define(expander, reading_format(reading, "%s=%d0", word, cc));
    if (strcmp(word, "__STRING") == 0) /* of the C library */
        expander_define(expander, "__STRING(x)=#x");
    if (!may_be_macro(search->reader, word))
        return;
    search->scanned->is_for_one_op = true;
    size_t count = 0;
    const char *const *values = macro_values(search->reader, search->place, word, &count);
    for (size_t i = 0; i < count; i++)
        expander_define(expander, reading_format(reading, "%s=%s", word, values[i]));
}

static void learn_macros(Hunt *hunt) {
    while (hunt->files_learnt < hunt->search->file_count)
        expander_read(&hunt->expander, hunt->search->files[hunt->files_learnt++]->tokens);
}

static bool is_computed(const OpenInclude *include) {
    return include->includer &&
           !(is_header_name(include->first) && ctoken_next(include->first) == include->end);
}

/* Each new file may define another value for the macro of an #include that was followed before. */
static void follow_all(Hunt *hunt) {
    HeaderSearch *search = hunt->search;
    size_t scanned = search->file_count, settled = 0;
    for (size_t before = 0; before < search->file_count;) {
        while (settled < search->open_count || scanned < search->file_count) {
            if (scanned < search->file_count) {
                scan_file(search, search->files[scanned++]);
                continue;
            }
            hunt->include = search->open[settled++];
            if (!is_computed(&hunt->include))
                follow_hidden(hunt->include.first, hunt);
        }
        before = search->file_count;
        for (size_t i = 0; i < settled; i++) {
            hunt->include = search->open[i];
            if (!is_computed(&hunt->include))
                continue;
            learn_macros(hunt);
            expander_header_names(&hunt->expander, hunt->include.first, hunt->include.end,
                                  follow_hidden, hunt);
        }
    }
}

static void note_pasted(const char *word, void *user) {
    HeaderSearch *search = user;
    StringMap *words = &search->scanned->words;
    size_t before = words->count;
    if (starts_word(*word))
        note_word(search->reader, word, strlen(word), words);
    search->found_more |= words->count > before;
}

void headers_find_hidden(HeaderSearch *search, Options *options) {
    Reading *reading = search->reader->reading;
    Hunt hunt = {.search = search,
                 .expander = {.reading = reading, .introduce = introduce, .user = search}};
    take_folders(&hunt, options);
    for (size_t i = 0; i < options->count; i++) {
        const char *text = options->items[i].text;
        if (options->items[i].kind == OPTION_PRE_INCLUDE) {
            leave_open(search, (OpenInclude){.first = reading_format(reading, "\"%s\"", text)});
        } else if (options->items[i].kind == OPTION_FLAG && strncmp(text, "-D", 2) == 0) {
            expander_define(&hunt.expander, text + 2);
            search->has_paste |= strstr(text, "##") != NULL;
        }
    }
    follow_all(&hunt);
    for (size_t i = 0; search->has_paste && i < search->file_count; i++) {
        learn_macros(&hunt);
        expander_pasted_words(&hunt.expander, search->files[i]->tokens, note_pasted, search);
    }
}
