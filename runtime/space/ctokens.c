#include "runtime/space/ctokens.h"

#include "base/hash.h"

/* A copy in which lines that end in a backslash are joined to the next. */
static const char *join_lines(Reading *reading, const char *text) {
    char *joined = reading_alloc(reading, strlen(text) + 1, 1), *end = joined;
    for (;;) {
        const char *backslash = strchrnul(text, '\\');
        end = mempcpy(end, text, (size_t)(backslash - text) + 1);
        if (!*backslash)
            break;
        text = backslash + 1;
        size_t blanks = strspn(text, " \t");
        if (text[blanks] == '\n') {
            text += blanks + 1;
            end--;
        }
    }
    return joined;
}

/* Stops at a line end that is not inside a comment. */
static const char *skip_blanks(const char *at) {
    for (;;) {
        if (*at == ' ' || *at == '\t' || *at == '\f' || *at == '\v') {
            at++;
        } else if (at[0] == '/' && at[1] == '/') {
            return strchrnul(at, '\n');
        } else if (at[0] == '/' && at[1] == '*') {
            at = strchrnul(at + 2, '*');
            while (*at && at[1] != '/')
                at = strchrnul(at + 1, '*');
            at += *at ? 2 : 0;
        } else {
            return at;
        }
    }
}

/* An unclosed quote, as in "#error don't", ends with its line. */
static const char *end_of_quoted(const char *at, char closer) {
    for (at++; *at && *at != '\n'; at++) {
        if (*at == closer)
            return at + 1;
        at += *at == '\\' && at[1];
    }
    return at;
}

static const char *end_of_raw_string(const char *quote) {
    enum { LONGEST_DELIMITER = 16 };
    size_t length = 0;
    while (length < LONGEST_DELIMITER && !strchr("( \n", quote[1 + length]))
        length++;
    if (quote[1 + length] != '(')
        return end_of_quoted(quote, '"');
    const char *at = quote;
    while (*(at = strchrnul(at + 1, ')')))
        if (strncmp(at + 1, quote + 1, length) == 0 && at[1 + length] == '"')
            return at + length + 2;
    return at;
}

static bool in_word(char c) { return continues_word(c) || c == '$' || (unsigned char)c >= 0x80; }

static const char *end_of_word(const char *start) {
    const char *at = start;
    while (in_word(*at))
        at++;
    bool prefix = *at == '"' && at - start <= 3 && strchr("RLuU", *start);
    return prefix && at[-1] == 'R' ? end_of_raw_string(at) : at;
}

static const char *end_of_number(const char *at) {
    for (at++;; at++) {
        bool sign = (*at == '+' || *at == '-') && strchr("eEpP", at[-1]);
        if (!in_word(*at) && *at != '.' && !sign && !(*at == '\'' && in_word(at[1])))
            return at;
    }
}

static size_t mark_length(const char *at) {
    switch (at[0]) {
    case '<':
    case '>':
        return at[1] == at[0] ? 2 + (at[2] == '=') : 1 + (at[1] == '=');
    case '-':
        return 1 + (at[1] == '-' || at[1] == '=' || at[1] == '>');
    case '+':
    case '&':
    case '|':
        return 1 + (at[1] == at[0] || at[1] == '=');
    case '*':
    case '/':
    case '%':
    case '^':
    case '=':
    case '!':
        return 1 + (at[1] == '=');
    case ':':
    case '#':
        return 1 + (at[1] == at[0]);
    case '.':
        return at[1] == '.' && at[2] == '.' ? 3 : 1;
    default:
        return 1;
    }
}

static const char *end_of_token(const char *at) {
    if (is_digit(*at) || (*at == '.' && is_digit(at[1])))
        return end_of_number(at);
    if (in_word(*at))
        return end_of_word(at);
    return *at == '"' || *at == '\'' ? end_of_quoted(at, *at) : at + mark_length(at);
}

typedef struct {
    const char *at;
    char *out;
} Splitter;

static void copy_token(Splitter *splitter, const char *end) {
    while (splitter->at < end)
        *splitter->out++ = *splitter->at++;
    *splitter->out++ = '\0';
}

static void put_token(Splitter *splitter, const char *token) {
    splitter->out = stpcpy(splitter->out, token) + 1;
}

static bool line_goes_on(Splitter *splitter) {
    splitter->at = skip_blanks(splitter->at);
    return *splitter->at && *splitter->at != '\n';
}

static void split_line(Splitter *splitter) {
    while (line_goes_on(splitter))
        copy_token(splitter, end_of_token(splitter->at));
}

static void split_directive(Splitter *splitter) {
    put_token(splitter, DIRECTIVE_START);
    splitter->at++;
    const char *name = splitter->out;
    if (line_goes_on(splitter))
        copy_token(splitter, end_of_token(splitter->at));
    if (line_goes_on(splitter)) {
        bool angled = *splitter->at == '<' && strcmp(name, "include") == 0;
        copy_token(splitter,
                   angled ? end_of_quoted(splitter->at, '>') : end_of_token(splitter->at));
        if (*splitter->at == '(' && strcmp(name, "define") == 0) {
            put_token(splitter, MACRO_PARAMETERS);
            splitter->at++;
        }
    }
    split_line(splitter);
    put_token(splitter, DIRECTIVE_END);
}

CTokens ctokens_split(Reading *reading, const char *text) {
    enum { MOST_BYTES_PER_BYTE = 5 }; /* for a "#" alone */
    Splitter splitter = {.at = strchr(text, '\\') ? join_lines(reading, text) : text};
    reading_spend(reading, strlen(text));
    char *start = splitter.out =
        buffer_extend(&reading->scratch, MOST_BYTES_PER_BYTE * strlen(text));
    if (!start)
        reading_escape(reading, FAIL_MEMORY());
    for (; *splitter.at; splitter.at += *splitter.at == '\n') {
        if (line_goes_on(&splitter) && *splitter.at == '#')
            split_directive(&splitter);
        else
            split_line(&splitter);
    }
    size_t length = (size_t)(splitter.out - start);
    const char *first = reading_copy(reading, start, length);
    buffer_clear(&reading->scratch);
    return (CTokens){first, first + length};
}

const char *ctoken_after_directive(const char *token, const char *name) {
    if (*token != '\n' || strcmp(token, DIRECTIVE_START) != 0)
        return NULL;
    token = ctoken_next(token);
    return strcmp(token, name) == 0 ? ctoken_next(token) : NULL;
}

const char *ctoken_line_end(const char *token) {
    while (*token && strcmp(token, DIRECTIVE_END) != 0)
        token = ctoken_next(token);
    return token;
}

const char *ctoken_closer(const char *open) {
    const char *token = open;
    for (int depth = 0; *token && (depth += (*token == '(') - (*token == ')'));)
        token = ctoken_next(token);
    return token;
}

uint64_t ctokens_hash(uint64_t seed, CTokens tokens) {
    return hash_bytes(seed, tokens.first, (size_t)(tokens.end - tokens.first));
}

static bool starts_with_any(const char *token, const char *const *starts, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (strncmp(token, starts[i], strlen(starts[i])) == 0)
            return true;
    return false;
}

static bool is_host_header(const char *token) {
    static const char *const for_devices[] = {"<cuda_fp",   "<cuda_bf16",         "<cuda/",
                                              "<cub/block", "<cub/warp",          "<cuda_pipeline",
                                              "<mma.h",     "<cooperative_groups"};
    bool quoted_runtime = strncmp(token, "\"cuda_runtime", strlen("\"cuda_runtime")) == 0;
    return quoted_runtime ||
           (*token == '<' && !starts_with_any(token, for_devices, COUNT_OF(for_devices)));
}

/* What a declaration outside any function has shown so far. */
typedef struct {
    int depth; /* of braces that are neither a namespace's nor extern "C" */
    bool has_parameters, for_device, transparent;
} Declaration;

/* Returns whether the token opens the body of a host function. */
static bool opens_host_function(Declaration *seen, const char *token, const char *previous) {
    static const char *const device_marks[] = {"__global__", "__device__", "__constant__",
                                               "constexpr",  "struct",     "class",
                                               "union",      "enum",       "="};
    if (seen->depth) {
        seen->depth += (*token == '{') - (*token == '}');
        return false;
    }
    if (*token == '{' && seen->has_parameters && !seen->for_device && !seen->transparent)
        return true;
    if (*token == '{' || *token == '}' || *token == ';') {
        *seen = (Declaration){.depth = *token == '{' && !seen->transparent && *previous != '"'};
        return false;
    }
    seen->has_parameters |= *token == '(';
    seen->transparent |= strcmp(token, "namespace") == 0;
    seen->for_device |= starts_with_any(token, device_marks, COUNT_OF(device_marks));
    return false;
}

bool ctokens_need_nvcc(CTokens tokens) {
    Declaration seen = {0};
    const char *previous = "";
    bool in_directive = false;
    for (const char *token = tokens.first; *token; token = ctoken_next(token)) {
        const char *included = ctoken_after_directive(token, "include");
        if (included && is_host_header(included))
            return true;
        if (*token == '\n') {
            in_directive = strcmp(token, DIRECTIVE_END) != 0;
        } else if (!in_directive) {
            if (opens_host_function(&seen, token, previous))
                return true;
            previous = token;
        }
    }
    return false;
}
