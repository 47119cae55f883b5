#include "runtime/compile/call.h"

#include "runtime/compile/call_frame.h"
#include "runtime/compile/probe.h"

extern const Bundle call_files;

/* The library's table starts with these numbers, and then that of its entries. */
static const uint32_t table_start[] = {0x67657324, 0x2073706f, 0x6f79616c, 0x31207475};

const char call_exports[] = "{ global: " SEGOPS_CALL_ENTRY "; segops_layout; local: *; };\n";

void call_append_support(Buffer *text) {
    buffer_printf(text, "#line 1 \"<call support>\"\n");
    for (size_t i = 0; i < call_files.count; i++)
        buffer_printf(text, "%s", call_files.files[i].text);
}

/* Returns their number. */
static size_t append_types(const CompileRequest *request, Buffer *text) {
    buffer_printf(text,
                  "template <class segops_T> auto segops_declared(segops_T *segops_tag, int)\n"
                  "    -> decltype(segops_types_of(segops_tag, %s));\n"
                  "template <class segops_T> segops_no_types segops_declared(segops_T *, long);\n",
                  request->kernel);
    size_t count = 0;
    for (const char *line = request->call_types; *line; line = strchr(line, '\n') + 1, count++)
        buffer_printf(text,
                      "typedef segops_type_at<%zu, %.*s, decltype(segops_declared((int *)0, 0))> "
                      "segops_type_%zu;\n",
                      count, (int)strcspn(line, "\n"), line, count);
    return count;
}

static void append_table(const char *layout, size_t parameters, Buffer *text) {
    size_t count = parameters;
    for (const char *at = layout; at && *at; at++)
        count += *at == '\n';
    buffer_printf(
        text, "__attribute__((visibility(\"default\"))) extern const unsigned segops_layout[] = {");
    for (size_t i = 0; i < COUNT_OF(table_start); i++)
        buffer_printf(text, "%u, ", table_start[i]);
    buffer_printf(text, "%zu", count);
    for (size_t i = 0; i < parameters; i++)
        buffer_printf(
            text, ",\nsegops_field<segops_type_%zu>::segops_is, sizeof(segops_type_%zu), 0", i, i);
    probe_append_layout(layout, "offsetof", text);
    buffer_printf(text, "};\n");
}

void call_append_entry(const CompileRequest *request, Buffer *text) {
    probe_append_templates(request->layout, text);
    buffer_printf(text, "#line 1 \"<call>\"\n");
    size_t count = append_types(request, text);
    buffer_printf(text, "static void segops_invoke(void **segops_at) {\n    %s(", request->kernel);
    for (size_t i = 0; i < count; i++)
        buffer_printf(text, "%s*(segops_type_%zu *)segops_at[%zu]", i ? ", " : "", i, i);
    buffer_printf(text, "), segops_result();\n}\n"
                        "extern \"C\" __attribute__((visibility(\"default\")))\n"
                        "void " SEGOPS_CALL_ENTRY
                        "(void **segops_at, segops_call_frame *segops_frame) {\n"
                        "    segops_run(segops_invoke, segops_at, segops_frame);\n}\n");
    append_table(request->layout, count, text);
}

/* Unused code is dropped, so that the source's main() needs none of its libraries. */
void call_append_host_options(Buffer *text) {
    static const char *const launches[] = {"__cudaLaunchKernel", "cudaLaunchKernel",
                                           "cudaLaunchCooperativeKernel", "cudaLaunchKernelExC"};
    static const char *const others[] = {"cudaStreamCreate",
                                         "cudaStreamCreateWithFlags",
                                         "cudaStreamCreateWithPriority",
                                         "exit",
                                         "abort",
                                         "__assert_fail"};
    buffer_printf(
        text,
        "-fPIC\n-ffunction-sections\n-fdata-sections\n-Wl,--gc-sections,--as-needed,-z,defs,-s\n");
    for (size_t i = 0; i < COUNT_OF(launches); i++)
        buffer_printf(text, "-Wl,--wrap=%s,--wrap=%s_ptsz\n", launches[i], launches[i]);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        buffer_printf(text, "-Wl,--wrap=%s\n", others[i]);
}

static int add_code_hash(const KernelInfo *kernel, void *sum) {
    *(uint64_t *)sum += kernel->code_hash;
    return SEGOPS_OK;
}

int call_take_results(const Buffer *library, const Buffer *cubin, Compilation *job) {
    uint64_t code_hash = 0;
    uint32_t count = 0;
    if (cubin_each_kernel(cubin->data, cubin->length, add_code_hash, &code_hash))
        return FAIL(SEGOPS_ERR_IO, "the compiler's output: %s", segops_last_error());
    const char *end = library->data + library->length,
               *at = memmem(library->data, library->length, table_start, sizeof table_start);
    size_t left = at ? (size_t)(end - at) - sizeof table_start : 0;
    if (left >= sizeof count)
        memcpy(&count, end - left, sizeof count);
    if (left < sizeof count + count * sizeof(LayoutEntry))
        return FAIL(SEGOPS_ERR_COMPILE, "the options ask for something other than a library");
    buffer_append(&job->layout, end - left + sizeof count, count * sizeof(LayoutEntry));
    buffer_printf(&job->symbol, SEGOPS_CALL_ENTRY);
    buffer_append(&job->cubin, &code_hash, sizeof code_hash);
    buffer_append(&job->cubin, library->data, library->length);
    return SEGOPS_OK;
}
