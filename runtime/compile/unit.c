#include "runtime/compile/unit.h"

#include <string.h>

#define FILE_NAME "segops_file_%zu.h"

/* File 0 is the source, and file i + 1 is header i. */
static const MemoryFile *file_at(const Source *source, size_t index) {
    return index == 0 ? &source->file : &source->headers[index - 1].file;
}

static size_t first_file_with_path(const Source *source, const char *path) {
    size_t index = 0;
    while (strcmp(file_at(source, index)->path, path) != 0)
        index++;
    return index;
}

/* NULL for a header that the source does not carry, such as one of CUDA's. */
static const Header *resolve(const Source *source, const char *includer, const char *spelling,
                             size_t length) {
    for (size_t i = 0; i < source->header_count; i++) {
        const Header *header = &source->headers[i];
        if (strncmp(header->spelling, spelling, length) == 0 && !header->spelling[length] &&
            (!header->includer || strcmp(header->includer, includer) == 0))
            return header;
    }
    return NULL;
}

/* The opening " or < of a line that is an #include, else NULL. */
static const char *included_name(const char *line) {
    line += strspn(line, " \t");
    if (*line++ != '#')
        return NULL;
    line += strspn(line, " \t");
    if (strncmp(line, "include", strlen("include")) != 0)
        return NULL;
    line += strlen("include");
    line += strspn(line, " \t");
    return *line == '"' || *line == '<' ? line : NULL;
}

static void append_line_marker(const char *path, Buffer *text) {
    buffer_printf(text, "#line 1 \"");
    for (const char *c = path; *c; c++) {
        if (*c == '"' || *c == '\\')
            buffer_append(text, "\\", 1);
        buffer_append(text, (unsigned char)*c < ' ' ? "?" : c, 1);
    }
    buffer_printf(text, "\"\n");
}

static void append_resolved(const Source *source, const MemoryFile *file, Buffer *text) {
    append_line_marker(file->path, text);
    for (const char *line = file->text; *line;) {
        const char *quoted = included_name(line);
        size_t length = quoted ? strcspn(quoted + 1, "\">\n") : 0;
        bool closed = length > 0 && (quoted[length + 1] == '"' || quoted[length + 1] == '>');
        const Header *header = closed ? resolve(source, file->path, quoted + 1, length) : NULL;
        if (header) {
            buffer_printf(text, "#include \"" FILE_NAME "\"",
                          first_file_with_path(source, header->file.path));
            line = quoted + length + 2;
        }
        length = strcspn(line, "\n");
        buffer_append(text, line, length);
        buffer_append(text, "\n", 1);
        line += length + (line[length] == '\n');
    }
}

static bool fits_on_a_line(const char *text) {
    return !strpbrk(text, "\n\r\\") && !strstr(text, "/*") && !strstr(text, "//");
}

static int append_root(const CompileRequest *request, Buffer *text) {
    if (request->instance && !fits_on_a_line(request->instance))
        return FAIL(SEGOPS_ERR_COMPILE, "'%s' is not a kernel's name", request->instance);
    append_line_marker("<parameters>", text);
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
    buffer_printf(text, "#include \"" FILE_NAME "\"\n", (size_t)0);
    return SEGOPS_OK;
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

static int add_source_file(const Source *source, size_t index, Arena *arena, Unit *unit) {
    const MemoryFile *file = file_at(source, index);
    if (!file->text)
        return FAIL(SEGOPS_ERR_NOT_FOUND, "the source %s is missing", file->path);
    if (first_file_with_path(source, file->path) != index)
        return SEGOPS_OK;
    Buffer name = {0}, text = {0};
    buffer_printf(&name, FILE_NAME, index);
    append_resolved(source, file, &text);
    return add_file(unit, keep(&name, arena), keep(&text, arena));
}

int unit_make(const CompileRequest *request, const Bundle *extra, Arena *arena, Unit *unit) {
    Buffer root = {0};
    int error = append_root(request, &root);
    size_t own_count = request->source->header_count + 1;
    *unit = (Unit){.root = keep(&root, arena),
                   .names = arena_alloc(arena, own_count + extra->count, sizeof(char *)),
                   .texts = arena_alloc(arena, own_count + extra->count, sizeof(char *))};
    TRY(error);
    if (!unit->root || !unit->names || !unit->texts)
        return FAIL_MEMORY();
    for (size_t i = 0; i < own_count; i++)
        TRY(add_source_file(request->source, i, arena, unit));
    for (size_t i = 0; i < extra->count; i++)
        TRY(add_file(unit, extra->files[i].path, extra->files[i].text));
    return SEGOPS_OK;
}
