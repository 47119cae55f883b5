/* Compiles in this process, with NVRTC. */
#include "runtime/compile/backend.h"
#include "runtime/compile/log.h"
#include "runtime/compile/prelude.h"
#include "runtime/compile/probe.h"
#include "runtime/compile/unit.h"
#include "runtime/cuda/toolkit.h"

#include <dlfcn.h>
#include <nvrtc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* clang-format off */
#define NVRTC_FUNCTIONS(X) \
    X(Version) X(GetNumSupportedArchs) X(GetSupportedArchs) X(GetErrorString) X(CreateProgram) \
    X(DestroyProgram) X(AddNameExpression) X(CompileProgram) X(GetProgramLogSize) \
    X(GetProgramLog) X(GetCUBINSize) X(GetCUBIN) X(GetLoweredName)
/* clang-format on */

typedef struct Nvrtc {
    CompilerInfo info; /* first, so that a Compilation leads here */
#define DECLARE(name) __typeof__(nvrtc##name) *(name);
    NVRTC_FUNCTIONS(DECLARE)
#undef DECLARE
    Arena arena;
    Words header_options;
    const struct Nvrtc *replaced; /* one that a later limit ruled out; threads may still use it */
} Nvrtc;

static bool add_header_folder(Nvrtc *nvrtc, const char *root, const char *folder,
                              const char *marker) {
    Buffer path = {0};
    buffer_printf(&path, "%s/%s/%s", root, folder, marker);
    bool found = !path.failed && access(path.data, R_OK) == 0;
    if (found)
        words_add(&nvrtc->header_options, "-I%s/%s", root, folder);
    buffer_free(&path);
    return found;
}

static bool add_toolkit_headers(Nvrtc *nvrtc, const char *root) {
    if (!root || !add_header_folder(nvrtc, root, "include", "cuda_fp16.h"))
        return false;
    add_header_folder(nvrtc, root, "include/cccl", "cuda/std/cstdint");
    return true;
}

/* Takes the headers that came with this NVRTC, else those of any toolkit. */
static void find_headers(Nvrtc *nvrtc, const char *package) {
    nvrtc->header_options.arena = &nvrtc->arena;
    if (add_toolkit_headers(nvrtc, package))
        return;
    if (add_header_folder(nvrtc, package, "../cuda_runtime/include", "cuda_fp16.h")) {
        add_header_folder(nvrtc, package, "../cuda_cccl/include", "cuda/std/cstdint");
        add_header_folder(nvrtc, package, "../cuda_nvcc/include", "crt/host_defines.h");
        return;
    }
    const char *roots[] = {secure_getenv("CUDA_HOME"), secure_getenv("CUDA_PATH"),
                           "/usr/local/cuda", "/usr"};
    for (size_t i = 0; i < COUNT_OF(roots); i++)
        if (add_toolkit_headers(nvrtc, roots[i]))
            return;
}

/* Finds what lies around the library. NVRTC asks the loader for its builtins by name alone, which
 * fails off the loader's path unless they are already open. */
static int find_companions(Nvrtc *nvrtc) {
    Dl_info module;
    if (!dladdr((void *)nvrtc->Version, &module) || !realpath(module.dli_fname, nvrtc->info.path))
        return FAIL(SEGOPS_ERR_NO_COMPILER, "cannot locate the NVRTC that was loaded");
    int folder = (int)(strrchr(nvrtc->info.path, '/') - nvrtc->info.path);
    Buffer builtins = {0}, package = {0};
    buffer_printf(&builtins, "%.*s/libnvrtc-builtins.so.%d.%d", folder, nvrtc->info.path,
                  nvrtc->info.version / 1000, nvrtc->info.version % 1000 / 10);
    buffer_printf(&package, "%.*s/..", folder, nvrtc->info.path);
    bool failed = builtins.failed || package.failed;
    if (!failed) {
        dlopen(builtins.data, RTLD_NOW | RTLD_LOCAL);
        find_headers(nvrtc, package.data);
    }
    buffer_free(&builtins);
    buffer_free(&package);
    return failed || nvrtc->header_options.failed ? FAIL_MEMORY() : SEGOPS_OK;
}

static int fetch_function(void *library, const char *name, void *slot) {
    void *function = dlsym(library, name);
    if (!function)
        return FAIL(SEGOPS_ERR_NO_COMPILER, "the library that was found as NVRTC lacks %s", name);
    memcpy(slot, &function, sizeof function);
    return SEGOPS_OK;
}

static int open_nvrtc(Nvrtc *nvrtc) {
    void *library = toolkit_open("nvrtc");
    if (!library)
        return SEGOPS_ERR_NO_COMPILER;
#define FETCH(name) TRY(fetch_function(library, "nvrtc" #name, &nvrtc->name));
    NVRTC_FUNCTIONS(FETCH)
#undef FETCH
    CompilerInfo *info = &nvrtc->info;
    int major, minor;
    if (nvrtc->Version(&major, &minor) || nvrtc->GetNumSupportedArchs(&info->target_count) ||
        info->target_count > MAX_TARGETS || nvrtc->GetSupportedArchs(info->targets))
        return FAIL(SEGOPS_ERR_NO_COMPILER, "NVRTC does not tell its version and targets");
    if (!toolkit_allows_major(major))
        return FAIL(SEGOPS_ERR_NO_COMPILER,
                    "this driver is too old for code from NVRTC %d.%d: set SEGOPS_NVRTC to the one "
                    "from CUDA 12",
                    major, minor);
    info->name = "NVRTC";
    info->version = 1000 * major + 10 * minor;
    return find_companions(nvrtc);
}

static int replace_nvrtc(const Nvrtc **current) {
    Nvrtc *nvrtc = calloc(1, sizeof *nvrtc);
    if (!nvrtc)
        return FAIL_MEMORY();
    int error = open_nvrtc(nvrtc);
    if (error) {
        arena_free(&nvrtc->arena);
        free(nvrtc);
        return error;
    }
    nvrtc->replaced = *current;
    *current = nvrtc;
    return SEGOPS_OK;
}

int nvrtc_load(const CompilerInfo **compiler) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static const Nvrtc *current;
    pthread_mutex_lock(&lock);
    bool usable = current && toolkit_allows_major(current->info.version / 1000);
    int error = usable ? SEGOPS_OK : replace_nvrtc(&current);
    if (!error)
        *compiler = &current->info;
    pthread_mutex_unlock(&lock);
    return error;
}

static int make_options(const Nvrtc *nvrtc, Compilation *job, bool minimal, Words *options) {
    words_add_defaults(options, job);
    for (size_t i = 0; i < request_option_count(job->request); i++)
        if (!option_is_target(request_option(job->request, i)))
            words_add(options, "%s", request_option(job->request, i));
    words_add(options, "--no-source-include"); /* which would be the working folder */
    words_add(options, "-default-device");
    words_add(options, "--modify-stack-limit=false"); /* it would, for the whole process */
    if (nvrtc->info.version >= 12090)
        words_add(options, "--no-cache"); /* its cache starts the driver, which breaks fork() */
    if (minimal)
        words_add(options, "--minimal");
    for (size_t i = 0; i < nvrtc->header_options.count; i++)
        words_add(options, "%s", nvrtc->header_options.items[i]);
    return options->failed ? FAIL_MEMORY() : SEGOPS_OK;
}

/* Only some results say that the request is at fault. */
static int check(const Nvrtc *nvrtc, nvrtcResult result) {
    if (result == NVRTC_ERROR_OUT_OF_MEMORY)
        return FAIL_MEMORY();
    bool is_request = result == NVRTC_ERROR_COMPILATION || result == NVRTC_ERROR_INVALID_OPTION ||
                      result == NVRTC_ERROR_NAME_EXPRESSION_NOT_VALID;
    return result ? FAIL(is_request ? SEGOPS_ERR_COMPILE : SEGOPS_ERR_NO_COMPILER, "NVRTC: %s",
                         nvrtc->GetErrorString(result))
                  : SEGOPS_OK;
}

static int fail_compile(const Nvrtc *nvrtc, nvrtcProgram program, nvrtcResult result,
                        Arena *arena) {
    size_t bytes = 0;
    if (nvrtc->GetProgramLogSize(program, &bytes) || bytes <= 1)
        return check(nvrtc, result);
    char *log = arena_alloc(arena, bytes + 1, 1);
    if (!log)
        return FAIL_MEMORY();
    TRY(check(nvrtc, nvrtc->GetProgramLog(program, log)));
    int error = log_machine_error(log);
    error = error ? error : check(nvrtc, result);
    bool may_be_host_code =
        strstr(log, "open source file") || strstr(log, "host function") || strstr(log, "__host__");
    if (strstr(log, "unrecognized option"))
        return log_fail(error, log, "options of nvcc need `compiler: nvcc`");
    return log_fail(error, log,
                    may_be_host_code ? "NVRTC takes no host code and few standard headers; "
                                       "`compiler: nvcc` takes any .cu file"
                                     : NULL);
}

/* The report is only declared, so the cubin holds nothing of it. Before the compile this asks for
 * each, and after it fetches them. */
static int visit_reports(const Nvrtc *nvrtc, nvrtcProgram program, Compilation *job, bool fetch) {
    for (size_t i = 0; i < probe_count(job); i++) {
        char name[64];
        const char *lowered;
        snprintf(name, sizeof name, PROBE_REPORT "<" PROBE_TYPES ">", i);
        TRY(check(nvrtc, fetch ? nvrtc->GetLoweredName(program, name, &lowered)
                               : nvrtc->AddNameExpression(program, name)));
        if (fetch)
            buffer_printf(&job->reports, "%s\n", lowered);
    }
    return SEGOPS_OK;
}

static int build(const Nvrtc *nvrtc, nvrtcProgram program, Compilation *job, bool minimal) {
    const char *instance = job->request->instance, *symbol = "";
    Words options = {.arena = &job->arena};
    TRY(make_options(nvrtc, job, minimal, &options));
    if (instance)
        TRY(check(nvrtc, nvrtc->AddNameExpression(program, instance)));
    TRY(visit_reports(nvrtc, program, job, false));
    nvrtcResult result = nvrtc->CompileProgram(program, (int)options.count, options.items);
    if (result)
        return fail_compile(nvrtc, program, result, &job->arena);
    if (instance)
        TRY(check(nvrtc, nvrtc->GetLoweredName(program, instance, &symbol)));
    TRY(visit_reports(nvrtc, program, job, true));
    size_t bytes;
    TRY(check(nvrtc, nvrtc->GetCUBINSize(program, &bytes)));
    char *cubin = buffer_extend(&job->cubin, bytes);
    if (!cubin)
        return FAIL_MEMORY();
    buffer_printf(&job->symbol, "%s", symbol);
    return bytes ? check(nvrtc, nvrtc->GetCUBIN(program, cubin)) : SEGOPS_OK;
}

static int attempt(const Nvrtc *nvrtc, const char *text, const Unit *unit, Compilation *job,
                   bool minimal) {
    nvrtcProgram program;
    buffer_clear(&job->symbol);
    buffer_clear(&job->cubin);
    buffer_clear(&job->reports);
    TRY(check(nvrtc, nvrtc->CreateProgram(&program, text, "segops_unit.cu", (int)unit->count,
                                          unit->texts, unit->names)));
    int error = build(nvrtc, program, job, minimal);
    nvrtc->DestroyProgram(&program);
    return error;
}

/* --minimal gives the same code sooner, but leaves out textures and the device runtime. So a
 * source that the front end refuses gets a second try without it, and is remembered. */
static int compile_text(const Nvrtc *nvrtc, const char *text, const Unit *unit, Compilation *job) {
    static _Atomic uint64_t last_full_source = UINT64_MAX;
    uint64_t hash = job->request->source->hash;
    if (nvrtc->info.version >= 12040 && atomic_load(&last_full_source) != hash) {
        int error = attempt(nvrtc, text, unit, job, true);
        if (error != SEGOPS_ERR_COMPILE || strncmp(segops_last_error(), "ptxas", 5) == 0)
            return error;
    }
    TRY(attempt(nvrtc, text, unit, job, false));
    atomic_store(&last_full_source, hash);
    return SEGOPS_OK;
}

int nvrtc_compile(Compilation *job) {
    Unit unit;
    TRY(unit_make(job, &standard_headers, &unit));
    Buffer text = {0};
    prelude_append(job->request->source, &text);
    buffer_printf(&text, "%s", unit.root);
    probe_append(job, &text);
    if (probe_count(job))
        buffer_printf(&text, "template <class> __global__ void " PROBE_REPORT "();\n");
    int error = buffer_check(&text);
    if (!error)
        error = compile_text((const Nvrtc *)job->compiler, text.data, &unit, job);
    buffer_free(&text);
    return error;
}
