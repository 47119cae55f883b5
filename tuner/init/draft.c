#include "tuner/init/draft.h"

#include "runtime/space/space.h"
#include "tuner/init/op_draft.h"
#include "tuner/init/op_text.h"

enum { MOST_ERROR_LINES = 6 };

static const char *quoted(Reading *reading, const char *text) {
    buffer_append(&reading->scratch, "\"", 1);
    for (const char *at = text; *at; at++)
        buffer_printf(&reading->scratch,
                      (unsigned char)*at < ' ' ? "\\x%02x"
                      : strchr("\"\\", *at)    ? "\\%c"
                                               : "%c",
                      *at);
    buffer_append(&reading->scratch, "\"", 1);
    return reading_take_scratch(reading);
}

const char *draft_settings(Reading *reading, const char *source, const char *const *options,
                           int option_count) {
    const char *text = reading_format(reading, "source: %s\n", quoted(reading, source));
    for (int i = 0; i < option_count; i++) {
        const char *option = quoted(reading, options[i]);
        ADD(reading, text, "%s%s%s", i ? ", " : "options: [", option,
            i + 1 == option_count ? "]\n" : "");
    }
    return text;
}

static const char *compiler_lines(Reading *reading, const Compiled *compiled) {
    if (!compiled->error)
        return compiled->source->compiler == COMPILER_NVCC ? "compiler: nvcc\n" : "";
    Buffer *text = &reading->scratch;
    buffer_printf(text,
                  "# The source did not compile, so no type is known. Run init again with the "
                  "options of\n# your build, such as `-- -I../include`.\n#   ");
    int lines = 0;
    for (const char *at = compiled->error; *at && (lines += *at == '\n') < MOST_ERROR_LINES; at++)
        buffer_printf(text, *at == '\n' ? "%c#   " : (*at < ' ' || *at > '~') ? "?" : "%c", *at);
    buffer_printf(text, "\ncompiler: " FILL_IN "\n");
    return reading_take_scratch(reading);
}

/* Nests an op's keys under `ops`. A comment is kept where it first comes. */
static const char *nested(Reading *reading, const char *text, const char *before) {
    for (const char *end; (end = strchr(text, '\n')); text = end + 1)
        if (end > text &&
            (*text != '#' || !memmem(before, strlen(before), text, (size_t)(end - text))))
            buffer_printf(&reading->scratch, "    %.*s\n", (int)(end - text), text);
    return reading_take_scratch(reading);
}

static _Noreturn void fail_without_ops(Reading *reading, const Compiled *compiled,
                                       Kernels kernels) {
    const char *cause = kernels.count     ? "a space cannot pass so many parameters"
                        : compiled->error ? compiled->error
                                          : "it defines no __global__ function";
    reading_escape(reading, FAIL(SEGOPS_ERR_ARGUMENT, "%s has no kernel to write a space for: %s",
                                 reading->file, cause));
}

const char *draft_space(Reading *reading, const Survey *survey, const Compiled *compiled,
                        const char *settings) {
    const char *
        top =
           "# A draft from `segtune init`, with what the compiler and the source's launches tell.\n"
           "# `segtune check` lists what is left to fill in; docs/spaces.md has every key.\n",
       *ops = "", *name = NULL, *keys = NULL;
    Kernels kernels = kernels_list(reading, survey, compiled);
    kernels_find_types(reading, compiled, kernels);
    OpText names = {.reading = reading};
    int count = 0;
    if (kernels.count == MAX_OPS)
        ADD(reading, top, "# A file holds %d ops, so any further kernels are left out.\n", MAX_OPS);
    for (int i = 0; i < kernels.count; i++) {
        const Kernel *kernel = &kernels.items[i];
        const char *own_name = op_text_claim(&names, kernel->short_name);
        if (kernel->arg_count > MAX_KERNEL_ARGS) {
            ADD(reading, top, "# %s is left out, as it has over %d parameters.\n", own_name,
                MAX_KERNEL_ARGS);
            continue;
        }
        name = own_name;
        keys = op_draft(reading, survey, compiled, kernel);
        const char *lines = nested(reading, keys, ops);
        ADD(reading, ops, "\n  %s:\n%s", name, lines);
        count++;
    }
    if (count == 0)
        fail_without_ops(reading, compiled, kernels);
    const char *compiler = compiler_lines(reading, compiled);
    if (count == 1)
        return reading_format(reading, "%sop: %s\n%s%s%s", top, name, settings, compiler, keys);
    return reading_format(reading, "%s%s%s\nops:%s", top, settings, compiler, ops);
}
