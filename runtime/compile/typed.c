/* Compiles with a probe for each kernel that a step can name. Which plain kernels a file has shows
 * only in its cubin, so the first compile guesses, and a wrong guess costs another. */
#include "base/hash.h"
#include "runtime/compile/backend.h"
#include "runtime/compile/demangle.h"
#include "runtime/compile/probe.h"
#include "runtime/compile/signatures.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* What worked for a recent source, which its next configuration starts from. */
typedef struct {
    uint64_t source, kernels; /* hashes; the second is of the names that its cubin had */
    char probed[4096];
} Guess;

static Guess guesses[16];
static pthread_mutex_t guess_lock = PTHREAD_MUTEX_INITIALIZER;

static void exchange_guess(Guess *guess, bool store) {
    Guess *kept = &guesses[guess->source % COUNT_OF(guesses)];
    pthread_mutex_lock(&guess_lock);
    if (store)
        *kept = *guess;
    else if (kept->source == guess->source)
        *guess = *kept;
    pthread_mutex_unlock(&guess_lock);
}

static int list_kernel(const KernelInfo *kernel, void *names) {
    if (kernel_source_name(kernel->symbol, names))
        buffer_printf(names, "\n");
    return buffer_check(names);
}

/* The names live as long as the job. */
static int list_kernels(Compilation *job, const Buffer *cubin, const char **names) {
    Buffer list = {0};
    int error = cubin_each_kernel(cubin->data, cubin->length, list_kernel, &list);
    *names = arena_string(&job->arena, buffer_text(&list));
    buffer_free(&list);
    if (error == SEGOPS_ERR_ARGUMENT)
        return FAIL(SEGOPS_ERR_IO, "the compiler's output: %s", segops_last_error());
    return error || *names ? error : FAIL_MEMORY();
}

static int run_with(Compilation *job, const char *probed) {
    job->probed = probed;
    return probed ? compilation_run(job) : FAIL_MEMORY();
}

static const char *as_line(Compilation *job, const char *name, size_t length) {
    char *line = arena_alloc(&job->arena, length + 2, 1);
    if (line)
        *(char *)mempcpy(line, name, length) = '\n';
    return line;
}

/* Leaves out the kernels whose probes do not compile. */
static int keep_nameable(Compilation *job, Compilation *trial, const char **names) {
    char *kept = arena_alloc(&job->arena, strlen(*names) + 1, 1), *end = kept;
    if (!kept)
        return FAIL_MEMORY();
    for (const char *name = *names, *next; *name; name = next) {
        next = strchr(name, '\n') + 1;
        int error = run_with(trial, as_line(job, name, (size_t)(next - name) - 1));
        if (error && error != SEGOPS_ERR_COMPILE)
            return error;
        end = error ? end : mempcpy(end, name, (size_t)(next - name));
    }
    *names = kept;
    return run_with(trial, kept);
}

typedef struct {
    const Compilation *job;
    const char *names;
    Buffer name, lines;
} Overloads;

static int count_lines(const char *lines, const char *wanted) {
    int count = 0;
    for (size_t length; *lines; lines += length + 1) {
        length = strcspn(lines, "\n");
        count += length == strlen(wanted) && strncmp(lines, wanted, length) == 0;
    }
    return count;
}

/* Picks the kernel from the functions of its name by a cast, which the compiler checks. Of several
 * kernels with one name, a step can name only the extern "C" one. */
static int list_overload(const KernelInfo *kernel, void *user) {
    static const char unnamed[] = "(anonymous namespace)::";
    Overloads *overloads = user;
    const Buffer *cubin = &overloads->job->cubin;
    buffer_clear(&overloads->name);
    if (!kernel_source_name(kernel->symbol, &overloads->name))
        return SEGOPS_OK;
    const char *name = buffer_text(&overloads->name);
    bool is_shared = count_lines(overloads->names, name) > 1;
    if (is_shared && memmem(cubin->data, cubin->length, kernel->symbol, strlen(kernel->symbol) + 1))
        return SEGOPS_OK;
    char *signature = symbol_demangle(kernel->symbol);
    for (char *at; signature && (at = strstr(signature, unnamed));)
        memset(at, ' ', strlen(unnamed));
    buffer_printf(&overloads->lines, "%s%s", is_shared ? "::" : "", name);
    if (signature)
        buffer_printf(&overloads->lines, "\tstatic_cast<void (*)%s>(%s)", strchrnul(signature, '('),
                      name);
    buffer_printf(&overloads->lines, "\n");
    free(signature);
    return buffer_check(&overloads->name);
}

static int list_overloads(Compilation *job, const Buffer *cubin, const char **names) {
    Overloads overloads = {.job = job, .names = *names};
    int error = cubin_each_kernel(cubin->data, cubin->length, list_overload, &overloads);
    *names =
        overloads.lines.failed ? NULL : arena_string(&job->arena, buffer_text(&overloads.lines));
    buffer_free(&overloads.name);
    buffer_free(&overloads.lines);
    return error || *names ? error : FAIL_MEMORY();
}

/* For kernels that are overloaded, or extern "C" in a namespace. With C++ linkage, a symbol shows
 * both its namespace and its parameters. */
static int probe_by_symbols(Compilation *job, Compilation *trial, const char **names) {
    trial->drops_c_linkage = true;
    int error = run_with(trial, "");
    trial->drops_c_linkage = false;
    if (error && error != SEGOPS_ERR_COMPILE)
        return error;
    const Buffer *cubin = error ? &job->cubin : &trial->cubin;
    TRY(list_kernels(job, cubin, names));
    TRY(list_overloads(job, cubin, names));
    error = run_with(trial, *names);
    return error == SEGOPS_ERR_COMPILE ? keep_nameable(job, trial, names) : error;
}

/* Replaces the job's reports with those of another compile. */
static int probe_again(Compilation *job, const char *names) {
    Compilation trial = {.request = job->request};
    int error = run_with(&trial, names);
    if (error == SEGOPS_ERR_COMPILE)
        error = probe_by_symbols(job, &trial, &names);
    if (!error) {
        Buffer earlier = job->reports;
        job->probed = names;
        job->reports = trial.reports;
        trial.reports = earlier;
    }
    compilation_free(&trial);
    return error;
}

static int run_with_all_probes(Compilation *job) {
    const CompileRequest *request = job->request;
    Guess guess = {.source = request->source->hash};
    if (!request->instance)
        exchange_guess(&guess, false);
    int error =
        run_with(job, *guess.probed ? arena_string(&job->arena, guess.probed)
                                    : as_line(job, request->kernel, strlen(request->kernel)));
    if (error == SEGOPS_ERR_COMPILE && strstr(segops_last_error(), PROBE_FILE))
        error = run_with(job, "");
    if (error || request->instance)
        return error;
    const char *names;
    TRY(list_kernels(job, &job->cubin, &names));
    uint64_t kernels = hash_string(0, names);
    if (!*names || !strcmp(names, job->probed) || (*job->probed && kernels == guess.kernels))
        return SEGOPS_OK;
    TRY(probe_again(job, names));
    guess.kernels = kernels;
    if (strlen(job->probed) < sizeof guess.probed) {
        memcpy(guess.probed, job->probed, strlen(job->probed) + 1);
        exchange_guess(&guess, true);
    }
    return SEGOPS_OK;
}

typedef struct {
    const Compilation *job;
    Buffer name, *types;
} Matching;

static bool has_sizes_of(const KernelInfo *kernel, const ParamType *types, int count) {
    for (int i = 0; i < count && count == kernel->param_count; i++) {
        int bytes = types[i].flags & PARAM_POINTER ? 8 : types[i].bytes * types[i].lanes;
        if (bytes && bytes != kernel->param_bytes[i])
            return false;
    }
    return count == kernel->param_count;
}

/* The position of the kernel's probe, or SIZE_MAX. An extern "C" one may be in a namespace. */
static size_t find_probe(const char *probed, const char *name, bool is_extern_c) {
    size_t found = SIZE_MAX, length = strlen(name);
    for (size_t i = 0; *probed; i++, probed = strchr(probed, '\n') + 1) {
        size_t size = strcspn(probed, "\t\n");
        if (size < length || strncmp(probed + size - length, name, length) != 0)
            continue;
        if (size == length)
            return i;
        found = is_extern_c && probed[size - length - 1] == ':' ? i : found;
    }
    return found;
}

static int add_signature(const KernelInfo *kernel, void *user) {
    Matching *matching = user;
    const Compilation *job = matching->job;
    size_t position = SIZE_MAX;
    buffer_clear(&matching->name);
    if (job->request->instance)
        position = strcmp(kernel->symbol, buffer_text(&job->symbol)) == 0 ? 0 : SIZE_MAX;
    else if (kernel_source_name(kernel->symbol, &matching->name))
        position = find_probe(job->probed, buffer_text(&matching->name),
                              strncmp(kernel->symbol, "_Z", 2) != 0);
    ParamType types[CUBIN_MAX_PARAMS];
    if (has_sizes_of(kernel, types, probe_read(buffer_text(&job->reports), position, types)))
        signatures_add(kernel, types, matching->types);
    return buffer_check(&matching->name);
}

int compilation_run_typed(Compilation *job, Buffer *types) {
    TRY(run_with_all_probes(job));
    Matching matching = {.job = job, .types = types};
    int error = cubin_each_kernel(job->cubin.data, job->cubin.length, add_signature, &matching);
    buffer_free(&matching.name);
    signatures_finish(types);
    return error ? error : buffer_check(types);
}
