#include "runtime/compile/compile.h"

#include "runtime/compile/backend.h"
#include "runtime/compile/cubin.h"

int compiler_load(Compiler which, const CompilerInfo **compiler) {
    return which == COMPILER_NVCC ? nvcc_load(compiler) : nvrtc_load(compiler);
}

int compiler_version(Compiler compiler, int *version) {
    const CompilerInfo *info;
    TRY(compiler_load(compiler, &info));
    *version = info->version;
    return SEGOPS_OK;
}

static int oldest_target(const CompilerInfo *compiler) {
    int oldest = INT_MAX;
    for (int i = 0; i < compiler->target_count; i++)
        if (compiler->targets[i] < oldest)
            oldest = compiler->targets[i];
    return oldest;
}

int compiler_oldest_target(Compiler compiler, int *cc) {
    const CompilerInfo *info;
    TRY(compiler_load(compiler, &info));
    *cc = oldest_target(info);
    return SEGOPS_OK;
}

static int choose_target(Compilation *job) {
    const CompilerInfo *compiler = job->compiler;
    int cc = job->request->cc;
    for (int i = 0; i < compiler->target_count; i++)
        if (cubin_runs_on(compiler->targets[i], cc) && compiler->targets[i] > job->target)
            job->target = compiler->targets[i];
    if (job->target)
        return SEGOPS_OK;
    bool too_new = cc < oldest_target(compiler);
    return FAIL(SEGOPS_ERR_NO_COMPILER,
                "%s %d.%d cannot compile for compute capability %d.%d: set %s to %s",
                compiler->name, compiler->version / 1000, compiler->version % 1000 / 10, cc / 10,
                cc % 10, job->request->source->compiler == COMPILER_NVCC ? "NVCC" : "SEGOPS_NVRTC",
                too_new ? "the one from CUDA 12" : "a newer one");
}

int compilation_run(Compilation *job) {
    Compiler which = job->request->source->compiler;
    TRY(compiler_load(which, &job->compiler));
    TRY(choose_target(job));
    Buffer *results[] = {&job->symbol, &job->cubin, &job->reports, &job->notes};
    for (size_t i = 0; i < COUNT_OF(results); i++)
        buffer_clear(results[i]);
    TRY(which == COMPILER_NVCC ? nvcc_compile(job) : nvrtc_compile(job));
    for (size_t i = 0; i < COUNT_OF(results); i++)
        TRY(buffer_check(results[i]));
    if (job->cubin.length == 0)
        return FAIL(SEGOPS_ERR_COMPILE, "%s: the options ask for something other than a cubin",
                    job->request->source->file.path);
    return SEGOPS_OK;
}

void compilation_free(Compilation *job) {
    arena_free(&job->arena);
    buffer_free(&job->symbol);
    buffer_free(&job->cubin);
    buffer_free(&job->reports);
    buffer_free(&job->notes);
}

int compile_with_notes(const CompileRequest *request, Buffer *binary, Buffer *notes) {
    static const char padding[BINARY_ALIGNMENT] = {0};
    Compilation job = {.request = request, .probed = ""};
    Buffer types = {0};
    int error = request->kernel ? compilation_run_typed(&job, &types) : compilation_run(&job);
    if (!error) {
        buffer_append(binary, buffer_text(&job.symbol), job.symbol.length);
        buffer_append(binary, padding, BINARY_ALIGNMENT - job.symbol.length % BINARY_ALIGNMENT);
        buffer_append(binary, job.cubin.data, job.cubin.length);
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
