#include "tuner/init/kernels.h"

#include "runtime/space/space.h"
#include "tuner/init/op_text.h"
#include "tuner/init/variables.h"

typedef struct {
    Reading *reading;
    const Survey *survey;
    const Compiled *compiled;
    Kernels kernels;
} Lister;

static bool is_built_from(const BuiltKernel *built, const Kernel *kernel) {
    return built->is_instance == (kernel->function->template_parameters.count > 0) &&
           strcmp(built->name, built->is_extern_c ? kernel->short_name : kernel->name) == 0;
}

#define FOR_EACH_BUILT(built, lister)                                                              \
    for (const BuiltKernel *(built) = (lister)->compiled->kernels;                                 \
         (built) && (built) < (lister)->compiled->kernels + (lister)->compiled->kernel_count;      \
         (built)++)

/* Of several functions with one name, a launch is taken to mean only the one in its own scope. */
static void find_launches(Lister *lister, Kernel *kernel) {
    const Survey *survey = lister->survey;
    const Function *own = kernel->function;
    int namesakes = 0;
    reading_spend(lister->reading, (size_t)survey->function_count + (size_t)survey->launch_count);
    for (int i = 0; i < survey->function_count; i++)
        namesakes +=
            survey->functions[i].is_kernel && !strcmp(survey->functions[i].name, own->name);
    for (int i = 0; i < survey->launch_count; i++) {
        const Launch *launch = &survey->launches[i];
        if (strcmp(launch->kernel, own->name) == 0 &&
            (namesakes <= 1 ||
             (!strcmp(launch->caller->scope, own->scope) && strcmp(launch->at[-1], "::") != 0)))
            APPEND(lister->reading, const Launch *, kernel->launches, kernel->launch_count, launch);
    }
}

/* Values that must agree. */
typedef struct {
    const char *text;
    int count;
} Votes;

static void vote(Votes *votes, const char *text) {
    bool agrees = text && (!votes->count || (votes->text && strcmp(votes->text, text) == 0));
    *votes = (Votes){agrees ? text : NULL, votes->count + 1};
}

static const char *argument_text(Reading *reading, Tokens tokens) {
    const char *integer = tokens_integer(reading, tokens);
    return integer ? integer : tokens_text(reading, tokens);
}

/* Whether the tokens mean the same outside the launch's function. */
static bool is_global(const Lister *lister, const Launch *launch, Tokens tokens) {
    for (int i = 0; i < tokens.count; i++) {
        for (int m = 0; m < lister->compiled->macro_count; m++)
            if (tokens_match(tokens, i, lister->compiled->macros[m].name))
                return false;
        if (starts_word(*tokens.items[i]) &&
            variable_find(lister->survey, launch, launch->at, tokens.items[i]).at)
            return false;
    }
    return true;
}

static bool keeps_defaults_from(Parameters parameters, int first) {
    for (int i = first; i < parameters.count; i++)
        if (!parameters.items[i].usual.count)
            return false;
    return true;
}

/* The file's instances decide, unless they were made with stand-ins for macros; then its launches,
 * then the template's default. */
static void choose_template_args(Lister *lister, Kernel *kernel) {
    Reading *reading = lister->reading;
    Parameters parameters = kernel->function->template_parameters;
    kernel->template_args = NEW_ARRAY(reading, const char *, parameters.count + 1);
    for (int i = 0; i < parameters.count; kernel->template_arg_count = ++i) {
        Votes built = {0}, launched = {0};
        Tokens usual = parameters.items[i].usual;
        FOR_EACH_BUILT(instance, lister)
        if (is_built_from(instance, kernel) && i < instance->template_args.count)
            vote(&built, lister->compiled->macro_count
                             ? NULL
                             : argument_text(reading, instance->template_args.items[i]));
        for (int l = 0; l < kernel->launch_count; l++) {
            TokenList given = kernel->launches[l]->template_args;
            if (i < given.count)
                vote(&launched, is_global(lister, kernel->launches[l], given.items[i])
                                    ? argument_text(reading, given.items[i])
                                    : NULL);
        }
        bool is_deduced = parameters.items[i].is_type && built.count;
        if (built.text || launched.count || is_deduced || !usual.count)
            kernel->template_args[i] = built.text                               ? built.text
                                       : launched.count == kernel->launch_count ? launched.text
                                                                                : NULL;
        else if (tokens_integer(reading, usual) ||
                 (usual.count == 1 &&
                  token_is_any(usual, 0, WORDS("true", "false", "float", "double", "int"))))
            kernel->template_args[i] = argument_text(reading, usual);
        else if (keeps_defaults_from(parameters, i))
            return;
    }
}

static bool has_pack(const Function *function) { return tokens_find(function->head, "...") >= 0; }

static void add(Lister *lister, Kernel kernel) {
    for (int i = 0; i < lister->kernels.count && kernel.function; i++) {
        Kernel *other = &lister->kernels.items[i];
        if (strcmp(other->name, kernel.name) == 0) /* an overload, or a branch of an #if */
            other->launch_count = kernel.launch_count = 0;
    }
    if (lister->kernels.count < MAX_OPS)
        APPEND(lister->reading, Kernel, lister->kernels.items, lister->kernels.count, kernel);
}

/* A header's kernel counts if the source launches or instantiates it. */
static void add_function(Lister *lister, const Function *function, bool takes_headers) {
    Kernel kernel = {.name =
                         reading_format(lister->reading, "%s%s", function->scope, function->name),
                     .short_name = function->name,
                     .function = function};
    bool is_template = function->template_parameters.count, is_built = false;
    FOR_EACH_BUILT(built, lister)
    if (is_built_from(built, &kernel)) {
        is_built = true;
        if (is_template)
            ADD(lister->reading, kernel.instances, "%s%s", kernel.instances ? ", " : "",
                built->full_name);
    }
    bool may_exist = function->is_kernel && (is_template || lister->compiled->error);
    if ((!is_built && !may_exist) || (is_built && has_pack(function)) ||
        (!function->is_kernel && tokens_find(function->head, "__device__") >= 0))
        return;
    find_launches(lister, &kernel);
    if (function->in_header && !kernel.launch_count && !(is_template && is_built) && !takes_headers)
        return;
    choose_template_args(lister, &kernel);
    add(lister, kernel);
}

static bool has_text(const Lister *lister, const BuiltKernel *built) {
    const char *colon = strrchr(built->name, ':');
    for (int i = 0; i < lister->survey->function_count; i++) {
        const Function *function = &lister->survey->functions[i];
        if (!strcmp(function->name, colon ? colon + 1 : built->name) && function->in_header)
            return true;
    }
    for (int i = 0; i < lister->kernels.count; i++)
        if (lister->kernels.items[i].function && is_built_from(built, &lister->kernels.items[i]))
            return true;
    return false;
}

Kernels kernels_list(Reading *reading, const Survey *survey, const Compiled *compiled) {
    Lister lister = {reading, survey, compiled, {0}};
    for (int takes_headers = 0; takes_headers < 2 && !lister.kernels.count; takes_headers++)
        for (int i = 0; i < survey->function_count; i++)
            add_function(&lister, &survey->functions[i], takes_headers);
    /* Instances without text are mostly a library's, so they serve only where there is no other. */
    bool takes_instances = lister.kernels.count == 0;
    FOR_EACH_BUILT(built, &lister) {
        const char *colon = strrchr(built->name, ':');
        if (takes_instances || (!built->is_instance && !has_text(&lister, built)))
            add(&lister,
                (Kernel){.name = built->full_name, .short_name = colon ? colon + 1 : built->name});
    }
    return lister.kernels;
}
