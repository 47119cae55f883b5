/* Which architecture a request is compiled for. A binary's key has the GPU's compute capability, so
 * one for sm_90a reaches no other. */
#include "runtime/compile/backend.h"
#include "runtime/compile/cubin.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_SPECIFIC_CC = 90 };

int target_oldest(const CompilerInfo *compiler) {
    int oldest = INT_MAX;
    for (int i = 0; i < compiler->target_count; i++)
        if (compiler->targets[i] < oldest)
            oldest = compiler->targets[i];
    return oldest;
}

static bool has_any(const char *text, const char *const *words, size_t count) {
    for (size_t i = 0; text && i < count; i++)
        if (strstr(text, words[i]))
            return true;
    return false;
}

/* Code that tests for the specific target compiles without it too, but often to a trap. Other code
 * keeps the plain target, whose limits are those of the user's own build. */
static bool mentions_specific_target(const Source *source) {
    static const char *const words[] = {"__CUDA_ARCH_FEAT_SM",
                                        "__CUDA_ARCH_SPECIFIC__",
                                        "__CUDA_ARCH_FAMILY_SPECIFIC__",
                                        "wgmma.",
                                        "tcgen05.",
                                        "<cute/",
                                        "\"cute/",
                                        "<cutlass/",
                                        "\"cutlass/"};
    for (size_t i = 0; i <= source->header_count; i++)
        if (has_any(source_file_at(source, i)->text, words, COUNT_OF(words)))
            return true;
    return false;
}

static bool may_be_specific(const Compilation *job) {
    return job->target == job->request->cc && job->target >= FIRST_SPECIFIC_CC &&
           !job->target_suffix[0];
}

/* Takes the best that runs on the GPU. Where none does, the driver would compile the PTX of an
 * older one, so then the target stays open. */
static int choose_listed(Compilation *job) {
    const CompileRequest *request = job->request;
    const char *unusable = NULL;
    bool has_older = false;
    for (size_t i = 0; i < request_option_count(request); i++) {
        const char *option = request_option(request, i);
        if (!option_is_target(option))
            continue;
        char *suffix;
        int cc = (int)strtol(option + strlen(TARGET_OPTION), &suffix, 10);
        bool runs = *suffix == 'a' ? cc == request->cc : cubin_runs_on(cc, request->cc);
        has_older |= !*suffix && cc <= request->cc;
        unusable = strchr(option, '=') + 1;
        if (runs && (cc > job->target || (cc == job->target && *suffix))) {
            job->target = cc;
            job->target_suffix[0] = *suffix;
        }
    }
    if (unusable && !job->target && !has_older)
        return FAIL(SEGOPS_ERR_RESOURCES,
                    "code for %s does not run on sm_%d, and the options name no target that does",
                    unusable, request->cc);
    return SEGOPS_OK;
}

int target_choose(Compilation *job) {
    const CompilerInfo *compiler = job->compiler;
    int cc = job->request->cc;
    if (!job->target)
        TRY(choose_listed(job));
    if (job->target)
        return SEGOPS_OK;
    for (int i = 0; i < compiler->target_count; i++)
        if (cubin_runs_on(compiler->targets[i], cc) && compiler->targets[i] > job->target)
            job->target = compiler->targets[i];
    if (may_be_specific(job) && mentions_specific_target(job->request->source))
        job->target_suffix[0] = 'a';
    if (job->target)
        return SEGOPS_OK;
    bool too_new = cc < target_oldest(compiler);
    return FAIL(SEGOPS_ERR_NO_COMPILER,
                "%s %d.%d cannot compile for compute capability %d.%d: set %s to %s",
                compiler->name, compiler->version / 1000, compiler->version % 1000 / 10, cc / 10,
                cc % 10, job->request->source->compiler == COMPILER_NVCC ? "NVCC" : "SEGOPS_NVRTC",
                too_new ? "the one from CUDA 12" : "a newer one");
}

/* The second phrase is from the names that libcu++ leaves undefined. */
bool target_retry(Compilation *job) {
    static const char *const phrases[] = {"not supported on .target", "_is_not_supported_before_SM",
                                          "_is_only_supported_on_SM"};
    if (!may_be_specific(job) || !has_any(segops_last_error(), phrases, COUNT_OF(phrases)))
        return false;
    job->target_suffix[0] = 'a';
    return true;
}
