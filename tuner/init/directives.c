/* Takes the directives out of a source's files, and notes their macros. */
#include "runtime/space/ctokens.h"
#include "tuner/init/survey.h"

/* Headers past this much text are a library's. */
enum { MOST_HEADER_BYTES = 2 << 20 };

typedef struct {
    Reading *reading;
    Survey *survey;
    const char **all, **code;
    int all_count, code_count;
    bool is_source;
    int depth, dead_depth; /* of conditionals; that of the `#if 0` at hand, or 0 */
    const char *guarded;   /* the name in the last directive, if that was an #ifndef */
} Scan;

Constant *survey_define(Reading *reading, Survey *survey, const char *name, Tokens value) {
    struct string_map_slot *slot = string_map_slot(reading, &survey->constants, name, strlen(name));
    Constant *constant = slot->value = slot->value ? slot->value : NEW(reading, Constant);
    constant->name = name;
    constant->value = value;
    constant->is_knob = false;
    constant->definitions++;
    return constant;
}

static bool are_equal(Tokens a, Tokens b) {
    for (int i = 0; i < a.count; i++)
        if (strcmp(a.items[i], token_at(b, i)) != 0)
            return false;
    return a.count == b.count;
}

static void define(Scan *scan, Tokens line) {
    const char *name = token_at(line, 1);
    const Constant *known = string_map_find(&scan->survey->constants, name);
    bool is_guarded = strcmp(scan->guarded, name) == 0;
    Tokens value = tokens_slice(line, 2, line.count);
    if (known &&
        ((is_guarded && known->is_given) || (known->is_macro && are_equal(known->value, value))))
        return;
    Constant *macro = survey_define(scan->reading, scan->survey, name, value);
    macro->is_macro = true;
    macro->has_parameters = tokens_match(line, 2, MACRO_PARAMETERS);
    macro->is_knob = is_guarded && !known && scan->is_source && scan->depth == 1 && *name &&
                     !name[word_length(name)] && tokens_integer(scan->reading, macro->value);
}

static void read_directive(Scan *scan, Tokens line) {
    const char *word = token_at(line, 0);
    if (scan->depth == scan->dead_depth && (!strncmp(word, "el", 2) || !strcmp(word, "endif")))
        scan->dead_depth = 0;
    scan->depth += !strncmp(word, "if", 2) - (scan->depth && !strcmp(word, "endif"));
    if (!scan->dead_depth && line.count == 2 && tokens_match(line, 0, "if 0"))
        scan->dead_depth = scan->depth;
    if (!scan->dead_depth && tokens_match(line, 0, "define"))
        define(scan, line);
    scan->guarded = token_at(line, tokens_match(line, 0, "ifndef")           ? 1
                                   : tokens_match(line, 0, "if ! defined (") ? 4
                                                                             : -1);
}

static void read_file(Scan *scan, const char *text) {
    Tokens tokens = tokens_of(scan->reading, text);
    scan->depth = scan->dead_depth = 0;
    for (int i = 0, start = -1; i < tokens.count; i++) {
        const char *token = tokens.items[i];
        if (!scan->dead_depth)
            APPEND(scan->reading, const char *, scan->all, scan->all_count, token);
        if (strcmp(token, DIRECTIVE_START) == 0) {
            start = i + 1;
        } else if (start >= 0 && strcmp(token, DIRECTIVE_END) == 0) {
            read_directive(scan, tokens_slice(tokens, start, i));
            start = -1;
        } else if (start < 0 && !scan->dead_depth) {
            APPEND(scan->reading, const char *, scan->code, scan->code_count, token);
        }
    }
}

static void read_option(Scan *scan, const char *option) {
    Tokens value = tokens_of(scan->reading, option), name = tokens_take(&value, "=");
    Constant *macro = survey_define(scan->reading, scan->survey, token_at(name, 0), value);
    macro->is_macro = macro->is_given = true;
    macro->definitions += name.count != 1 || !value.count;
}

int survey_read_files(Reading *reading, const Source *source, Survey *survey) {
    Scan scan = {.reading = reading, .survey = survey, .guarded = ""};
    for (size_t i = 0; i < source->option_count; i++)
        if (strncmp(source->options[i], "-D", 2) == 0)
            read_option(&scan, source->options[i] + 2);
    StringMap seen = {0};
    for (size_t i = 0, bytes = 0; i < source->header_count; i++) {
        const MemoryFile *file = &source->headers[i].file;
        struct string_map_slot *slot =
            string_map_slot(reading, &seen, file->path, strlen(file->path));
        if (!slot->value && strcmp(file->path, source->file.path) != 0 &&
            (bytes += file->length) <= MOST_HEADER_BYTES)
            read_file(&scan, file->text);
        slot->value = &seen;
    }
    int start = scan.code_count;
    scan.is_source = true;
    read_file(&scan, source->file.text);
    survey->all = (Tokens){scan.all, scan.all_count};
    survey->code = (Tokens){scan.code, scan.code_count};
    return start;
}
