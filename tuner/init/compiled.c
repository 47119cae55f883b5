#include "tuner/init/compiled.h"

#include "runtime/compile/demangle.h"
#include "runtime/compile/probe.h"
#include "runtime/space/ctokens.h"
#include "runtime/space/space.h"

#include <stdlib.h>

/* The newest features are there, and every supported toolkit has it. */
enum { TARGET_CC = 90, MOST_ROUNDS = 12 };

static const char *keep(Reading *reading, const Buffer *bytes) {
    return reading_copy(reading, buffer_text(bytes), bytes->length);
}

typedef struct {
    const char *cubin, *reports;
    size_t cubin_bytes;
} Output;

/* Returns false where the source is at fault, or the compiler is missing. */
static bool compile(Reading *reading, const Compiled *compiled, Variant variant, const char *probed,
                    Output *output) {
    const char **defines = NEW_ARRAY(reading, const char *, compiled->macro_count + 1);
    for (int i = 0; i < compiled->macro_count; i++) {
        const OpenMacro *macro = &compiled->macros[i];
        defines[i] = macro->is_type ? reading_format(reading, "%s=%s", macro->name,
                                                     i == variant.doubled ? "double" : "float")
                                    : reading_format(reading, "%s=%d", macro->name,
                                                     variant.other_numbers ? 0 : compiled->number);
    }
    CompileRequest request = {.source = compiled->source,
                              .defines = defines,
                              .define_count = (size_t)compiled->macro_count,
                              .cc = TARGET_CC};
    Compilation job = {.request = &request, .probed = probed};
    int error = compilation_run(&job);
    if (!error)
        *output =
            (Output){keep(reading, &job.cubin), keep(reading, &job.reports), job.cubin.length};
    compilation_free(&job);
    if (error == SEGOPS_ERR_IO || error == SEGOPS_ERR_MEMORY)
        reading_escape(reading, error);
    return !error;
}

/* This only chooses the value to try. If it is wrong, the source does not compile. */
static bool looks_like_type(const Survey *survey, const char *name) {
    Tokens all = survey->all;
    for (int i = 0; i < all.count; i++)
        if (tokens_match(all, i, name) && !tokens_match(all, i - 2, DIRECTIVE_START) &&
            (starts_word(*token_at(all, i + 1)) || tokens_match(all, i - 3, "using")))
            return true;
    for (int f = 0; f < survey->function_count; f++)
        for (int i = 0; i < survey->functions[f].parameters.count; i++) {
            Tokens type = survey->functions[f].parameters.items[i].type;
            if (tokens_match(type, tokens_match(type, 0, "const"), name))
                return true;
        }
    return false;
}

/* TUNE_DTYPE_F32 is a flag that comes with TUNE_DTYPE. */
static bool add_macro(Reading *reading, const Survey *survey, Compiled *compiled,
                      const char *name) {
    for (int i = 0; i < compiled->macro_count; i++) {
        const OpenMacro *known = &compiled->macros[i];
        size_t length = strlen(known->name);
        if (!strncmp(name, known->name, length) &&
            (!name[length] || (known->is_type && name[length] == '_')))
            return false;
    }
    if (compiled->macro_count == MAX_PARAMS || string_map_find(&survey->constants, name) ||
        word_length(name) != strlen(name))
        return false;
    APPEND(reading, OpenMacro, compiled->macros, compiled->macro_count,
           ((OpenMacro){name, looks_like_type(survey, name)}));
    return true;
}

/* Takes them from the last compile, which has failed. */
static bool add_undefined(Reading *reading, const Survey *survey, Compiled *compiled) {
    static const char start[] = "identifier \"", end[] = "\" is undefined";
    bool added = false;
    for (const char *at = compiled->error; at && (at = strstr(at, start));) {
        size_t length = word_length(at += strlen(start));
        if (length && !strncmp(at + length, end, strlen(end)) &&
            strncmp(at + length + strlen(end), " in ", 4) != 0)
            added |= add_macro(reading, survey, compiled, reading_copy(reading, at, length));
    }
    return added;
}

/* NVRTC is quicker, so it is preferred. Keeps the error of the last compiler that there is. */
static bool try_compilers(Reading *reading, const Source *const sources[2], Compiled *compiled,
                          Output *output) {
    compiled->error = NULL;
    for (Compiler compiler = COMPILER_NVRTC; compiler <= COMPILER_NVCC; compiler++) {
        if (!sources[compiler] || (compiler_version(compiler, &(int){0}) && compiled->error))
            continue;
        compiled->source = sources[compiler];
        if (compile(reading, compiled, (Variant){.doubled = -1}, "", output)) {
            compiled->error = NULL;
            return true;
        }
        compiled->error = reading_format(reading, "%s", segops_last_error());
    }
    return false;
}

/* Undefined names count as macros only if the source compiles with them. */
static bool find_macros(Reading *reading, const Survey *survey, const Source *const sources[2],
                        Compiled *compiled, Output *output) {
    static const int numbers[] = {16, 1, 128};
    Compiled first = {0};
    for (size_t round = 0, tried = 0; round < MOST_ROUNDS && tried < COUNT_OF(numbers); round++) {
        compiled->number = numbers[tried];
        if (try_compilers(reading, sources, compiled, output))
            return true;
        first = round ? first : *compiled;
        if (!add_undefined(reading, survey, compiled))
            tried += compiled->macro_count ? 1 : COUNT_OF(numbers);
    }
    *compiled = first;
    return false;
}

/* From "void lib::scale<float, 4>(float*)". */
static void read_instance(Reading *reading, char *signature, BuiltKernel *kernel) {
    static const char unnamed[] = "(anonymous namespace)::";
    for (char *at; (at = strstr(signature, unnamed));)
        memset(at, ' ', strlen(unnamed));
    Tokens all = tokens_of(reading, signature);
    int open = tokens_find(all, "<");
    if (open < 0)
        return;
    kernel->name = tokens_text(reading, tokens_slice(all, 1, open));
    kernel->full_name = tokens_text(reading, tokens_slice(all, 1, tokens_closer(all, open) + 1));
    kernel->template_args = tokens_split(reading, tokens_inside(all, open));
}

typedef struct {
    Reading *reading;
    Compiled *compiled;
} Listing;

static int list_kernel(const KernelInfo *info, void *user) {
    Reading *reading = ((Listing *)user)->reading;
    Compiled *compiled = ((Listing *)user)->compiled;
    BuiltKernel kernel = {.is_instance = !kernel_source_name(info->symbol, &reading->scratch),
                          .is_extern_c = strncmp(info->symbol, "_Z", 2) != 0};
    kernel.name = kernel.full_name = reading_take_scratch(reading);
    char *demangled = kernel.is_instance ? symbol_demangle(info->symbol) : NULL;
    buffer_printf(&reading->scratch, "%s", demangled ? demangled : "");
    free(demangled);
    read_instance(reading, reading_take_scratch(reading), &kernel);
    if (*kernel.name)
        APPEND(reading, BuiltKernel, compiled->kernels, compiled->kernel_count, kernel);
    return SEGOPS_OK;
}

Compiled compiled_find(Reading *reading, const Survey *survey, const Source *const sources[2]) {
    Compiled compiled = {0};
    for (int i = 0; i < survey->all.count; i++) {
        const char *word = survey->all.items[i];
        if (!strncmp(word, MACRO_PREFIX, strlen(MACRO_PREFIX)) &&
            starts_word(word[strlen(MACRO_PREFIX)]))
            add_macro(reading, survey, &compiled, word);
    }
    Output output;
    int error = find_macros(reading, survey, sources, &compiled, &output)
                    ? cubin_each_kernel(output.cubin, output.cubin_bytes, list_kernel,
                                        &(Listing){reading, &compiled})
                    : SEGOPS_OK;
    if (error)
        reading_escape(reading, error);
    return compiled;
}

/* One name that is wrong fails a compile, so each half is then asked by itself. */
void compiled_signatures(Reading *reading, const Compiled *compiled, Variant variant,
                         Signature *signatures, int count) {
    const char *probed = "";
    for (int i = 0; i < count; i++) {
        signatures[i].count = -1;
        if (signatures[i].kernel)
            probed = reading_format(reading, "%s%s\n", probed, signatures[i].kernel);
    }
    Output output;
    if (!*probed || compiled->error)
        return;
    if (compile(reading, compiled, variant, probed, &output)) {
        for (int i = 0, position = 0; i < count; i++)
            if (signatures[i].kernel)
                signatures[i].count =
                    probe_read(output.reports, (size_t)position++, signatures[i].types);
    } else if (count > 1 && strstr(segops_last_error(), PROBE_FILE)) {
        compiled_signatures(reading, compiled, variant, signatures, count / 2);
        compiled_signatures(reading, compiled, variant, signatures + count / 2, count - count / 2);
    }
}
