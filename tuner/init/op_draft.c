#include "tuner/init/op_draft.h"

#include "base/types.h"
#include "runtime/plan/number.h"
#include "tuner/init/translate.h"

enum { MOST_QUOTED = 6, LONGEST_QUOTE = 300 };

typedef struct {
    OpText op;
    Reading *reading;
    const Survey *survey;
    const Compiled *compiled;
    const Kernel *kernel;
    const Launch *launch;    /* or NULL */
    const char **open_types; /* their axes, by ArgType.open_type */
} Draft;

static Translation in(Draft *draft, Use use) {
    return (Translation){&draft->op, draft->survey, draft->launch, use, NULL};
}

static void add_macros(Draft *draft) {
    OpText *op = &draft->op;
    for (int i = 0; i < draft->compiled->macro_count; i++) {
        const OpenMacro *macro = &draft->compiled->macros[i];
        const char *name = op_text_claim_macro(op, macro->name);
        if (macro->is_type)
            draft->open_types[i] = op_text_declare_type(op, name);
        else
            ADD(draft->reading, op->params,
                "  %s: [" FILL_IN "]  # the source does not define %s\n", name, macro->name);
    }
    for (size_t i = 0; i < draft->survey->constants.count; i++) {
        const Constant *macro = draft->survey->constants.slots[i].value;
        if (macro->is_knob)
            op_text_declare(op, AS_PARAM, op_text_claim_macro(op, macro->name),
                            tokens_integer(draft->reading, macro->value));
    }
}

/* A number becomes a parameter with that one value. */
static const char *template_arg(Draft *draft, int i) {
    OpText *op = &draft->op;
    const Parameter *parameter = &draft->kernel->function->template_parameters.items[i];
    const char *known = draft->kernel->template_args[i], *value = NULL;
    bool is_number = known && !known[strspn(known, "0123456789")];
    if (!parameter->is_type && draft->launch && i < draft->launch->template_args.count) {
        Translation how = in(draft, IN_TEMPLATE);
        Tokens given = draft->launch->template_args.items[i];
        how.known = is_number ? known : NULL;
        value = tokens_integer(draft->reading, given) ? NULL : translate_integer(how, given);
    }
    if (!value && known && !is_number)
        return known;
    if (!value && parameter->is_type)
        value = draft->open_types[draft->compiled->macro_count + i] =
            op_text_declare_type(op, op_text_claim(op, parameter->name));
    else if (!value)
        value = op_text_declare(op, AS_PARAM, op_text_claim(op, parameter->name), known);
    return reading_format(draft->reading, "{%s}", value);
}

static const char *kernel_name(Draft *draft) {
    const Kernel *kernel = draft->kernel;
    const char *name = tokens_text(draft->reading, (Tokens){&kernel->name, 1});
    for (int i = 0; i < kernel->template_arg_count; i++) {
        const char *text = template_arg(draft, i);
        ADD(draft->reading, name, "%s%s", i ? ", " : "<", text);
    }
    if (kernel->function && kernel->function->template_parameters.count)
        ADD(draft->reading, name, "%s", kernel->template_arg_count ? ">" : "<>");
    bool is_right = (kernel->is_nameable || draft->compiled->error) && !strpbrk(name, "\"\\?");
    return reading_format(draft->reading,
                          is_right ? "\"%s\"" : FILL_IN "  # the compiler did not take the name %s",
                          name);
}

static const char *element_name(ParamType type) {
    static const char *const stems[TYPE_COUNT] = {
        [SEGOPS_I8] = "char",      [SEGOPS_U8] = "uchar",      [SEGOPS_I16] = "short",
        [SEGOPS_U16] = "ushort",   [SEGOPS_I32] = "int",       [SEGOPS_U32] = "uint",
        [SEGOPS_I64] = "longlong", [SEGOPS_U64] = "ulonglong", [SEGOPS_F16] = "half",
        [SEGOPS_F32] = "float",    [SEGOPS_F64] = "double",    [SEGOPS_BF16] = "nv_bfloat16"};
    for (int i = 0; i < TYPE_COUNT; i++) {
        ParamType own = param_type_of((segops_type)i);
        if (own.kind == type.kind && own.bytes == type.bytes && (stems[i] || i == SEGOPS_BOOL))
            return type.lanes > 1 ? stems[i] : type_info[i].name;
    }
    return NULL;
}

/* NULL where a space has no name for it, or it is not known. */
static const char *type_name(const Draft *draft, const ArgType *arg) {
    if (!arg->is_known || arg->open_type >= 0)
        return arg->is_known ? draft->open_types[arg->open_type] : NULL;
    const char *name = element_name(arg->type);
    return name && arg->type.lanes > 1
               ? reading_format(draft->reading, "%s%d", name, arg->type.lanes)
               : name;
}

static bool is_integer(const ArgType *arg) {
    return arg->is_known && arg->open_type < 0 &&
           (arg->type.kind == ELEMENT_SIGNED || arg->type.kind == ELEMENT_UNSIGNED);
}

/* Where a type is not known, the mark has its declaration beside it. */
static const char *remark(Draft *draft, const char *type, const Parameter *parameter) {
    return type || !parameter->text.count
               ? ""
               : reading_format(draft->reading, "  # %s",
                                tokens_text(draft->reading, parameter->text));
}

/* `inout` is right for any array that is not const. Integers may be indices, or offsets. */
static const char *add_array(Draft *draft, const ArgType *arg, const Parameter *parameter) {
    const char *type = type_name(draft, arg), *name = op_text_claim(&draft->op, parameter->name),
               *note = remark(draft, type, parameter);
    ADD(draft->reading, draft->op.args, "  %s: {%s: %s, count: " FILL_IN "}%s\n", name,
        arg->type.flags & PARAM_CONST ? "in" : "inout", type ? type : FILL_IN, note);
    if (is_integer(arg))
        ADD(draft->reading, draft->op.data, "    %s: {uniform: [" FILL_IN ", " FILL_IN "]}\n",
            name);
    return name;
}

/* Such as true, or -0.5f. */
static const char *scalar_literal(Reading *reading, Tokens given) {
    if (given.count == 1 && token_is_any(given, 0, WORDS("true", "false")))
        return given.items[0];
    bool is_negative = tokens_match(given, 0, "-");
    const char *token = token_at(given, is_negative);
    size_t length = strspn(token, "0123456789.eE+-");
    double value;
    if (given.count != 1 + is_negative || token[length + strspn(token + length, "fF")] ||
        (*token == '0' && is_digit(token[1])) ||
        !text_to_real(reading_copy(reading, token, length), &value))
        return NULL;
    text_print_real(is_negative ? -value : value, &reading->scratch);
    return reading_take_scratch(reading);
}

static const char *add_scalar(Draft *draft, const ArgType *arg, const Parameter *parameter,
                              Tokens given) {
    const char *type = type_name(draft, arg), *name = op_text_claim(&draft->op, parameter->name),
               *value = scalar_literal(draft->reading, given),
               *note = remark(draft, type, parameter);
    ADD(draft->reading, draft->op.args, "  %s: {scalar: %s, value: %s}%s\n", name,
        type ? type : FILL_IN, value ? value : FILL_IN, note);
    return name;
}

/* Returns what the step passes. */
static const char *add_argument(Draft *draft, const ArgType *arg, const Parameter *parameter,
                                Tokens given) {
    bool is_told = draft->kernel->is_nameable;
    if (is_told ? arg->type.flags & PARAM_POINTER : tokens_find(parameter->text, "*") >= 0) {
        if (given.count == 1 && token_is_any(given, 0, WORDS("NULL", "nullptr", "0")))
            return "0";
        return add_array(draft, arg, parameter);
    }
    if (is_told ? is_integer(arg) && arg->type.lanes == 1 : is_size_type(parameter->type)) {
        const char *value = given.count ? translate_integer(in(draft, IN_ARGUMENT), given) : NULL;
        if (!value)
            return op_text_declare(&draft->op, AS_AXIS, op_text_claim(&draft->op, parameter->name),
                                   NULL);
        return strchr(value, ' ') ? reading_format(draft->reading, "\"%s\"", value) : value;
    }
    bool is_number = type_name(draft, arg) && arg->type.lanes == 1;
    return is_number ? add_scalar(draft, arg, parameter, given) : NULL;
}

static const char *step_args(Draft *draft) {
    const Kernel *kernel = draft->kernel;
    const Function *function = kernel->function;
    if (kernel->arg_count < 0)
        return " " FILL_IN;
    const char *line = "", *lines = "";
    bool has_names = function && function->parameters.count == kernel->arg_count, has_marks = false;
    for (int i = 0; i < kernel->arg_count; i++) {
        const Parameter *parameter = has_names ? &function->parameters.items[i] : &(Parameter){0};
        const char *passed =
                       add_argument(draft, &kernel->args[i], parameter,
                                    draft->launch ? draft->launch->args.items[i] : (Tokens){0}),
                   *note = remark(draft, passed, parameter);
        has_marks |= !passed;
        ADD(draft->reading, line, "%s%s", i ? ", " : "", passed ? passed : "");
        ADD(draft->reading, lines, "\n      - %s%s", passed ? passed : FILL_IN, note);
    }
    return reading_format(
        draft->reading,
        has_marks ? "  # docs/real-kernels.md has structs, vectors and tensor maps%s" : " [%s]",
        has_marks ? lines : line);
}

/* Whether the phrase is in the kernel, or in a device function that it may call. */
static bool may_use(const Draft *draft, const char *phrase) {
    const Survey *survey = draft->survey;
    reading_spend(draft->reading, (size_t)survey->code.count / 8);
    for (const Function *function = survey->functions;
         function && function < survey->functions + survey->function_count; function++)
        if ((function == draft->kernel->function ||
             (!function->is_kernel && tokens_find(function->head, "__device__") >= 0)) &&
            tokens_find(function->body, phrase) >= 0)
            return true;
    return !draft->kernel->function;
}

/* The host fills a __constant__ that has no initial value. */
static void add_constants(Draft *draft) {
    TokenList statements = draft->survey->statements;
    for (int i = 0; i < statements.count; i++) {
        Tokens rest = statements.items[i];
        if (tokens_find(rest, "__constant__") < 0 || tokens_find(rest, "=") >= 0)
            continue;
        const char *declared = tokens_text(draft->reading, rest);
        while (rest.count) {
            Tokens declarator = tokens_take(&rest, ","), named = tokens_take(&declarator, "[");
            const char *symbol = token_at(named, named.count - 1);
            if (!*symbol || word_length(symbol) != strlen(symbol) || !may_use(draft, symbol))
                continue;
            const char *name = op_text_claim(&draft->op, symbol);
            ADD(draft->reading, draft->op.args,
                "  %s: {constant: " FILL_IN ", count: " FILL_IN ", symbol: %s}  # %s\n", name,
                symbol, declared);
        }
    }
}

static bool may_use_dynamic_shared(const Draft *draft) {
    bool uses = may_use(draft, "extern __shared__") || may_use(draft, "__shared__ extern");
    for (int i = 0; i < draft->survey->statements.count; i++)
        uses |= tokens_find(draft->survey->statements.items[i], "__shared__") >= 0;
    return uses;
}

static const char *geometry_line(Draft *draft, const char *key, int position, Use use) {
    const char *value =
        draft->launch ? translate_dim3(in(draft, use), draft->launch->geometry.items[position])
                      : NULL;
    if (value && position == 2 && strcmp(value, "0") == 0)
        return "";
    return reading_format(draft->reading, "    %s: %s\n", key, value ? value : FILL_IN);
}

static const char *geometry_lines(Draft *draft) {
    const char *block = geometry_line(draft, "block", 1, IN_BLOCK),
               *grid = geometry_line(draft, "grid", 0, IN_GRID);
    bool has_shared =
        draft->launch ? draft->launch->geometry.count > 2 : may_use_dynamic_shared(draft);
    const char *shared = has_shared ? geometry_line(draft, "shared", 2, IN_GRID) : "";
    return reading_format(
        draft->reading, "%s%s%s%s", block, grid, shared,
        !draft->launch && may_use(draft, "this_grid") ? "    cooperative: " FILL_IN "\n" : "");
}

static const char *section(Reading *reading, const char *comment, const char *key,
                           const char *lines) {
    return lines ? reading_format(reading, "\n%s%s:\n%s", comment, key, lines) : "";
}

static const char *op_keys(Draft draft, const char *quotes) {
    Reading *reading = draft.reading;
    OpText *op = &draft.op;
    draft.open_types = NEW_ARRAY(
        reading, const char *, draft.compiled->macro_count + draft.kernel->template_arg_count + 1);
    add_macros(&draft);
    const char *name = kernel_name(&draft), *args = step_args(&draft),
               *geometry = geometry_lines(&draft), *step = quotes;
    add_constants(&draft);
    ADD(reading, step, "  - kernel: %s\n    args:%s\n%s", name, args, geometry);
    if (!op->args || !strstr(op->args, "{inout: ")) {
        const char *result = op_text_claim(op, "result");
        ADD(reading, op->args, "  %s: " FILL_IN "  # an array that it writes, to be checked\n",
            result);
    }
    if (op->defines)
        ADD(reading, step, "    defines: {%s}\n", op->defines);
    const char *sections[] = {
        section(
            reading,
            "# What a call brings. Give a value to tune at, such as 4096, or ranges that each get\n"
            "# a winner, such as {up_to: [2**16, 2**20]}.\n",
            "shape", op->shape),
        section(reading,
                "# What is tuned: list the values to try, as in `threads: [256, 128, 512]`. Until "
                "you add\n"
                "# a `reference`, the results of the first values count as right.\n",
                "params", op->params ? op->params : ""),
        section(reading, "", "let", op->lets),
        section(
            reading,
            "# A count is in elements, such as rows * columns. An array that is never read and\n"
            "# fully written may be `out`.\n",
            "args", op->args),
        section(
            reading,
            "# The range of each array of integers, from its least value to past its greatest.\n",
            "data", op->data ? reading_format(reading, "  main:\n%s", op->data) : NULL),
        section(reading, "", "launch", step)};
    const char *text = NULL;
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        ADD(reading, text, "%s", sections[i]);
    return text;
}

static const char *quote_launches(Reading *reading, const Kernel *kernel) {
    const char *text = "";
    for (int i = 0; i < kernel->launch_count && i < MOST_QUOTED; i++)
        ADD(reading, text, "  # %.63s() has %.*s\n",
            tokens_text(reading, (Tokens){&kernel->launches[i]->caller->name, 1}), LONGEST_QUOTE,
            kernel->launches[i]->text);
    if (kernel->instances && strstr(kernel->instances, ">, "))
        ADD(reading, text, "  # The file has %.*s\n", LONGEST_QUOTE, kernel->instances);
    return text;
}

/* Launches that differ may each be for a special case, so then none is taken. */
const char *op_draft(Reading *reading, const Survey *survey, const Compiled *compiled,
                     const Kernel *kernel) {
    Draft draft = {{.reading = reading}, reading, survey, compiled, kernel, NULL, NULL};
    const char *quotes = quote_launches(reading, kernel), *agreed = NULL;
    for (int i = 0; i < kernel->launch_count; i++) {
        Draft launched = draft;
        launched.launch = kernel->launches[i];
        const char *keys =
            launched.launch->args.count == kernel->arg_count ? op_keys(launched, quotes) : NULL;
        if (!keys || (agreed && strcmp(agreed, keys) != 0))
            return op_keys(draft, quotes);
        agreed = keys;
    }
    return agreed ? agreed : op_keys(draft, quotes);
}
