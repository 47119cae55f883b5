/* Asks the compiler for the types of kernels' parameters. Where a template argument or a macro is
 * open, it asks with stand-ins, and again with others, to see which types depend on it. */
#include "tuner/init/kernels.h"
#include "tuner/init/op_text.h"

static const Parameter *open_parameter(const Kernel *kernel, int i) {
    return i >= 0 && i < kernel->template_arg_count && !kernel->template_args[i]
               ? &kernel->function->template_parameters.items[i]
               : NULL;
}

static const char *stand_in(Reading *reading, const Parameter *parameter, bool is_doubled,
                            bool is_other) {
    if (parameter->is_type)
        return is_doubled ? "double" : "float";
    return reading_format(reading, "(%s)%d", tokens_text(reading, parameter->type),
                          is_size_type(parameter->type) ? 32 << is_other : !is_other);
}

/* NULL where the variant changes nothing for this kernel. */
static const char *name_in(Reading *reading, const Compiled *compiled, const Kernel *kernel,
                           Variant variant) {
    const char *name = kernel->name;
    bool differs = variant.doubled < 0 && !variant.other_numbers;
    for (int i = 0; i < compiled->macro_count; i++)
        differs |= compiled->macros[i].is_type ? i == variant.doubled : variant.other_numbers;
    for (int i = 0; i < kernel->template_arg_count; i++) {
        const Parameter *open = open_parameter(kernel, i);
        bool is_doubled = compiled->macro_count + i == variant.doubled;
        const char *text = open ? stand_in(reading, open, is_doubled, variant.other_numbers)
                                : kernel->template_args[i];
        differs |= open && (open->is_type ? is_doubled : variant.other_numbers);
        ADD(reading, name, "%s%s", i ? ", " : "<", text);
    }
    if (kernel->function && kernel->function->template_parameters.count)
        ADD(reading, name, "%s", kernel->template_arg_count ? ">" : "<>");
    return differs ? name : NULL;
}

static Signature *ask(Reading *reading, const Compiled *compiled, Kernels kernels,
                      Variant variant) {
    Signature *signatures = NEW_ARRAY(reading, Signature, kernels.count + 1);
    for (int i = 0; i < kernels.count; i++)
        signatures[i].kernel = name_in(reading, compiled, &kernels.items[i], variant);
    compiled_signatures(reading, compiled, variant, signatures, kernels.count);
    return signatures;
}

static bool is_float(ParamType type, int bytes) {
    return type.kind == ELEMENT_FLOAT && type.bytes == bytes && type.lanes == 1;
}

/* A source may not compile with double. Then any float may be the stand-in. */
static void compare(Kernel *kernel, const Signature *other, Variant variant) {
    for (int i = 0; other->kernel && i < kernel->arg_count; i++) {
        ArgType *arg = &kernel->args[i];
        if (other->count != kernel->arg_count)
            arg->is_known &= variant.other_numbers || arg->type.kind != ELEMENT_FLOAT;
        else if (variant.doubled >= 0 && arg->open_type < 0 && is_float(arg->type, 4) &&
                 is_float(other->types[i], 8))
            arg->open_type = variant.doubled;
        else
            arg->is_known &= memcmp(&arg->type, &other->types[i], sizeof arg->type) == 0;
    }
}

/* Two stand-ins do not show all that a trait or a condition can make of a type. */
static bool is_computed(const Kernel *kernel, Tokens type) {
    for (int i = 0; i < kernel->template_arg_count; i++) {
        const Parameter *open = open_parameter(kernel, i);
        if (open && parameters_mention((Parameters){open, 1}, type) && tokens_find(type, "<") >= 0)
            return true;
    }
    return false;
}

static void take_signature(Kernel *kernel, const Signature *signature) {
    const Function *function = kernel->function;
    int count = signature->count >= 0 || !function ? signature->count : function->parameters.count;
    kernel->arg_count = count < CUBIN_MAX_PARAMS ? count : CUBIN_MAX_PARAMS;
    kernel->is_nameable = signature->count >= 0;
    bool has_text = function && function->parameters.count == count;
    for (int i = 0; i < kernel->arg_count; i++)
        kernel->args[i] =
            (ArgType){signature->types[i],
                      kernel->is_nameable &&
                          !(has_text && is_computed(kernel, function->parameters.items[i].type)),
                      -1};
}

void kernels_find_types(Reading *reading, const Compiled *compiled, Kernels kernels) {
    const Signature *signatures = ask(reading, compiled, kernels, (Variant){.doubled = -1});
    int most = 0;
    for (int k = 0; k < kernels.count; k++) {
        take_signature(&kernels.items[k], &signatures[k]);
        most =
            most > kernels.items[k].template_arg_count ? most : kernels.items[k].template_arg_count;
    }
    for (int i = -1; i < compiled->macro_count + most; i++) {
        Variant variant = {.doubled = i, .other_numbers = i < 0};
        signatures = ask(reading, compiled, kernels, variant);
        for (int k = 0; k < kernels.count; k++)
            compare(&kernels.items[k], &signatures[k], variant);
    }
}
