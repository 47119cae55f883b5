#include "runtime/space/t1.h"

#include "runtime/expr/parse.h"
#include "runtime/space/ctokens.h"

typedef struct {
    Reading *reading;
    const Item *kernel;  /* KernelSpecification */
    const Item *problem; /* its ProblemSize, as a list */
    Item *params;
} Translator;

bool is_t1(const Item *root) {
    return item_get(root, "ConfigurationSpace") || item_get(root, "KernelSpecification");
}

/* T1 files write null for what they leave out. */
static const Item *optional(const Item *map, const char *key) {
    const Item *item = item_get(map, key);
    return item && item->kind != ITEM_NULL ? item : NULL;
}

static Item *text_at(const Translator *t1, const Item *origin, const char *text) {
    return item_new(t1->reading, ITEM_TEXT, origin->place, text);
}

static Item *collection_at(const Translator *t1, const Item *origin, ItemKind kind) {
    return item_new(t1->reading, kind, origin->place, "");
}

static void set(const Translator *t1, Item *map, const char *key, const Item *value) {
    if (value)
        item_add(t1->reading, map, text_at(t1, value, key), value);
}

static _Noreturn void refuse(const Translator *t1, const Item *item, const char *key,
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

static const char *extreme_value(Reading *reading, const Item *listed, bool largest) {
    const Item *list = item_list(reading, listed);
    Values values = {0};
    for (int i = 0; i < list->count; i++)
        values_parse(reading, item_snippet(reading, list->entries[i].value, "Values"), &values);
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

/* Sizes may divide with '/'. */
static const char *size_text(const Translator *t1, const Item *item, const char *key) {
    return item ? reading_format(t1->reading, "int(%s)", expression(t1, item, key)->text) : "1";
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
        item_add(reading, t1->params, name, item_need(reading, map, "Values", "a parameter"));
        set(t1, defaults, name->text, optional(map, "Default"));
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

static const Item *translate_budget(const Translator *t1, const Item *item) {
    const Item *list = item_list(t1->reading, item), *trials = NULL;
    for (int i = 0; i < list->count; i++) {
        const Item *budget = list->entries[i].value;
        const Item *type = item_need(t1->reading, budget, "Type", "a budget");
        if (strcmp(type->text, "ConfigurationCount") != 0)
            refuse(t1, type, "Budget Type", "remove it, and pass --budget in trials or seconds");
        trials = item_need(t1->reading, budget, "BudgetValue", "a budget");
    }
    return trials ? text_at(t1, trials, size_text(t1, trials, "BudgetValue")) : NULL;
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
        const char *divisor = divisors ? "1" : block;
        for (int i = 0; i < list->count; i++)
            divisor = reading_format(reading, "%s * %s", divisor,
                                     size_text(t1, list->entries[i].value, "GridDiv"));
        return text_at(t1, divisors ? divisors : t1->problem,
                       reading_format(reading, "ceil_div(%s, %s)",
                                      size_text(t1, size, "ProblemSize"), divisor));
    }
    const Item *global = item_map(
        reading, item_need(reading, t1->kernel, "GlobalSize", "KernelSpecification"), "GlobalSize");
    const Item *size = optional(global, letter);
    bool in_threads = item_choice(reading, optional(t1->kernel, "GlobalSizeType"), "GlobalSizeType",
                                  WORDS("CUDA", "OpenCL", "Vulkan")) == 1;
    return text_at(t1, size ? size : global,
                   reading_format(reading, "ceil_div(%s, %s)", size_text(t1, size, "GlobalSize"),
                                  in_threads ? block : "1"));
}

static Item *translate_step(const Translator *t1) {
    Reading *reading = t1->reading;
    const Item *local = item_map(
        reading, item_need(reading, t1->kernel, "LocalSize", "KernelSpecification"), "LocalSize");
    Item *step = collection_at(t1, t1->kernel, ITEM_MAP);
    Item *block = collection_at(t1, local, ITEM_LIST), *grid = collection_at(t1, local, ITEM_LIST);
    for (int i = 0; i < 3; i++) {
        const Item *size = optional(local, WORDS("X", "Y", "Z")[i]);
        const char *threads = size_text(t1, size, "LocalSize");
        item_add(reading, block, NULL, text_at(t1, size ? size : local, threads));
        item_add(reading, grid, NULL, grid_dimension(t1, i, threads));
    }
    set(t1, step, "kernel", item_need(reading, t1->kernel, "KernelName", "KernelSpecification"));
    set(t1, step, "block", block);
    set(t1, step, "grid", grid);
    const Item *shared = optional(t1->kernel, "SharedMemory");
    set(t1, step, "shared", shared ? expression(t1, shared, "SharedMemory") : NULL);
    return step;
}

/* `lanes` is 4 for "float4". */
static const Item *element_type(const Translator *t1, const Item *item, int64_t *lanes) {
    static const char *const types[][2] = {{"bool", "u8"},    {"int8", "i8"},    {"uint8", "u8"},
                                           {"int16", "i16"},  {"uint16", "u16"}, {"int32", "i32"},
                                           {"uint32", "u32"}, {"int64", "i64"},  {"uint64", "u64"},
                                           {"half", "f16"},   {"float", "f32"},  {"double", "f64"}};
    const char *name = item_text(t1->reading, item, "Type");
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (strncmp(name, types[i][0], strlen(types[i][0])) != 0)
            continue;
        int doublings = word_position(WORDS("", "2", "4", "8", "16"), name + strlen(types[i][0]));
        if (doublings == 0 || (doublings > 0 && types[i][1][0] == 'f')) {
            *lanes = 1 << doublings;
            return text_at(t1, item, types[i][1]);
        }
    }
    refuse(t1, item, "Type", "use an integer or floating-point type");
}

static const Item *translate_fill(const Translator *t1, const Item *argument) {
    const Item *type = optional(argument, "FillType"), *value = optional(argument, "FillValue");
    const Item *zero = text_at(t1, argument, "0");
    Item *fill = collection_at(t1, argument, ITEM_MAP);
    if (!type || strcmp(type->text, "Constant") == 0) {
        set(t1, fill, "constant", value ? value : zero);
    } else if (strcmp(type->text, "Random") != 0) {
        refuse(t1, type, "FillType", "use Constant or Random, or a YAML space with .npy files");
    } else if (value && strpbrk(value->text, "123456789")) {
        Item *range = collection_at(t1, value, ITEM_LIST);
        item_add(t1->reading, range, NULL, zero);
        item_add(t1->reading, range, NULL, value);
        set(t1, fill, "uniform", range);
    }
    return fill;
}

/* T1 does not promise that every element of an output is written, so each is `inout`. */
static const char *array_role(const Translator *t1, const Item *argument, bool is_symbol) {
    const Item *memory = optional(argument, "MemType"), *access = optional(argument, "AccessType");
    if (memory && strcmp(memory->text, "Constant") != 0)
        refuse(t1, memory, "MemType", "use global or Constant memory");
    if (memory || is_symbol)
        return "constant";
    bool read_only = item_choice(t1->reading, access, "AccessType",
                                 WORDS("ReadWrite", "WriteOnly", "ReadOnly")) == 2;
    bool output = item_flag(t1->reading, optional(argument, "Output"), "Output", false);
    return read_only && !output ? "in" : "inout";
}

/* The space's `args`, its one data set, and the step's `args`. */
typedef struct {
    Item *declared, *fills, *passed;
} Arguments;

static void translate_argument(const Translator *t1, const Item *argument, const Item *name,
                               Arguments *arguments) {
    enum { SCALAR, VECTOR, SYMBOL, LOCAL };
    Reading *reading = t1->reading;
    const Item *memory = item_need(reading, argument, "MemoryType", "an argument");
    int kind =
        item_choice(reading, memory, "MemoryType", WORDS("Scalar", "Vector", "Symbol", "Local"));
    if (kind == LOCAL)
        refuse(t1, memory, "MemoryType", "give its bytes as SharedMemory");
    int64_t lanes;
    const Item *spelt = item_need(reading, argument, "Type", "an argument");
    const Item *type = element_type(t1, spelt, &lanes), *fill = translate_fill(t1, argument);
    Item *arg = collection_at(t1, argument, ITEM_MAP);
    if (kind == SCALAR) {
        if (lanes > 1)
            refuse(t1, spelt, "scalar Type", "pass each lane as an argument");
        set(t1, arg, "scalar", type);
        set(t1, arg, "value", item_need(reading, argument, "FillValue", "a scalar"));
    } else {
        const Item *size = kind == SYMBOL ? optional(argument, "Size")
                                          : item_need(reading, argument, "Size", "a vector");
        const char *count =
            reading_format(reading, "%s * %d", size_text(t1, size, "Size"), (int)lanes);
        set(t1, arg, array_role(t1, argument, kind == SYMBOL), type);
        set(t1, arg, "count", text_at(t1, size ? size : argument, count));
        set(t1, arg, "align", text_at(t1, argument, "256")); /* as other tuners allocate */
        item_add(reading, arguments->fills, name, fill);
    }
    item_add(reading, arguments->declared, name, arg);
    if (kind != SYMBOL)
        item_add(reading, arguments->passed, NULL, name);
}

static void translate_launch(const Translator *t1, Item *space) {
    Reading *reading = t1->reading;
    const Item *list = item_list(reading, optional(t1->kernel, "Arguments"));
    Arguments arguments = {collection_at(t1, list, ITEM_MAP), collection_at(t1, list, ITEM_MAP),
                           collection_at(t1, list, ITEM_LIST)};
    for (int i = 0; i < list->count; i++) {
        const Item *argument = item_map(reading, list->entries[i].value, "an argument");
        const Item *name = optional(argument, "Name");
        translate_argument(t1, argument,
                           name ? name : text_at(t1, argument, reading_format(reading, "arg%d", i)),
                           &arguments);
    }
    Item *step = translate_step(t1), *data = collection_at(t1, list, ITEM_MAP);
    set(t1, step, "args", arguments.passed);
    set(t1, data, "given", arguments.fills);
    set(t1, space, "args", arguments.declared);
    set(t1, space, "launch", step);
    set(t1, space, "data", data);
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

/* T1 names no compiler, so the source decides. */
static void translate_source(const Translator *t1, Files *files, Item *space) {
    Reading *reading = t1->reading;
    const Item *language = item_need(reading, t1->kernel, "Language", "KernelSpecification");
    if (strcmp(language->text, "CUDA") != 0)
        refuse(t1, language, "Language", "kernels must be in CUDA");
    const Item *source = item_need(reading, t1->kernel, "KernelFile", "KernelSpecification");
    const char *path = path_join(reading, files->folder, item_text(reading, source, "KernelFile"));
    const MemoryFile *file = files_load(files, path, source->place);
    if (file && ctokens_need_nvcc(ctokens_split(reading, file->text)))
        set(t1, space, "compiler", text_at(t1, source, "nvcc"));
    set(t1, space, "source", source);
    set(t1, space, "options", optional(t1->kernel, "CompilerOptions"));
    set(t1, space, "macros", text_at(t1, source, "bare"));
    if (!item_get(t1->params, "kernel_tuner")) { /* sources test it to drop their own values */
        Item *let = collection_at(t1, source, ITEM_MAP);
        set(t1, let, "kernel_tuner", text_at(t1, source, "1"));
        set(t1, space, "let", let);
    }
}

const Item *t1_translate(Files *files, const Item *root) {
    Reading *reading = files->reading;
    const Item *configurations =
        item_fields(reading, item_need(reading, root, "ConfigurationSpace", "a T1 file"),
                    "ConfigurationSpace", WORDS("TuningParameters", "Conditions"));
    Translator t1 = {
        .reading = reading,
        .kernel = item_map(reading, item_need(reading, root, "KernelSpecification", "a T1 file"),
                           "KernelSpecification")};
    t1.problem = item_list(reading, optional(t1.kernel, "ProblemSize"));
    item_check_count(reading, t1.problem, 3, "dimensions");
    const Item *expected = item_list(reading, optional(t1.kernel, "ReferenceArguments"));
    if (expected->count)
        refuse(&t1, expected, "ReferenceArguments",
               "remove it to check against the default configuration");
    Item *space = collection_at(&t1, root, ITEM_MAP);
    set(&t1, space, "op", op_name(&t1, root));
    translate_parameters(&t1, configurations, space);
    set(&t1, space, "constraints",
        translate_conditions(&t1, optional(configurations, "Conditions")));
    set(&t1, space, "budget", translate_budget(&t1, optional(root, "Budget")));
    translate_source(&t1, files, space);
    translate_launch(&t1, space);
    return space;
}
