#include "runtime/compile/log.h"

#include "base/buffer.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_LOG_BYTES = 1400 };

#define ANY(...) ((const char *const[]){__VA_ARGS__, NULL})

static bool line_has(const char *line, const char *const *phrases) {
    for (size_t length = strcspn(line, "\n"); *phrases; phrases++)
        if (memmem(line, length, *phrases, strlen(*phrases)))
            return true;
    return false;
}

static const char *next_line(const char *line) {
    line = strchrnul(line, '\n');
    return line + (*line == '\n');
}

int log_machine_error(const char *log) {
    for (const char *line = log; *line; line = next_line(line)) {
        if (*line == ' ' || line_has(line, ANY("#error", "static assertion")))
            continue; /* these quote the source */
        if (line_has(line, ANY("ut of memory", "annot allocate memory", "memory exhausted",
                               "emory allocation fail", "bad_alloc", "failed to map segment")))
            return SEGOPS_ERR_MEMORY;
        if (line_has(line,
                     ANY("No space left", "quota exceeded", "File size limit", "File too large",
                         "Input/output error", "Read-only file system", "Too many open files",
                         "temporarily unavailable", "Stale file handle",
                         "signal terminated program", "rror while writing", "rror writing",
                         "ould not open output file", "could not be opened")))
            return SEGOPS_ERR_IO;
    }
    return SEGOPS_OK;
}

/* As in "k.cu(3): error", "k.cu:3:1: fatal error" or "<command-line>: error". */
static bool is_located_error(const char *line) {
    size_t length = strcspn(line, "\n");
    for (const char *at = line + 1; at < line + length; at++)
        if (*at == ':' && (isdigit((unsigned char)at[-1]) || at[-1] == ')' || at[-1] == '>') &&
            (!strncmp(at, ": error", 7) || !strncmp(at, ": fatal error", 13) ||
             !strncmp(at, ": catastrophic error", 20)))
            return true;
    return false;
}

bool log_blames_request(const char *log) {
    for (const char *line = log; *line; line = next_line(line)) {
        bool is_from_tool = line_has(line, ANY("nvcc fatal", "Command-line error", "nvlink error"));
        if (is_located_error(line) ||
            (!strncmp(line, "ptxas", 5) && line_has(line, ANY("error", "fatal"))) ||
            (is_from_tool &&
             line_has(line, ANY("option", "argument", "Unsupported", "is not defined",
                                "what to do with", "single input file", "number"))) ||
            line_has(line, ANY("unrecognized command-line option", "unrecognized command line",
                               "undefined reference to", "cannot find -l", "unknown argument",
                               "Unknown command line argument", "error detected in the compilation",
                               "errors detected in the compilation", "died due to signal 11")))
            return true;
    }
    return false;
}

bool log_is_about(const char *log, const Source *source) {
    static const char included[] = "In file included from ";
    while (strncmp(log, included, strlen(included)) == 0 || *log == ' ')
        log = next_line(log);
    for (size_t i = 0; i <= source->header_count; i++)
        if (!strncmp(log, source_file_at(source, i)->path, strlen(source_file_at(source, i)->path)))
            return true;
    return *log == '<' || strncmp(log, "ptxas", 5) == 0;
}

int log_fail(int error, const char *log, const char *hint) {
    Buffer errors = {0};
    for (const char *line = log; *line && errors.length < MAX_LOG_BYTES; line = next_line(line)) {
        size_t length = strcspn(line, "\n"), room = MAX_LOG_BYTES - errors.length;
        if (line_has(line, ANY(" detected in the compilation of ")) ||
            (length > room && errors.length > 0))
            break;
        if (length > 0)
            buffer_printf(&errors, "%s%.*s", errors.length ? "\n" : "",
                          (int)(length < room ? length : room), line);
    }
    bool lacks_header =
        strstr(log, "open source file") || strstr(log, ": No such file or directory");
    if (strstr(log, "undefined reference to") || strstr(log, "cannot find -l"))
        hint = "A call is linked with `libraries`, from the toolkit, the system and LIBRARY_PATH";
    error_set(
        "%s%s%s%s", errors.length ? buffer_text(&errors) : "the compiler failed without a word",
        hint ? "\n" : "", hint ? hint : "",
        lacks_header && error == SEGOPS_ERR_COMPILE
            ? "\nIf the header exists, name its folder in `include`, and the header itself in "
              "an #if __has_include(\"NAME\") line"
            : "");
    buffer_free(&errors);
    return error;
}

int log_refine_failure(void) {
    static const char phrase[] = "uses too much shared data (";
    char *numbers = strstr(segops_last_error(), phrase);
    if (!numbers)
        return SEGOPS_ERR_COMPILE;
    long used = strtol(numbers + strlen(phrase), &numbers, 16);
    long most = strtol(numbers + strcspn(numbers, "0"), NULL, 16);
    return FAIL(SEGOPS_ERR_RESOURCES, "%ld bytes of static shared memory > %ld", used, most);
}
