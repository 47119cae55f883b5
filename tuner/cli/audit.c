/* segtune audit: which kernels of .cu files or cubins would fail to launch with a block size. */
#include "base/file.h"
#include "runtime/compile/compile.h"
#include "runtime/compile/cubin.h"
#include "runtime/compile/demangle.h"
#include "runtime/space/files.h"
#include "runtime/space/options.h"
#include "tuner/cli/commands.h"
#include "tuner/store/listing.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_FILE_BYTES = 1 << 30 };

typedef struct {
    Gpu gpu;
    int block;
    const char *const *options; /* for nvcc */
    size_t option_count;
    Reading reading;
    Source settings;  /* what those and the environment come to */
    const char *path; /* of the file at hand */
    bool noted;       /* that its figures are estimates */
    json_t *kernels, *notes;
    int failures;
} Audit;

static json_t *source_name(const char *symbol) {
    char *name = symbol_demangle(symbol);
    json_t *string = json_of_bytes(name ? name : symbol);
    free(name);
    return string;
}

static void note_estimate(Audit *audit, int compiled_cc, const char *reason) {
    Buffer note = {0};
    buffer_printf(&note, "%s: the figures are an ESTIMATE from code for sm_%d, not sm_%d, as %s",
                  audit->path, compiled_cc, audit->gpu.cc, reason);
    json_array_append_new(audit->notes, json_of_bytes(buffer_text(&note)));
    buffer_free(&note);
    audit->noted = true;
}

static int audit_kernel(const KernelInfo *compiled, void *user) {
    Audit *audit = user;
    bool estimate = !cubin_runs_on(compiled->cc, audit->gpu.cc);
    if (estimate && !audit->noted)
        note_estimate(audit, compiled->cc, "this cubin itself does not load on that GPU");
    KernelInfo kernel = *compiled;
    kernel.cc = audit->gpu.cc;
    bool fits = kernel_check_fit(&kernel, &audit->gpu, audit->block, 0) == SEGOPS_OK;
    audit->failures += !fits;
    json_t *row =
        json_pack("{so so so si si si si sb ss? sb}", "name", source_name(kernel.symbol), "symbol",
                  json_of_bytes(kernel.symbol), "file", json_of_bytes(audit->path), "registers",
                  kernel.registers, "shared_bytes", kernel.static_shared, "local_bytes",
                  kernel.local_bytes, "largest_block", kernel_max_threads(&kernel, &audit->gpu),
                  "fits", fits, "reason", fits ? NULL : segops_last_error(), "estimate", estimate);
    return json_array_append_new(audit->kernels, row) ? FAIL_MEMORY() : SEGOPS_OK;
}

/* Where nvcc is too new for the GPU, its oldest target gives an estimate. */
static int compile_for_gpu(Audit *audit, const Source *source, Buffer *binary) {
    CompileRequest request = {.source = source, .cc = audit->gpu.cc};
    int oldest;
    TRY(compiler_oldest_target(COMPILER_NVCC, &oldest));
    int error = compile_binary(&request, binary);
    if (error != SEGOPS_ERR_NO_COMPILER || request.cc >= oldest)
        return error;
    note_estimate(audit, oldest, segops_last_error());
    request.cc = oldest;
    return compile_binary(&request, binary);
}

static int audit_source(Audit *audit, Source source) {
    Buffer binary = {0};
    int error = compile_for_gpu(audit, &source, &binary);
    if (!error) /* with no instance, only padding comes before the cubin */
        error = cubin_each_kernel(binary.data + BINARY_ALIGNMENT, binary.length - BINARY_ALIGNMENT,
                                  audit_kernel, audit);
    buffer_free(&binary);
    return error;
}

/* nvcc reads the file where it lies, so its includes mean what they do in the user's build. */
static int audit_in_place(Audit *audit, const char *path) {
    char text[PATH_MAX + 16];
    snprintf(text, sizeof text, "#include \"%s\"\n", path);
    Source source = audit->settings;
    source.file = (MemoryFile){"<audit>", text, strlen(text)};
    return audit_source(audit, source);
}

/* nvcc cannot read UTF-16, so it gets a copy, and the original's folder for includes. */
static int audit_copy(Audit *audit, const char *path, const Buffer *contents) {
    Source source = audit->settings;
    char folder[PATH_MAX + 32];
    snprintf(folder, sizeof folder, HOST_OPTION "-iquote%.*s/", (int)(strrchr(path, '/') - path),
             path);
    const char **options =
        arena_alloc(&audit->reading.arena, source.option_count + 1, sizeof *options);
    if (!options)
        return FAIL_MEMORY();
    options[0] = folder;
    for (size_t i = 0; i < source.option_count; i++)
        options[i + 1] = source.options[i];
    source.options = options;
    source.option_count++;
    Buffer text = {0};
    int error = text_decode(audit->path, contents->data, contents->length, &text);
    source.file = (MemoryFile){path, text.data, text.length};
    if (!error)
        error = audit_source(audit, source);
    buffer_free(&text);
    return error;
}

static int audit_text(Audit *audit, const Buffer *contents) {
    char path[PATH_MAX];
    if (!realpath(audit->path, path) || strpbrk(path, "\"\n"))
        return FAIL(SEGOPS_ERR_ARGUMENT, "%s has no path that nvcc can read", audit->path);
    return text_is_utf16(contents->data, contents->length) ? audit_copy(audit, path, contents)
                                                           : audit_in_place(audit, path);
}

static int audit_file(Audit *audit, const char *path) {
    Buffer contents = {0};
    audit->path = path;
    audit->noted = false;
    int error = file_read(path, MAX_FILE_BYTES, &contents);
    if (!error && (text_is_utf16(contents.data, contents.length) ||
                   !memchr(contents.data, '\0', contents.length))) {
        error = audit_text(audit, &contents);
    } else if (!error) {
        error = cubin_each_kernel(contents.data, contents.length, audit_kernel, audit);
        if (error)
            error_set("%s: %s; audit reads .cu files, and what `nvcc -cubin` makes", path,
                      segops_last_error());
    }
    buffer_free(&contents);
    return error;
}

static void read_options(void *context) {
    Audit *audit = context;
    Options options = {.reading = &audit->reading,
                       .place = {"the command line", 1, 1},
                       .compiler = COMPILER_NVCC,
                       .folder = "",
                       .is_trusted = true};
    options_add(&options, audit->options, audit->option_count);
    for (Option *option = options.items; option && option < options.items + options.count; option++)
        if (option->kind == OPTION_PRE_INCLUDE && access(option->text, F_OK) == 0)
            option->text = path_working(&audit->reading, option->text);
    audit->settings.compiler = COMPILER_NVCC;
    options_apply(&options, &audit->settings);
}

static int run_audit(const Cli *cli, Audit *audit) {
    int files = 0;
    while (files < cli->operand_count && cli->operands[files][0] != '-')
        files++;
    if (!cli->block || !cli->gpu || files == 0)
        return FAIL(SEGOPS_ERR_ARGUMENT, "audit needs a file, --block N and --gpu NAME");
    int64_t block;
    TRY(cli_integer("--block", cli->block, 1, INT_MAX, &block));
    TRY(gpu_by_name(cli->gpu, &audit->gpu));
    audit->block = (int)block;
    audit->options = (const char *const *)cli->operands + files;
    audit->option_count = (size_t)(cli->operand_count - files);
    TRY(reading_try(&audit->reading, read_options, audit));
    for (int i = 0; i < files; i++)
        TRY(audit_file(audit, cli->operands[i]));
    if (json_array_size(audit->kernels) == 0)
        return FAIL(SEGOPS_ERR_ARGUMENT,
                    "no kernel was found; a template counts only where a file instantiates it");
    return SEGOPS_OK;
}

static const char *text_of(const json_t *row, const char *key) {
    return json_string_value(json_object_get(row, key));
}

static int number_of(const json_t *row, const char *key) {
    return (int)json_integer_value(json_object_get(row, key));
}

static void print_kernels(const Audit *audit, bool fitting) {
    size_t i;
    json_t *row;
    json_array_foreach(audit->kernels, i, row) {
        if (json_is_true(json_object_get(row, "fits")) != fitting)
            continue;
        printf("%-5s %9d %12d %13d  %s\n", fitting ? "ok" : "FAILS", number_of(row, "registers"),
               number_of(row, "shared_bytes"), number_of(row, "largest_block"),
               text_of(row, "name"));
        if (!fitting)
            printf("      %s: %s\n", text_of(row, "file"), text_of(row, "reason"));
    }
}

static void print_audit(const Audit *audit) {
    printf("%-5s %9s %12s %13s  %s\n", "", "registers", "shared bytes", "largest block", "kernel");
    print_kernels(audit, true);
    print_kernels(audit, false);
    printf("\n%d of %zu kernels would fail to launch with %d threads on %s.\n", audit->failures,
           json_array_size(audit->kernels), audit->block, audit->gpu.name);
    for (size_t i = 0; i < json_array_size(audit->notes); i++)
        printf("%s.\n", json_string_value(json_array_get(audit->notes, i)));
}

int command_audit(const Cli *cli) {
    Audit audit = {
        .reading.file = "the command line", .kernels = json_array(), .notes = json_array()};
    int error = run_audit(cli, &audit);
    if (!error && cli->json)
        cli_print_json(json_pack("{ss si si sO sO}", "gpu", audit.gpu.name, "block", audit.block,
                                 "failures", audit.failures, "kernels", audit.kernels, "notes",
                                 audit.notes));
    else if (!error)
        print_audit(&audit);
    reading_free(&audit.reading);
    json_decref(audit.kernels);
    json_decref(audit.notes);
    return error ? cli_fail(cli, error) : audit.failures ? EXIT_FAILED : EXIT_DONE;
}
