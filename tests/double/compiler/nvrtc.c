/* NVRTC: the real one compiles, and the recipe is attached to its cubin. What it returned for a
 * recipe is kept on disk, since tests compile the same sources again and again. */
#include "base/file.h"
#include "base/hash.h"
#include "tests/double/compiler/host_library.h"
#include "tests/double/state.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#pragma GCC visibility push(default)
#include <nvrtc.h>
#pragma GCC visibility pop

#ifndef TOOLKIT
#define TOOLKIT "/usr/local/cuda"
#endif

/* No release has this minor version, so the product never mixes these binaries with real ones. */
enum { OWN_MINOR_VERSION = 99 };

/* clang-format off */
#define FORWARDED(X) \
    X(GetErrorString) X(Version) X(GetNumSupportedArchs) X(GetSupportedArchs) X(CreateProgram) \
    X(DestroyProgram) X(CompileProgram) X(GetCUBINSize) X(GetCUBIN) X(GetProgramLogSize) \
    X(GetProgramLog) X(AddNameExpression) X(GetLoweredName)
/* clang-format on */

static struct {
#define DECLARE(name) __typeof__(nvrtc##name) *(name);
    FORWARDED(DECLARE)
#undef DECLARE
} real;

struct _nvrtcProgram { // NOLINT: the name is NVRTC's
    nvrtcProgram real;
    Buffer recipe, image;
};

static void load_real_once(void) {
    void *library = dlopen(TOOLKIT "/lib64/libnvrtc.so", RTLD_NOW | RTLD_LOCAL);
    const char *const names[] = {TOOLKIT "/lib/libnvrtc.so", "libnvrtc.so.13", "libnvrtc.so.12"};
    for (size_t i = 0; i < COUNT_OF(names) && !library; i++)
        library = dlopen(names[i], RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        report("the real NVRTC is needed: %s", dlerror());
        abort();
    }
#define FETCH(name) real.name = (__typeof__(real.name))dlsym(library, "nvrtc" #name);
    FORWARDED(FETCH)
#undef FETCH
}

static void load_real(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_real_once);
}

const char *nvrtcGetErrorString(nvrtcResult result) {
    load_real();
    return real.GetErrorString(result);
}

nvrtcResult nvrtcVersion(int *major, int *minor) {
    load_real();
    nvrtcResult result = real.Version(major, minor);
    *minor = OWN_MINOR_VERSION;
    return result;
}

nvrtcResult nvrtcGetNumSupportedArchs(int *count) {
    load_real();
    return real.GetNumSupportedArchs(count);
}

nvrtcResult nvrtcGetSupportedArchs(int *archs) {
    load_real();
    return real.GetSupportedArchs(archs);
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram *program, const char *source, const char *name,
                               int header_count, const char *const *headers,
                               const char *const *header_names) {
    load_real();
    nvrtcProgram made;
    TRY(real.CreateProgram(&made, source, name, header_count, headers, header_names));
    *program = allocate(sizeof **program);
    (*program)->real = made;
    recipe_add(&(*program)->recipe, ITEM_SOURCE, name ? name : "default_program", source);
    for (int i = 0; i < header_count; i++)
        recipe_add(&(*program)->recipe, ITEM_HEADER, header_names[i], headers[i]);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram *program) {
    if (!program || !*program)
        return NVRTC_ERROR_INVALID_PROGRAM;
    nvrtcResult result = real.DestroyProgram(&(*program)->real);
    buffer_free(&(*program)->recipe);
    buffer_free(&(*program)->image);
    free(*program);
    *program = NULL;
    return result;
}

nvrtcResult nvrtcAddNameExpression(nvrtcProgram program, const char *expression) {
    recipe_add(&program->recipe, ITEM_EXPRESSION, expression, "");
    return real.AddNameExpression(program->real, expression);
}

static void keep_log(nvrtcProgram program) {
    size_t bytes = 1;
    real.GetProgramLogSize(program->real, &bytes);
    char *log = allocate(bytes);
    real.GetProgramLog(program->real, log);
    recipe_add(&program->recipe, ITEM_LOG, "", log);
    free(log);
}

static void keep_lowered_names(nvrtcProgram program) {
    Buffer names = {0};
    Item expression;
    const char *symbol;
    EACH_ITEM(&expression, program->recipe.data, ITEM_EXPRESSION) {
        if (!real.GetLoweredName(program->real, expression.name, &symbol))
            recipe_add(&names, ITEM_LOWERED, expression.name, symbol);
    }
    buffer_append(&program->recipe, buffer_text(&names), names.length);
    buffer_free(&names);
}

static nvrtcResult compile_really(nvrtcProgram program, int count, const char *const *options) {
    nvrtcResult result = real.CompileProgram(program->real, count, options);
    keep_log(program);
    size_t bytes = 0;
    if (result || real.GetCUBINSize(program->real, &bytes) || !bytes)
        return result;
    keep_lowered_names(program);
    TRY(real.GetCUBIN(program->real, buffer_extend(&program->image, bytes)));
    recipe_attach(&program->image, &program->recipe);
    return NVRTC_SUCCESS;
}

static bool has_symbol(const Buffer *image, const char *name) {
    return image->length &&
           memmem(image->data, recipe_in(image->data) - image->data, name, strlen(name));
}

/* A source asks for a fault by defining a variable. */
static void inject_faults(const Buffer *image) {
    unsigned hang_seconds;
    {
        LOCK();
        counters.compiles++;
        hang_seconds = settings.hang_seconds;
    }
    if (has_symbol(image, "double_compile_hang"))
        sleep(hang_seconds);
    if (has_symbol(image, "double_compile_crash")) {
        prctl(PR_SET_DUMPABLE, 0);
        signal(SIGSEGV, SIG_DFL); /* a sanitizer would catch it */
        raise(SIGSEGV);
    }
    if (has_symbol(image, "double_compile_killed"))
        raise(SIGKILL);
}

static Recipe outcome(nvrtcProgram program) {
    return program->image.length ? recipe_in(program->image.data) : program->recipe.data;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char *const *options) {
    for (int i = 0; i < count; i++)
        recipe_add(&program->recipe, ITEM_OPTION, "", options[i]);
    int major = 0, minor = 0;
    real.Version(&major, &minor);
    Buffer path = {0};
    kept_path(recipe_hash(hash_word(major, minor), program->recipe.data), ".cubin", &path);
    nvrtcResult result = NVRTC_SUCCESS;
    if (access(path.data, R_OK) || file_read(path.data, SIZE_MAX, &program->image)) {
        result = compile_really(program, count, options);
        if (program->image.length && !file_make_parents(path.data))
            file_replace(path.data, program->image.data, program->image.length);
    }
    buffer_free(&path);
    inject_faults(&program->image);
    return result;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t *bytes) {
    *bytes = program->image.length;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char *cubin) {
    memcpy(cubin, buffer_text(&program->image), program->image.length);
    return NVRTC_SUCCESS;
}

static const char *log_of(nvrtcProgram program) {
    Recipe recipe = outcome(program);
    Item log;
    return recipe_next(&recipe, ITEM_LOG, &log) ? log.text : "";
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t *bytes) {
    *bytes = strlen(log_of(program)) + 1;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char *log) {
    memcpy(log, log_of(program), strlen(log_of(program)) + 1);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetLoweredName(nvrtcProgram program, const char *expression, const char **symbol) {
    Item lowered;
    EACH_ITEM(&lowered, outcome(program), ITEM_LOWERED) {
        if (!strcmp(lowered.name, expression)) {
            *symbol = lowered.text;
            return NVRTC_SUCCESS;
        }
    }
    return NVRTC_ERROR_NAME_EXPRESSION_NOT_VALID;
}
