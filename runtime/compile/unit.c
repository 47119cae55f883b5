#include "runtime/compile/unit.h"

#include "base/hash.h"
#include "base/map.h"

#include <string.h>

#define FILE_NAME "segops_file_%zu.h"
#define UNROLL_MACRO "SEGOPS_UNROLL"
#define INCLUDER_MACRO "SEGOPS_INCLUDER"

/* Leads from a path, an includer and a spelling, or a spelling alone, to source_file_at(). */
typedef struct entry {
    MapNode node;
    size_t index;
    bool is_rewritten;
    struct entry *same_spelling;
} Entry;

typedef struct {
    Map map;
    Entry *entries; /* one for each file, whether or not it is in the map */
} Index;

typedef struct {
    const Source *source;
    Compilation *job;
    Index paths, lines, aliases;
    bool has_ambiguous_alias;
    Unit *unit;
} Maker;

static bool index_open(Index *index, size_t count, Arena *arena) {
    index->entries = arena_alloc(arena, count, sizeof(Entry));
    return index->entries && map_init(&index->map, count) == SEGOPS_OK;
}

/* Returns the first entry with that key. */
static Entry *enter(Index *index, uint64_t key, size_t file) {
    index->entries[file].index = file;
    if (!map_find(&index->map, key))
        map_insert(&index->map, &index->entries[file].node, key);
    return map_find(&index->map, key);
}

static size_t number_of(const Maker *maker, const char *path) {
    const Entry *entry = map_find(&maker->paths.map, hash_string(0, path));
    return entry ? entry->index : 0;
}

static uint64_t line_key(const char *includer, const char *spelling, size_t length) {
    return hash_bytes(includer ? hash_string(1, includer) : 0, spelling, length);
}

/* Appends a line that includes our copy, unless the header is the compiler's own. */
static bool append_include(Maker *maker, const char *includer, const char *spelling, size_t length,
                           Buffer *text) {
    Entry *entry = map_find(&maker->lines.map, line_key(includer, spelling, length));
    entry = entry ? entry : map_find(&maker->lines.map, line_key(NULL, spelling, length));
    if (!entry)
        return false;
    entry->is_rewritten = true;
    buffer_printf(text, "#include <" FILE_NAME ">",
                  number_of(maker, source_file_at(maker->source, entry->index)->path));
    return true;
}

/* What follows `word` and blanks, if `text` starts with it; else NULL. `text` may be NULL. */
static const char *after(const char *text, const char *word) {
    if (!text || strncmp(text, word, strlen(word)) != 0)
        return NULL;
    return text + strlen(word) + strspn(text + strlen(word), " \t");
}

static const char *after_directive(const char *line, const char *name) {
    return after(after(after(line, ""), "#"), name);
}

/* What follows the word in a line that is an #include or #include_next, else NULL. */
static const char *included_name(const char *line) {
    const char *name = after_directive(line, "include_next");
    return name ? name : after_directive(line, "include");
}

/* nvcc expands no macro in "#pragma unroll", so a factor goes through one. Returns the rest of the
 * line. */
static const char *append_unroll(const char *line, Buffer *text) {
    const char *factor = after(after_directive(line, "pragma"), "unroll"), *end = factor;
    if (!factor || !strchr(" \t(", factor[-1] == 'l' ? *factor : factor[-1]))
        return line;
    while (*end && !strchr("\n\\", *end) && !after(end, "//") && !after(end, "/*") &&
           !after(end, "*/"))
        end++;
    if (end == factor || *end == '\\')
        return line;
    buffer_printf(text, UNROLL_MACRO "(%.*s)", (int)(end - factor), factor);
    return end;
}

static void append_line_marker(size_t number, const char *path, Buffer *text) {
    buffer_printf(text, "#line %zu \"", number);
    for (const char *c = path; *c; c++) {
        if (*c == '"' || *c == '\\')
            buffer_append(text, "\\", 1);
        buffer_append(text, (unsigned char)*c < ' ' ? "?" : c, 1);
    }
    buffer_printf(text, "\"\n");
}

/* With C++ linkage, a kernel's symbol shows its namespace. */
static void drop_c_linkage(Buffer *text) {
    for (char *at = text->data; at && (at = strstr(at, "extern")); at++) {
        char *language = at + strlen("extern") + strspn(at + strlen("extern"), " \t\n");
        if (strncmp(language, "\"C\"", 3) != 0)
            continue;
        size_t offset = (size_t)(language - text->data) + 2;
        if (!buffer_extend(text, 2))
            return;
        at = text->data + offset;
        memmove(at + 2, at, text->length - 2 - offset);
        at[0] = at[1] = '+';
    }
}

static void append_resolved(Maker *maker, size_t index, Buffer *text) {
    const MemoryFile *file = source_file_at(maker->source, index);
    size_t number = 1;
    append_line_marker(number, file->path, text);
    for (const char *line = file->text; *line; number++) {
        const char *name = included_name(line);
        bool is_quoted = name && (*name == '"' || *name == '<');
        size_t length = is_quoted ? strcspn(name + 1, "\">\n") : 0;
        bool closed = length > 0 && (name[length + 1] == '"' || name[length + 1] == '>');
        if (closed && append_include(maker, file->path, name + 1, length, text)) {
            line = name + length + 2;
        } else if (name && !is_quoted && maker->has_ambiguous_alias) {
            buffer_printf(text, "#undef " INCLUDER_MACRO "\n#define " INCLUDER_MACRO " %zu\n",
                          index + 1);
            append_line_marker(number, file->path, text);
        } else if (maker->source->compiler == COMPILER_NVCC) {
            line = append_unroll(line, text);
        }
        length = strcspn(line, "\n");
        buffer_append(text, line, length);
        buffer_append(text, "\n", 1);
        line += length + (line[length] == '\n');
    }
    if (maker->job->drops_c_linkage)
        drop_c_linkage(text);
}

static bool fits_on_a_line(const char *text) {
    return !strpbrk(text, "\n\r\\") && !strstr(text, "/*") && !strstr(text, "//");
}

static int append_macros(const CompileRequest *request, Buffer *text) {
    append_line_marker(1, "<parameters>", text);
    for (size_t i = 0; i < request->define_count; i++) {
        const char *define = request->defines[i];
        int name_length = (int)strcspn(define, "=");
        if (!fits_on_a_line(define))
            return FAIL(SEGOPS_ERR_COMPILE,
                        "the value of the macro %.*s holds a line break, a backslash or a comment",
                        name_length, define);
        buffer_printf(text, "#define %.*s %s\n", name_length, define,
                      define[name_length] ? define + name_length + 1 : "1");
    }
    return SEGOPS_OK;
}

/* ptxas takes this only as a pragma inside a kernel, and nearly every kernel reads threadIdx. */
static const char spilling_text[] =
    "#if __CUDACC_VER_MAJOR__ >= 13 && defined(__CUDA_ARCH__)\n"
    "static __device__ __forceinline__ uint3 segops_thread_index() {\n"
    "    asm volatile(\".pragma \\\"enable_smem_spilling\\\";\");\n"
    "    return threadIdx;\n"
    "}\n"
    "#define threadIdx segops_thread_index()\n"
    "#endif\n";

/* The compiler's own pre-includes come before the macros, and the user's after. */
static int append_root(Maker *maker, Buffer *text) {
    const CompileRequest *request = maker->job->request;
    if (request->instance && !fits_on_a_line(request->instance))
        return FAIL(SEGOPS_ERR_COMPILE, "'%s' is not a kernel's name", request->instance);
    Buffer own = {0};
    if (maker->source->compiler == COMPILER_NVCC)
        buffer_printf(text,
                      "#define SEGOPS_PRAGMA(...) _Pragma(#__VA_ARGS__)\n#define " UNROLL_MACRO
                      "(...) SEGOPS_PRAGMA(unroll __VA_ARGS__)\n");
    if (request->spills_to_shared)
        buffer_printf(text, "%s", spilling_text);
    append_line_marker(1, "<pre-includes>", text);
    for (size_t i = 0; i < maker->source->pre_include_count; i++) {
        const char *spelling = maker->source->pre_includes[i];
        if (append_include(maker, "", spelling, strlen(spelling), &own))
            buffer_printf(&own, "\n");
        else
            buffer_printf(text, "#include \"%s\"\n", spelling);
    }
    int error = append_macros(request, text);
    buffer_printf(text, "%s#include <" FILE_NAME ">\n", buffer_text(&own), (size_t)0);
    text->failed |= own.failed;
    buffer_free(&own);
    return error;
}

/* Moves the text to the arena. NULL if memory ran out, now or while it was written. */
static const char *keep(Buffer *text, Arena *arena) {
    const char *kept = text->failed ? NULL : arena_copy(arena, buffer_text(text), text->length);
    buffer_free(text);
    return kept;
}

static int add_file(Unit *unit, const char *name, const char *text) {
    if (!name || !text)
        return FAIL_MEMORY();
    unit->names[unit->count] = name;
    unit->texts[unit->count++] = text;
    return SEGOPS_OK;
}

static int add_source_file(Maker *maker, size_t index) {
    const MemoryFile *file = source_file_at(maker->source, index);
    if (!file->text)
        return FAIL(SEGOPS_ERR_NOT_FOUND, "the source %s is missing", file->path);
    if (number_of(maker, file->path) != index)
        return SEGOPS_OK;
    Buffer name = {0}, text = {0};
    buffer_printf(&name, FILE_NAME, index);
    append_resolved(maker, index, &text);
    Arena *arena = &maker->job->arena;
    return add_file(maker->unit, keep(&name, arena), keep(&text, arena));
}

static void list_alias(Maker *maker, size_t index) {
    const Header *header = &maker->source->headers[index - 1];
    Entry *first = enter(&maker->aliases, hash_string(0, header->spelling), index);
    if (strcmp(source_file_at(maker->source, first->index)->path, header->file.path) == 0)
        return;
    Entry *other = &maker->aliases.entries[index];
    other->same_spelling = first->same_spelling;
    first->same_spelling = other;
    maker->has_ambiguous_alias = true;
}

/* Where one spelling leads to several files, the includer has said which it is. */
static int add_alias(Maker *maker, const Entry *first) {
    const Header *headers = maker->source->headers;
    Buffer text = {0};
    buffer_printf(&text, "#if 0\n");
    for (const Entry *other = first->same_spelling; other; other = other->same_spelling) {
        const Header *header = &headers[other->index - 1];
        buffer_printf(&text, "#elif " INCLUDER_MACRO " == %zu\n#include <" FILE_NAME ">\n",
                      number_of(maker, header->includer ? header->includer : "") + 1,
                      number_of(maker, header->file.path));
    }
    buffer_printf(&text, "#else\n#include <" FILE_NAME ">\n#endif\n",
                  number_of(maker, headers[first->index - 1].file.path));
    return add_file(maker->unit, headers[first->index - 1].spelling,
                    keep(&text, &maker->job->arena));
}

static void index_files(Maker *maker) {
    const Source *source = maker->source;
    for (size_t i = 0; i <= source->header_count; i++)
        enter(&maker->paths, hash_string(0, source_file_at(source, i)->path), i);
    for (size_t i = 0; i < source->header_count; i++) {
        const Header *header = &source->headers[i];
        enter(&maker->lines, line_key(header->includer, header->spelling, strlen(header->spelling)),
              i + 1);
        if (header->by_name)
            list_alias(maker, i + 1);
    }
}

static int add_files(Maker *maker, const Bundle *extra) {
    const Source *source = maker->source;
    Unit *unit = maker->unit;
    Buffer root = {0};
    index_files(maker);
    int error = append_root(maker, &root);
    unit->root = keep(&root, &maker->job->arena);
    TRY(error);
    for (size_t i = 0; i <= source->header_count; i++)
        TRY(add_source_file(maker, i));
    /* A comment or a line break inside an #include keeps it from being rewritten. */
    for (size_t i = 1; i <= source->header_count; i++)
        if (!source->headers[i - 1].by_name && !maker->lines.entries[i].is_rewritten)
            list_alias(maker, i);
    for (size_t i = 0; i < extra->count; i++)
        if (!map_find(&maker->aliases.map, hash_string(0, extra->files[i].path)))
            TRY(add_file(unit, extra->files[i].path, extra->files[i].text));
    unit->first_alias = unit->count;
    for (size_t i = 1; i <= source->header_count; i++) {
        const Entry *entry = &maker->aliases.entries[i];
        if (map_find(&maker->aliases.map, hash_string(0, source->headers[i - 1].spelling)) == entry)
            TRY(add_alias(maker, entry));
    }
    return unit->root ? SEGOPS_OK : FAIL_MEMORY();
}

int unit_make(Compilation *job, const Bundle *extra, Unit *unit) {
    const Source *source = job->request->source;
    size_t own_count = source->header_count + 1, most = 2 * own_count + extra->count;
    *unit = (Unit){.names = arena_alloc(&job->arena, most, sizeof(char *)),
                   .texts = arena_alloc(&job->arena, most, sizeof(char *))};
    Maker maker = {.source = source, .job = job, .unit = unit};
    bool has_memory = unit->names && unit->texts &&
                      index_open(&maker.paths, own_count, &job->arena) &&
                      index_open(&maker.lines, own_count, &job->arena) &&
                      index_open(&maker.aliases, own_count, &job->arena);
    int error = has_memory ? add_files(&maker, extra) : FAIL_MEMORY();
    map_free(&maker.paths.map, NULL);
    map_free(&maker.lines.map, NULL);
    map_free(&maker.aliases.map, NULL);
    return error;
}
