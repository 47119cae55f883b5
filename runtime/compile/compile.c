#include "runtime/compile/compile.h"

#include "runtime/compile/backend.h"
#include "runtime/compile/log.h"
#include "runtime/compile/probe.h"
#include "runtime/compile/signatures.h"

int compiler_load(Compiler which, const CompilerInfo **compiler) {
    return which == COMPILER_NVCC ? nvcc_load(compiler) : nvrtc_load(compiler);
}

int compiler_version(Compiler compiler, int *version) {
    const CompilerInfo *info;
    TRY(compiler_load(compiler, &info));
    *version = info->version;
    return SEGOPS_OK;
}

int compiler_oldest_target(Compiler compiler, int *cc) {
    const CompilerInfo *info;
    TRY(compiler_load(compiler, &info));
    *cc = target_oldest(info);
    return SEGOPS_OK;
}

static int run_backend(Compilation *job) {
    Buffer *results[] = {&job->symbol, &job->cubin, &job->layout, &job->reports, &job->notes};
    for (size_t i = 0; i < COUNT_OF(results); i++)
        buffer_clear(results[i]);
    TRY(job->request->source->compiler == COMPILER_NVCC ? nvcc_compile(job) : nvrtc_compile(job));
    for (size_t i = 0; i < COUNT_OF(results); i++)
        TRY(buffer_check(results[i]));
    return SEGOPS_OK;
}

int compilation_run(Compilation *job) {
    TRY(compiler_load(job->request->source->compiler, &job->compiler));
    TRY(target_choose(job));
    int error = run_backend(job);
    if (error == SEGOPS_ERR_COMPILE && target_retry(job))
        error = run_backend(job);
    TRY(error == SEGOPS_ERR_COMPILE ? log_refine_failure() : error);
    if (job->request->layout && !job->request->call_types)
        TRY(probe_read_layout(buffer_text(&job->reports), &job->layout));
    if (job->cubin.length == 0)
        return FAIL(SEGOPS_ERR_COMPILE, "%s: the options ask for something other than a cubin",
                    job->request->source->file.path);
    return SEGOPS_OK;
}

void compilation_free(Compilation *job) {
    arena_free(&job->arena);
    buffer_free(&job->symbol);
    buffer_free(&job->cubin);
    buffer_free(&job->layout);
    buffer_free(&job->reports);
    buffer_free(&job->notes);
}

int compile_with_notes(const CompileRequest *request, Buffer *binary, Buffer *notes) {
    static const char padding[BINARY_ALIGNMENT] = {0};
    Compilation job = {.request = request, .probed = ""};
    Buffer types = {0};
    int error = request->kernel && !request->call_types ? compilation_run_typed(&job, &types)
                                                        : compilation_run(&job);
    if (!error) {
        buffer_append(binary, buffer_text(&job.symbol), job.symbol.length);
        buffer_append(binary, padding, BINARY_ALIGNMENT - job.symbol.length % BINARY_ALIGNMENT);
        buffer_append(binary, job.cubin.data, job.cubin.length);
        if (job.layout.length)
            trailer_append(TRAILER_LAYOUT, &job.layout, binary);
        buffer_append(binary, buffer_text(&types), types.length);
        buffer_append(notes, buffer_text(&job.notes), job.notes.length);
        error = buffer_check(binary);
    }
    buffer_free(&types);
    compilation_free(&job);
    return error;
}

int compile_binary(const CompileRequest *request, Buffer *binary) {
    Buffer notes = {0};
    int error = compile_with_notes(request, binary, &notes);
    buffer_free(&notes);
    return error;
}
