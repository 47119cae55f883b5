#include "tuner/capture/builds.h"

#include "base/file.h"
#include "base/json.h"
#include "runtime/space/headers.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define BLANKS " \t\r\n"
enum { MAX_DATABASE_BYTES = 512 << 20, MAX_OPTIONS_FILE_BYTES = 1 << 20, MAX_FILE_DEPTH = 4 };

Texts command_words(Reading *reading, const char *command) {
    Texts words = {0};
    char *end = reading_alloc(reading, strlen(command) + 1, 1);
    for (const char *at = command; *(at += strspn(at, BLANKS)); end++) {
        texts_add(reading, &words, end);
        for (char quote = '\0'; *at && (quote || !strchr(BLANKS, *at)); at++)
            if (*at == quote || (!quote && strchr("'\"", *at)))
                quote = (char)(quote ^ *at);
            else if (*at == '\\' && at[1] && (!quote || (quote == '"' && strchr("\"\\$`", at[1]))))
                *end++ = *++at;
            else
                *end++ = *at;
    }
    return words;
}

typedef enum { SWITCH, VALUE, FOLDER, HEADER, OPTIONS_FILE, DROPPED } OptionForm;

static const struct {
    const char *name, *long_name;
    OptionForm form;
} known[] = {
    {"-D", "--define-macro", VALUE},
    {"-U", "--undefine-macro", VALUE},
    {"-I", "--include-path", FOLDER},
    {"-isystem", "--system-include", FOLDER},
    {"-include", "--pre-include", HEADER},
    {"-optf", "--options-file", OPTIONS_FILE},
    {"-std", "--std", VALUE},
    {"-maxrregcount", "--maxrregcount", VALUE},
    {"-ftz", "--ftz", VALUE},
    {"-fmad", "--fmad", VALUE},
    {"-prec-div", "--prec-div", VALUE},
    {"-prec-sqrt", "--prec-sqrt", VALUE},
    {"-Xptxas", "--ptxas-options", VALUE},
    {"-use_fast_math", "--use_fast_math", SWITCH},
    {"-restrict", "--restrict", SWITCH},
    {"-expt-relaxed-constexpr", "--expt-relaxed-constexpr", SWITCH},
    {"-expt-extended-lambda", "--expt-extended-lambda", SWITCH},
    {"-extended-lambda", "--extended-lambda", SWITCH},
    {"-extra-device-vectorization", "--extra-device-vectorization", SWITCH},
    {"-Xcompiler", "--compiler-options", DROPPED}, /* their values look like options */
    {"-Xlinker", "--linker-options", DROPPED},
};

typedef struct {
    Reading *reading;
    const char *folder;
    bool keeps_all;
    Texts *options;
    int depth;
} Filter;

static void filter_words(Filter filter, Texts words);

/* What follows the name in this word, or NULL if it is another option. */
static const char *after_name(const char *word, const char *name) {
    size_t length = strlen(name);
    bool matches = strncmp(word, name, length) == 0 && (length == 2 || strchr("=", word[length]));
    return matches ? word + length + (word[length] == '=') : NULL;
}

static void add_options_file(Filter filter, const char *path) {
    Reading *reading = filter.reading;
    if (++filter.depth <= MAX_FILE_DEPTH &&
        !text_read(path, MAX_OPTIONS_FILE_BYTES, &reading->scratch))
        filter_words(filter, command_words(reading, reading_take_scratch(reading)));
    buffer_clear(&reading->scratch);
}

static void add_path(Filter filter, size_t index, const char *given) {
    Reading *reading = filter.reading;
    const char *path = path_join(reading, filter.folder, given), *name = known[index].name;
    if (known[index].form == OPTIONS_FILE) {
        add_options_file(filter, path);
        return;
    }
    if (known[index].form == HEADER && access(path, F_OK) != 0)
        path = given; /* it is in one of the folders */
    if (known[index].form == FOLDER && headers_are_installed(reading, path))
        name = "-isystem";
    const char *option = reading_format(reading, "%s%s%s", name, name[2] ? "=" : "", path);
    if (!texts_have(*filter.options, option))
        texts_add(reading, filter.options, option);
}

static void add_option(Filter filter, size_t index, const char *value) {
    Reading *reading = filter.reading;
    const char *name = known[index].name;
    OptionForm form = known[index].form;
    if (form == SWITCH)
        texts_add(reading, filter.options, known[index].long_name);
    else if ((form == VALUE && strcmp(value, "-v") != 0) || (form == DROPPED && filter.keeps_all))
        texts_add(reading, filter.options,
                  reading_format(reading, "%s%s%s", name, name[2] ? "=" : "", value));
    for (size_t length; form >= FOLDER && form <= OPTIONS_FILE && *value;
         value += length + !!value[length])
        add_path(filter, index, reading_copy(reading, value, length = strcspn(value, ",")));
}

static void filter_words(Filter filter, Texts words) {
    for (int at = 0; at < words.count; at++) {
        const char *word = words.items[at], *value = NULL;
        size_t index = 0;
        while (index < COUNT_OF(known) && !(value = after_name(word, known[index].long_name)) &&
               !(value = after_name(word, known[index].name)))
            index++;
        if (value && !*value && known[index].form != SWITCH && at + 1 < words.count)
            value = words.items[++at];
        if (value)
            add_option(filter, index, value);
        else if (filter.keeps_all)
            texts_add(filter.reading, filter.options, word);
    }
}

void command_options(Reading *reading, Texts words, const char *folder, bool keeps_all,
                     Texts *options) {
    filter_words((Filter){reading, folder, keeps_all, options, 0}, words);
}

typedef struct {
    Reading *reading;
    json_t *root;
    const char *folder;
    BuiltFiles *units;
} Database;

static const char *text_at(json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static void add_entry(const Database *database, json_t *entry) {
    Reading *reading = database->reading;
    const char *file = text_at(entry, "file"), *command = text_at(entry, "command");
    json_t *arguments = json_object_get(entry, "arguments");
    if (!text_ends_with(file, ".cu") && !strstr(command, " -x cu"))
        return;
    Texts words = command_words(reading, command);
    for (size_t i = 0; !*command && i < json_array_size(arguments); i++)
        if (json_is_string(json_array_get(arguments, i)))
            texts_add(reading, &words, json_string_value(json_array_get(arguments, i)));
    const char *folder = path_join(reading, database->folder, text_at(entry, "directory"));
    BuiltFile unit = {.path = path_join(reading, folder, file), .has_command = true};
    command_options(reading, words, folder, false, &unit.options);
    APPEND(reading, BuiltFile, database->units->items, database->units->count, unit);
}

static void add_entries(void *context) {
    const Database *database = context;
    for (size_t i = 0; i < json_array_size(database->root); i++)
        add_entry(database, json_array_get(database->root, i));
}

int builds_parse(Reading *reading, const char *text, size_t length, const char *folder,
                 BuiltFiles *units) {
    Database database = {.reading = reading, .folder = folder, .units = units};
    json_error_t fault;
    if (json_parse(text, length, 0, SEGOPS_ERR_ARGUMENT, &fault, &database.root))
        return FAIL(SEGOPS_ERR_ARGUMENT, "the compile commands in %s, line %d: %s", folder,
                    fault.line, fault.text);
    int error = reading_try(reading, add_entries, &database);
    json_decref(database.root);
    return error;
}

/* This only prints the commands, and builds nothing. */
static int ask_ninja(const char *folder, Buffer *text) {
    const char *const words[] = {"ninja", "-C", folder, "-t", "compdb", NULL};
    int output = memfd_create("compdb", MFD_CLOEXEC), status = 1;
    posix_spawn_file_actions_t actions;
    pid_t child;
    posix_spawn_file_actions_init(&actions);
    if (!posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO) &&
        !posix_spawnp(&child, words[0], &actions, NULL, (char *const *)words, environ))
        waitpid(child, &status, 0);
    posix_spawn_file_actions_destroy(&actions);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", output);
    int error = status ? FAIL(SEGOPS_ERR_IO, "`ninja -t compdb` failed in %s", folder)
                       : file_read(path, MAX_DATABASE_BYTES, text);
    close(output);
    return error;
}

int builds_read(Reading *reading, const char *folder, BuiltFiles *units) {
    Buffer text = {0};
    int error =
        text_read(path_join(reading, folder, "compile_commands.json"), MAX_DATABASE_BYTES, &text);
    if (error == SEGOPS_ERR_NOT_FOUND &&
        access(path_join(reading, folder, "build.ninja"), R_OK) == 0)
        error = ask_ninja(folder, &text);
    if (!error)
        error = builds_parse(reading, buffer_text(&text), text.length, folder, units);
    buffer_free(&text);
    return error;
}
