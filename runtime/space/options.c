#include "runtime/space/options.h"

#include "base/file.h"
#include "runtime/expr/lex.h"
#include "runtime/space/files.h"
#include "runtime/space/vetting.h"

#include <stdlib.h>
#include <unistd.h>

enum { MAX_FILE_BYTES = 1 << 20, MAX_FILE_DEPTH = 8 };
#define BLANKS " \t\r\n"

typedef struct {
    const char **items;
    size_t count;
} Texts;

/* Words that are being read. */
typedef struct {
    Options *options;
    const char *const *at, *const *end;
    bool is_trusted, is_outside;
    int depth; /* in options files */
} Cursor;

static void read_words(Cursor cursor);

static Cursor cursor_on(const Cursor *outer, Texts words) {
    Cursor cursor = *outer;
    cursor.at = words.items;
    cursor.end = words.count ? words.items + words.count : words.items;
    return cursor;
}

static void add(const Cursor *cursor, OptionKind kind, const char *text) {
    Options *options = cursor->options;
    APPEND(options->reading, Option, options->items, options->count, ((Option){kind, text}));
    options->has_outside_flags |= cursor->is_outside && kind <= OPTION_PRE_INCLUDE;
}

static void add_flag(const Cursor *cursor, const char *name, const char *value) {
    add(cursor, OPTION_FLAG, reading_format(cursor->options->reading, "%s%s", name, value));
}

static void refuse_if(const Cursor *cursor, const char *option, const char *fault) {
    if (fault && !cursor->is_trusted)
        reading_fail(cursor->options->reading, cursor->options->place,
                     "the option %s is refused: %s", option, fault);
}

/* If the next word is this option, takes it and returns its value. That is the word after, or comes
 * after a '=' or a blank, or, where `is_joined`, at once. */
static const char *take_value(Cursor *cursor, const char *name, bool is_joined) {
    const char *word = *cursor->at, *rest = word + strnlen(word, strlen(name));
    if (strncmp(word, name, strlen(name)) != 0 || (*rest && !is_joined && !strchr("= ", *rest)))
        return NULL;
    if (!*rest && cursor->at + 1 == cursor->end)
        reading_fail(cursor->options->reading, cursor->options->place,
                     "the option %s needs a value", name);
    cursor->at += *rest ? 1 : 2;
    return *rest ? rest + (*rest == '=') + strspn(rest, " ") : cursor->at[-1];
}

static const char *take_either(Cursor *cursor, const char *name, const char *long_name) {
    const char *value = take_value(cursor, long_name, false);
    return value ? value : take_value(cursor, name, strlen(name) == 2);
}

static const char *unquoted(Reading *reading, const char *text) {
    size_t length = strlen(text);
    bool is_quoted = length > 1 && *text == '"' && strchr(text + 1, '"') == text + length - 1;
    return is_quoted ? reading_copy(reading, text + 1, length - 2) : text;
}

/* Each says whether the character at `at`, outside quotes and brackets, parts two values. */
typedef bool Divider(const char *at);

static bool divides_paths(const char *at) { return *at == ','; }

static bool divides_macros(const char *at) {
    size_t length = *at == ',' ? word_length(at + 1) : 0;
    return length && strchr("=,(", at[1 + length]);
}

static bool divides_options(const char *at) {
    return *at == ',' || (*at == ' ' && at[strspn(at, " ")] == '-');
}

/* nvcc takes several values in one option. It reads \, as a comma and \" as a quote. */
static Texts split_values(const Cursor *cursor, const char *text, Divider *divides) {
    Reading *reading = cursor->options->reading;
    Texts values = {0};
    if (cursor->options->compiler != COMPILER_NVCC) {
        APPEND(reading, const char *, values.items, values.count, text);
        return values;
    }
    char *value = reading_alloc(reading, strlen(text) + 1, 1), *end = value, quote = '\0';
    int depth = 0;
    for (const char *at = text;; at++) {
        if (!*at || (!quote && depth <= 0 && divides(at))) {
            if (end > value)
                APPEND(reading, const char *, values.items, values.count, value);
            if (!*at)
                return values;
            value = ++end;
        } else if (*at == '\\' && at[1] && (quote || strchr(",\" ", at[1]))) {
            if (quote)
                *end++ = *at;
            *end++ = *++at;
        } else {
            if (*at == quote || (!quote && *at == '"'))
                quote = (char)(quote ^ *at);
            depth += quote ? 0 : (strchr("(<[{", *at) != NULL) - (strchr(")>]}", *at) != NULL);
            *end++ = *at;
        }
    }
}

/* Splits at blanks outside double quotes. nvcc drops the quotes of an options file, and one level
 * of its backslashes, but keeps those of a variable. */
static Texts split_words(Reading *reading, const char *text, bool is_file) {
    Texts words = {0};
    char *end = reading_alloc(reading, strlen(text) + 1, 1);
    for (const char *at = text; *(at += strspn(at, BLANKS)); end++) {
        APPEND(reading, const char *, words.items, words.count, end);
        for (bool in_quotes = false; *at && (in_quotes || !strchr(BLANKS, *at)); at++) {
            bool is_mark = *at == '"' || (*at == '\\' && at[1]);
            in_quotes ^= *at == '"';
            if (!is_mark || !is_file)
                *end++ = *at;
            if (is_mark && *at == '\\')
                *end++ = *++at;
        }
    }
    return words;
}

static bool take_macros(Cursor *cursor) {
    static const char *const names[][2] = {{"-D", "--define-macro"}, {"-U", "--undefine-macro"}};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *value = take_either(cursor, names[i][0], names[i][1]);
        Texts macros = value ? split_values(cursor, value, divides_macros) : (Texts){0};
        for (size_t m = 0; m < macros.count; m++)
            add_flag(cursor, names[i][0], macros.items[m]);
        if (value)
            return true;
    }
    return false;
}

static bool take_paths(Cursor *cursor) {
    static const struct {
        const char *name, *long_name;
        OptionKind kind;
    } names[] = {{"-I", "--include-path", OPTION_FOLDER},
                 {"-isystem", "--system-include", OPTION_SYSTEM_FOLDER},
                 {"-include", "--pre-include", OPTION_PRE_INCLUDE}};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *value = take_either(cursor, names[i].name, names[i].long_name);
        Texts paths = value ? split_values(cursor, value, divides_paths) : (Texts){0};
        for (size_t p = 0; p < paths.count; p++)
            add(cursor, names[i].kind, unquoted(cursor->options->reading, paths.items[p]));
        if (value)
            return true;
    }
    return false;
}

/* The host compiler's names for the options that hold a path. */
static const struct {
    const char *name;
    OptionKind kind;
} host_paths[] = {{"-I", OPTION_FOLDER},
                  {"-iquote", OPTION_QUOTE_FOLDER},
                  {"-isystem", OPTION_SYSTEM_FOLDER},
                  {"-idirafter", OPTION_LAST_FOLDER},
                  {"-include", OPTION_PRE_INCLUDE},
                  {"-imacros", OPTION_PRE_INCLUDE}};

static void take_host_option(Cursor *cursor) {
    const char *value;
    for (size_t i = 0; i < COUNT_OF(host_paths); i++)
        if ((value = take_value(cursor, host_paths[i].name, true))) {
            add(cursor, host_paths[i].kind, unquoted(cursor->options->reading, value));
            return;
        }
    if ((value = take_value(cursor, "-D", true))) {
        add_flag(cursor, "-D", value);
    } else if ((value = take_value(cursor, "-U", true))) {
        add_flag(cursor, "-U", value);
    } else {
        value = *cursor->at++;
        refuse_if(cursor, value, host_option_fault(value));
        add_flag(cursor, HOST_OPTION, value);
    }
}

static void append_split(const Cursor *cursor, const char *text, Texts *words) {
    Reading *reading = cursor->options->reading;
    Texts values = split_values(cursor, unquoted(reading, text), divides_options);
    for (size_t i = 0; i < values.count; i++)
        APPEND(reading, const char *, words->items, words->count,
               unquoted(reading, values.items[i]));
}

static void read_host_words(Cursor cursor) {
    while (cursor.at < cursor.end)
        take_host_option(&cursor);
}

/* One -Xcompiler may hold the value of the one before it. */
static bool take_host_options(Cursor *cursor) {
    const char *const *start = cursor->at;
    Texts words = {0};
    for (const char *value; cursor->at < cursor->end &&
                            (value = take_either(cursor, "-Xcompiler", "--compiler-options"));)
        append_split(cursor, value, &words);
    read_host_words(cursor_on(cursor, words));
    return cursor->at > start;
}

static void add_tool_options(const Cursor *cursor, const char *name, const char *text) {
    Texts words = {0};
    append_split(cursor, text, &words);
    for (size_t i = 0; i < words.count; i++) {
        Reading *reading = cursor->options->reading;
        char *flag = reading_format(reading, "%s=%s", name, words.items[i]);
        for (char *blank = flag; (blank = strchr(blank, ' '));)
            *blank = ',';
        refuse_if(cursor, reading_format(reading, "%s=%s", name, words.items[i]),
                  tool_options_fault(flag + strlen(name) + 1));
        add(cursor, OPTION_FLAG, flag);
    }
}

static bool take_tool_options(Cursor *cursor) {
    static const char *const names[][2] = {
        {"-Xptxas", "--ptxas-options"},   {"-Xcicc", "--cicc-options"},
        {"-Xcudafe", "--cudafe-options"}, {"-Xfatbin", "--fatbin-options"},
        {"-Xnvlink", "--nvlink-options"}, {"-Xlinker", "--linker-options"}};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *value = take_either(cursor, names[i][0], names[i][1]);
        if (value) {
            add_tool_options(cursor, names[i][0], value);
            return true;
        }
    }
    return false;
}

static void read_file(const Cursor *cursor, const char *name) {
    Options *options = cursor->options;
    Reading *reading = options->reading;
    if (cursor->depth == MAX_FILE_DEPTH)
        reading_fail(reading, options->place, "options files are nested over the limit of %d at %s",
                     MAX_FILE_DEPTH, name);
    const char *beside = path_join(reading, options->folder, name);
    if (text_read(access(beside, F_OK) && !access(name, F_OK) ? name : beside, MAX_FILE_BYTES,
                  &reading->scratch))
        reading_fail(reading, options->place, "%s", segops_last_error());
    Cursor inner = cursor_on(cursor, split_words(reading, reading_take_scratch(reading), true));
    options->has_file = inner.is_outside = true;
    inner.depth++;
    read_words(inner);
}

static bool take_files(Cursor *cursor) {
    const char *value = take_either(cursor, "-optf", "--options-file");
    Texts names = value ? split_values(cursor, value, divides_paths) : (Texts){0};
    for (size_t i = 0; i < names.count; i++)
        if (cursor->options->folder) {
            read_file(cursor, unquoted(cursor->options->reading, names.items[i]));
        } else {
            refuse_if(cursor, names.items[i], shell_text_fault(names.items[i]));
            add_flag(cursor, "--options-file=", names.items[i]);
        }
    return value;
}

/* The source is always CUDA, and nvcc is also run on its PTX, which "-x cu" would break. */
static bool take_language(Cursor *cursor) { return take_either(cursor, "-x", "--x"); }

/* Every way to name architectures becomes a TARGET_OPTION for each, of which a compile takes one.
 * "native" and "all" leave the choice open. */
static bool take_targets(Cursor *cursor) {
    static const char *const names[][2] = {
        {"-arch", "--gpu-architecture"}, {"-code", "--gpu-code"}, {"-gencode", "--generate-code"}};
    Reading *reading = cursor->options->reading;
    const char *value = NULL;
    for (size_t i = 0; i < COUNT_OF(names) && !value; i++)
        value = take_either(cursor, names[i][0], names[i][1]);
    if (!value || strcmp(value, "native") == 0 || strncmp(value, "all", strlen("all")) == 0)
        return value;
    size_t before = cursor->options->count;
    for (const char *at = value; (at = strchr(at, '_'));) {
        size_t digits = strspn(++at, "0123456789"),
               length = digits + (at[digits] == 'a' || at[digits] == 'f');
        if (digits >= 2 && digits <= 3)
            add_flag(cursor, TARGET_OPTION, reading_copy(reading, at, length));
    }
    if (cursor->options->count == before)
        reading_fail(reading, cursor->options->place, "'%s' names no architecture, such as sm_90",
                     value);
    return true;
}

void options_check_word(Reading *reading, Place place, const char *option) {
    reading_spend(reading, strlen(option));
    for (const char *at = option; *at; at++)
        if ((unsigned char)*at < ' ')
            reading_fail(reading, place, "an option cannot hold a control character");
    if (!*option || strstr(option, " -"))
        reading_fail(reading, place, "give each option as one item of a list");
}

static void read_words(Cursor cursor) {
    bool is_nvcc = cursor.options->compiler == COMPILER_NVCC;
    while (cursor.at < cursor.end) {
        if (take_macros(&cursor) || take_paths(&cursor) || take_targets(&cursor) ||
            (is_nvcc && (take_host_options(&cursor) || take_tool_options(&cursor) ||
                         take_files(&cursor) || take_language(&cursor))))
            continue;
        const char *word = *cursor.at++;
        refuse_if(&cursor, word, is_nvcc ? nvcc_option_fault(word) : NULL);
        add(&cursor, OPTION_FLAG, word);
    }
}

typedef enum { HOLDS_OPTIONS, HOLDS_HOST_OPTIONS, HOLDS_TOOL_OPTIONS, HOLDS_FOLDERS } Contents;

/* All that nvcc and its host compiler take options or headers from. Only the first comes before
 * the command line. */
static const struct {
    const char *name;
    const char *tool;
    Contents contents;
    OptionKind kind;
} variables[] = {
    {.name = "NVCC_PREPEND_FLAGS", .contents = HOLDS_OPTIONS},
    {.name = "NVCC_APPEND_FLAGS", .contents = HOLDS_OPTIONS},
    {.name = "INCLUDES", .contents = HOLDS_HOST_OPTIONS},
    {.name = "SYSTEM_INCLUDES", .contents = HOLDS_HOST_OPTIONS},
    {.name = "CUDAFE_FLAGS", .contents = HOLDS_TOOL_OPTIONS, .tool = "-Xcudafe"},
    {.name = "NVVM_FLAGS", .contents = HOLDS_TOOL_OPTIONS, .tool = "-Xcicc"},
    {.name = "PTXAS_FLAGS", .contents = HOLDS_TOOL_OPTIONS, .tool = "-Xptxas"},
    {.name = "OCG_FLAGS", .contents = HOLDS_TOOL_OPTIONS, .tool = "-Xptxas"},
    {.name = "CPATH", .contents = HOLDS_FOLDERS, .kind = OPTION_PATH_FOLDER},
    {.name = "CPLUS_INCLUDE_PATH", .contents = HOLDS_FOLDERS, .kind = OPTION_SYSTEM_FOLDER},
};

/* An empty part stands for the working folder. */
static void add_folders(const Cursor *cursor, OptionKind kind, const char *list) {
    for (const char *at = list;; at++) {
        size_t length = strcspn(at, ":");
        add(cursor, kind, length ? reading_copy(cursor->options->reading, at, length) : ".");
        at += length;
        if (!*at)
            return;
    }
}

static void add_variable(Options *options, size_t index, const char *value) {
    Reading *reading = options->reading;
    Cursor cursor = {.options = options, .is_trusted = true, .is_outside = true};
    Contents contents = variables[index].contents;
    if (contents == HOLDS_FOLDERS)
        add_folders(&cursor, variables[index].kind, value);
    else if (contents == HOLDS_TOOL_OPTIONS)
        add_tool_options(&cursor, variables[index].tool, value + strspn(value, " "));
    else if (contents == HOLDS_HOST_OPTIONS)
        read_host_words(cursor_on(&cursor, split_words(reading, value, true)));
    else
        read_words(cursor_on(&cursor, split_words(reading, value, false)));
}

static void add_environment(Options *options, bool after) {
    if (options->compiler != COMPILER_NVCC || !options->folder)
        return;
    Place place = options->place;
    for (size_t i = after; i < (after ? COUNT_OF(variables) : 1); i++) {
        const char *value = secure_getenv(variables[i].name);
        size_t first = options->count;
        options->place = (Place){variables[i].name, 1, 1};
        if (value && *value)
            add_variable(options, i, value);
        for (Option *items = options->items; first < options->count; first++)
            if (items[first].kind > OPTION_PRE_INCLUDE)
                items[first].text = path_working(options->reading, items[first].text);
    }
    options->place = place;
}

void options_add(Options *options, const char *const *words, size_t count) {
    add_environment(options, false);
    if (count)
        read_words((Cursor){options, words, words + count, options->is_trusted, false, 0});
    add_environment(options, true);
}

bool options_cover_setting(const char *setting) {
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        size_t length = strlen(variables[i].name);
        if (strncmp(setting, variables[i].name, length) == 0 && setting[length] == '=')
            return true;
    }
    return false;
}

/* CPATH comes after the toolkit's headers, which a -I of the host compiler would not. */
static const char *folder_flag(Compiler compiler, OptionKind kind) {
    if (compiler == COMPILER_NVRTC)
        return "-I";
    return kind == OPTION_QUOTE_FOLDER  ? HOST_OPTION "-iquote"
           : kind == OPTION_FOLDER      ? HOST_OPTION "-I"
           : kind == OPTION_LAST_FOLDER ? HOST_OPTION "-idirafter"
                                        : HOST_OPTION "-isystem";
}

void options_apply(const Options *options, Source *source) {
    Reading *reading = options->reading;
    const char **flags = NEW_ARRAY(reading, const char *, options->count);
    const char **pre_includes = NEW_ARRAY(reading, const char *, options->count);
    source->options = flags;
    source->pre_includes = pre_includes;
    source->option_count = source->pre_include_count = 0;
    for (size_t i = 0; i < options->count; i++) {
        const Option *option = &options->items[i];
        if (option->kind == OPTION_PRE_INCLUDE)
            pre_includes[source->pre_include_count++] = option->text;
        else if (option->kind == OPTION_FLAG)
            flags[source->option_count++] = option->text;
        /* Naming this one again would put it before the C++ library's folders, which breaks them.
         */
        else if (options->compiler == COMPILER_NVRTC ||
                 strcmp(path_join(reading, "", option->text), "/usr/include") != 0)
            flags[source->option_count++] = reading_format(
                reading, "%s%s", folder_flag(options->compiler, option->kind), option->text);
    }
}
