#include "runtime/space/t1.h"

#include "runtime/expr/parse.h"
#include "runtime/space/ctokens.h"
#include "runtime/space/t1_translator.h"

bool is_t1(const Item *root) {
    return item_get(root, "ConfigurationSpace") || item_get(root, "KernelSpecification");
}

_Noreturn void t1_refuse(const Translator *t1, const Item *item, const char *key,
                         const char *advice) {
    reading_fail(t1->reading, item->place, "T1's %s%s%s is not supported; %s", key,
                 *item->text ? " " : "", item->text, advice);
}

/* If `at` holds "<open>word<close>", returns the word and moves past it. */
static const char *enclosed_word(Reading *reading, const char **at, char open, char close) {
    const char *start = *at + strspn(*at, " ");
    if (*start != open)
        return NULL;
    start += 1 + strspn(start + 1, " ");
    const char *end = start;
    while (continues_word(*end))
        end++;
    const char *closer = end + strspn(end, " ");
    if (*closer != close)
        return NULL;
    *at = closer + 1;
    return reading_copy(reading, start, (size_t)(end - start));
}

static Values values_of(Reading *reading, const Item *listed) {
    const Item *list = item_list(reading, listed);
    Values values = {0};
    for (int i = 0; i < list->count; i++)
        values_parse(reading, item_snippet(reading, list->entries[i].value, "Values"), &values);
    return values;
}

static const char *extreme_value(Reading *reading, const Item *listed, bool largest) {
    Values values = values_of(reading, listed);
    const Node *best = values.count ? node_constant(reading, values.items[0]) : NULL;
    for (int i = 1; i < values.count; i++)
        best = node_apply(reading, listed->place, largest ? DO_MAX : DO_MIN, best,
                          node_constant(reading, values.items[i]), NULL);
    return best ? reading_value_text(reading, best->constant) : NULL;
}

/* What ProblemSize[i], or min() or max() of a parameter's values, stands for; else NULL. */
static const char *special_form(const Translator *t1, const Item *item, const char **at) {
    Token word = {.start = *at, .length = (int)word_length(*at)};
    *at += word.length;
    if (token_is(&word, "ProblemSize")) {
        const char *index = enclosed_word(t1->reading, at, '[', ']');
        int64_t i = 0;
        if ((index && !text_to_int(index, &i)) || i >= t1->problem->count)
            reading_fail(t1->reading, item->place, "ProblemSize has no such dimension");
        return item_text(t1->reading, t1->problem->entries[i].value, "ProblemSize");
    }
    if (!token_is(&word, "max") && !token_is(&word, "min"))
        return NULL;
    const char *name = enclosed_word(t1->reading, at, '(', ')');
    const Item *values = name ? item_get(t1->params, name) : NULL;
    return values ? extreme_value(t1->reading, values, token_is(&word, "max")) : NULL;
}

static const Item *expression(const Translator *t1, const Item *item, const char *key) {
    Reading *reading = t1->reading;
    const char *copied = item_text(reading, item, key), *done = "";
    reading_spend(reading, strlen(copied));
    for (const char *at = copied; *at;) {
        const char *start = at, *meaning = starts_word(*at) ? special_form(t1, item, &at) : NULL;
        at += at == start;
        if (meaning) {
            done =
                reading_format(reading, "%s%.*s(%s)", done, (int)(start - copied), copied, meaning);
            copied = at;
        }
    }
    return *done ? text_at(t1, item, reading_format(reading, "%s%s", done, copied)) : item;
}

const char *t1_size(const Translator *t1, const Item *item, const char *key) {
    return item ? reading_format(t1->reading, "int(%s)", expression(t1, item, key)->text) : "1";
}

/* Python reads "1, 2" as a tuple. */
static const Item *translate_values(const Translator *t1, const Item *item) {
    bool is_bare = strchr(item->text, ',') && !is_list_text(item->text);
    return is_bare ? text_at(t1, item, reading_format(t1->reading, "[%s]", item->text)) : item;
}

/* The value that `Default` names, or NULL if there is none. */
static const Item *advised_value(const Translator *t1, const Item *advice, const Item *listed) {
    Values values = advice ? values_of(t1->reading, listed) : (Values){0};
    Value wanted = {.kind = VALUE_FLOAT};
    if (!values.count)
        return NULL;
    const char *text = advice->text + strspn(advice->text, "'\"");
    if (!text_to_real(text, &wanted.real) && !lex_literal(text, word_length(text), &wanted))
        wanted = (Value){.kind = VALUE_SYMBOL,
                         .symbol = reading_copy(t1->reading, text, word_length(text))};
    for (int i = 0; i < values.count; i++)
        if (value_equal(values.items[i], wanted))
            return text_at(t1, advice, reading_value_text(t1->reading, values.items[i]));
    return NULL;
}

static void translate_parameters(Translator *t1, const Item *configurations, Item *space) {
    Reading *reading = t1->reading;
    const Item *list = item_list(
        reading, item_need(reading, configurations, "TuningParameters", "ConfigurationSpace"));
    item_check_count(reading, list, MAX_PARAMS, "parameters");
    Item *defaults = collection_at(t1, list, ITEM_MAP);
    t1->params = collection_at(t1, list, ITEM_MAP);
    for (int i = 0; i < list->count; i++) {
        const Item *map = item_map(reading, list->entries[i].value, "a parameter");
        const Item *name = item_need(reading, map, "Name", "a parameter");
        const Item *values = translate_values(t1, item_need(reading, map, "Values", "a parameter"));
        item_add(reading, t1->params, name, values);
        set(t1, defaults, name->text, advised_value(t1, optional(map, "Default"), values));
    }
    set(t1, space, "params", t1->params);
    set(t1, space, "defaults", defaults);
}

static const Item *translate_conditions(const Translator *t1, const Item *item) {
    const Item *list = item_list(t1->reading, item);
    Item *constraints = collection_at(t1, list, ITEM_LIST);
    for (int i = 0; i < list->count; i++) {
        const Item *text =
            item_need(t1->reading, list->entries[i].value, "Expression", "a condition");
        item_add(t1->reading, constraints, NULL, expression(t1, text, "Expression"));
    }
    return constraints;
}

static const Item *translate_budget(const Translator *t1, const Item *item, double *seconds) {
    const Item *list = item_list(t1->reading, item), *trials = NULL;
    for (int i = 0; i < list->count; i++) {
        const Item *budget = list->entries[i].value;
        const Item *type = item_need(t1->reading, budget, "Type", "a budget");
        const Item *value = item_need(t1->reading, budget, "BudgetValue", "a budget");
        if (strcmp(type->text, "ConfigurationCount") == 0)
            trials = value;
        else if (strcmp(type->text, "TuningDuration") != 0)
            t1_refuse(t1, type, "Budget Type", "remove it, and pass --budget in trials or seconds");
        else if (!text_to_real(value->text, seconds) || *seconds <= 0 || *seconds > 1e9)
            reading_fail(t1->reading, value->place, "this must be a number of seconds");
    }
    return trials ? text_at(t1, trials, t1_size(t1, trials, "BudgetValue")) : NULL;
}

/* As in Kernel Tuner, ProblemSize comes before GlobalSize, and is divided by GridDivX and so on, or
 * else by the block. */
static const Item *grid_dimension(const Translator *t1, int dimension, const char *block) {
    Reading *reading = t1->reading;
    const char letter[] = {(char)('X' + dimension), '\0'};
    if (t1->problem->count) {
        const Item *divisors = optional(t1->kernel, reading_format(reading, "GridDiv%s", letter));
        const Item *list = item_list(reading, divisors);
        const Item *size =
            dimension < t1->problem->count ? t1->problem->entries[dimension].value : NULL;
        const char *divisor = list->count ? "1" : block;
        for (int i = 0; i < list->count; i++)
            divisor = reading_format(reading, "%s * %s", divisor,
                                     t1_size(t1, list->entries[i].value, "GridDiv"));
        return text_at(
            t1, divisors ? divisors : t1->problem,
            reading_format(reading, "ceil_div(%s, %s)", t1_size(t1, size, "ProblemSize"), divisor));
    }
    const Item *global = item_map(
        reading, item_need(reading, t1->kernel, "GlobalSize", "KernelSpecification"), "GlobalSize");
    const Item *size = optional(global, letter);
    bool in_threads = item_choice(reading, optional(t1->kernel, "GlobalSizeType"), "GlobalSizeType",
                                  WORDS("CUDA", "OpenCL", "Vulkan")) == 1;
    return text_at(t1, size ? size : global,
                   reading_format(reading, "ceil_div(%s, %s)", t1_size(t1, size, "GlobalSize"),
                                  in_threads ? block : "1"));
}

/* Kernel Tuner defines these names unless they are tuned. */
static void define(const Translator *t1, Item *lets, const char *name, const Item *value) {
    const Item *arguments = item_list(t1->reading, optional(t1->kernel, "Arguments"));
    bool is_taken = item_get(t1->params, name);
    for (int i = 0; i < arguments->count; i++) {
        const Item *other = optional(arguments->entries[i].value, "Name");
        is_taken |= other && strcmp(other->text, name) == 0;
    }
    if (!is_taken)
        set(t1, lets, name, value);
}

/* A block_size_x that is neither tuned nor given by LocalSize is 256, and the other two are 1. */
static const Item *block_dimension(const Translator *t1, int dimension, Item *lets) {
    Reading *reading = t1->reading;
    const Item *local = optional(t1->kernel, "LocalSize");
    const Item *size =
        optional(item_map(reading, local, "LocalSize"), WORDS("X", "Y", "Z")[dimension]);
    const char *name = WORDS("block_size_x", "block_size_y", "block_size_z")[dimension];
    if (!local)
        size = text_at(t1, t1->kernel, name);
    const Item *threads = text_at(t1, size ? size : local, t1_size(t1, size, "LocalSize"));
    define(t1, lets, name,
           strstr(threads->text, name) ? text_at(t1, threads, dimension ? "1" : "256") : threads);
    return threads;
}

static Item *translate_step(const Translator *t1, Item *lets) {
    Reading *reading = t1->reading;
    Item *step = collection_at(t1, t1->kernel, ITEM_MAP);
    Item *block = collection_at(t1, step, ITEM_LIST), *grid = collection_at(t1, step, ITEM_LIST);
    for (int i = 0; i < 3; i++)
        item_add(reading, block, NULL, block_dimension(t1, i, lets));
    for (int i = 0; i < 3; i++) {
        const Item *blocks = grid_dimension(t1, i, block->entries[i].value->text);
        item_add(reading, grid, NULL, blocks);
        define(t1, lets, WORDS("grid_size_x", "grid_size_y", "grid_size_z")[i], blocks);
    }
    set(t1, step, "kernel", item_need(reading, t1->kernel, "KernelName", "KernelSpecification"));
    set(t1, step, "block", block);
    set(t1, step, "grid", grid);
    const Item *shared = optional(t1->kernel, "SharedMemory");
    set(t1, step, "shared", shared ? expression(t1, shared, "SharedMemory") : NULL);
    return step;
}

/* BenchmarkName is free text, so it serves only where it is an identifier. */
static const Item *op_name(const Translator *t1, const Item *root) {
    const Item *item = optional(item_get(root, "General"), "BenchmarkName");
    size_t length = item ? word_length(item->text) : 0;
    if (length && length < MAX_NAME_BYTES && !item->text[length])
        return item;
    item = item_need(t1->reading, t1->kernel, "KernelName", "KernelSpecification");
    const char *name = item_text(t1->reading, item, "KernelName");
    while (strncmp(name + word_length(name), "::", 2) == 0)
        name += word_length(name) + 2;
    return text_at(t1, item, reading_copy(t1->reading, name, word_length(name)));
}

/* T1 files also have empty options, and several in one string. */
static const Item *translate_options(const Translator *t1) {
    const Item *given = item_list(t1->reading, optional(t1->kernel, "CompilerOptions"));
    Item *options = collection_at(t1, given->count ? given : t1->kernel, ITEM_LIST);
    for (int i = 0; i < given->count; i++) {
        const Item *item = given->entries[i].value;
        const char *at = item_text(t1->reading, item, "CompilerOptions");
        while (*(at += strspn(at, " "))) {
            const char *next = strstr(at, " -");
            size_t length = next ? (size_t)(next - at) : strlen(at);
            while (at[length - 1] == ' ')
                length--;
            item_add(t1->reading, options, NULL,
                     text_at(t1, item, reading_copy(t1->reading, at, length)));
            at += length;
        }
    }
    return options;
}

/* A word without a dash is the value of the option before it. */
static bool nvrtc_takes(const char *option) {
    static const char *const names[] = {"std",
                                        "arch",
                                        "gpu-architecture",
                                        "use_fast_math",
                                        "ftz",
                                        "prec-div",
                                        "prec-sqrt",
                                        "fmad",
                                        "maxrregcount",
                                        "restrict",
                                        "lineinfo",
                                        "generate-line-info",
                                        "G",
                                        "device-debug",
                                        "dopt",
                                        "w",
                                        "disable-warnings",
                                        "rdc",
                                        "relocatable-device-code",
                                        "dc",
                                        "dw",
                                        "extra-device-vectorization",
                                        "define-macro",
                                        "undefine-macro",
                                        "include-path",
                                        "include",
                                        "pre-include",
                                        "Xptxas",
                                        "ptxas-options",
                                        "default-device",
                                        "device-as-default-execution-space",
                                        "device-int128",
                                        "diag-suppress",
                                        "builtin-move-forward",
                                        "builtin-initializer-list",
                                        "minimal",
                                        "pch",
                                        "split-compile"};
    if (*option != '-' || (option[1] && strchr("DUI", option[1])))
        return true;
    option += strspn(option, "-");
    Token name = {.start = option, .length = (int)strcspn(option, "= ")};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (token_is(&name, names[i]))
            return true;
    return false;
}

/* Like Kernel Tuner, it also looks one folder up. Returns NULL for a missing file. */
static const MemoryFile *find_source(const Translator *t1, Files *files, const Item **source) {
    Reading *reading = t1->reading;
    const char *name = item_text(reading, *source, "KernelFile");
    const char *above = reading_format(reading, "../%s", name);
    const MemoryFile *file =
        files_load(files, path_join(reading, files->folder, name), (*source)->place);
    if (!file &&
        (file = files_load(files, path_join(reading, files->folder, above), (*source)->place)))
        *source = text_at(t1, *source, above);
    return file;
}

/* T1 names no compiler, so the source and the options decide. */
static void translate_source(const Translator *t1, Files *files, Item *space) {
    Reading *reading = t1->reading;
    const Item *source = item_need(reading, t1->kernel, "KernelFile", "KernelSpecification");
    const MemoryFile *file = find_source(t1, files, &source);
    const Item *options = translate_options(t1);
    bool needs_nvcc = file && ctokens_need_nvcc(ctokens_split(reading, file->text));
    for (int i = 0; i < options->count; i++)
        needs_nvcc |= !nvrtc_takes(options->entries[i].value->text);
    if (needs_nvcc)
        set(t1, space, "compiler", text_at(t1, source, "nvcc"));
    set(t1, space, "source", source);
    set(t1, space, "options", options);
    set(t1, space, "macros", text_at(t1, source, "bare"));
}

static void translate_launch(const Translator *t1, Item *space) {
    Item *lets = collection_at(t1, t1->kernel, ITEM_MAP);
    define(t1, lets, "kernel_tuner", text_at(t1, lets, "1")); /* sources drop their own values */
    Item *step = translate_step(t1, lets);
    set(t1, step, "args", t1_translate_arguments(t1, space));
    set(t1, space, "let", lets);
    set(t1, space, "launch", step);
}

const Item *t1_translate(Files *files, const Item *root, double *seconds) {
    Reading *reading = files->reading;
    const Item *configurations =
        item_fields(reading, item_need(reading, root, "ConfigurationSpace", "a T1 file"),
                    "ConfigurationSpace", WORDS("TuningParameters", "Conditions", "Constraints"));
    Translator t1 = {
        .reading = reading,
        .kernel = item_map(reading, item_need(reading, root, "KernelSpecification", "a T1 file"),
                           "KernelSpecification")};
    const Item *language = item_need(reading, t1.kernel, "Language", "KernelSpecification");
    if (strcmp(language->text, "CUDA") != 0)
        t1_refuse(&t1, language, "Language", "kernels must be in CUDA");
    t1.problem = item_list(reading, optional(t1.kernel, "ProblemSize"));
    item_check_count(reading, t1.problem, 3, "dimensions");
    Item *space = collection_at(&t1, root, ITEM_MAP);
    set(&t1, space, "op", op_name(&t1, root));
    translate_parameters(&t1, configurations, space);
    bool is_renamed = item_one_of(reading, configurations, WORDS("Conditions", "Constraints")) == 1;
    set(&t1, space, "constraints",
        translate_conditions(&t1,
                             optional(configurations, is_renamed ? "Constraints" : "Conditions")));
    set(&t1, space, "budget", translate_budget(&t1, optional(root, "Budget"), seconds));
    translate_source(&t1, files, space);
    translate_launch(&t1, space);
    return space;
}
