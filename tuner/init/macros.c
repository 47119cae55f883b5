/* Finds the macros that a source expects from outside. */
#include "runtime/space/ctokens.h"
#include "runtime/space/document.h"
#include "runtime/space/space.h"
#include "tuner/init/survey.h"

/* How a source uses one identifier. */
typedef struct {
    Knob knob;
    bool guarded; /* by #ifndef */
    bool defined; /* by #define */
    bool declared, as_number;
} Usage;

static bool is_prefixed(const char *name) {
    return strncmp(name, MACRO_PREFIX, strlen(MACRO_PREFIX)) == 0 &&
           starts_word(name[strlen(MACRO_PREFIX)]);
}

static bool sounds_tunable(const char *name) {
    bool shouted = !strpbrk(name, "abcdefghijklmnopqrstuvwxyz");
    return shouted ? name_has(name, WORDS("BLOCK", "TILE", "ITEMS", "UNROLL", "THREADS"))
                   : name_has(name, WORDS("block_size_", "tile_size"));
}

static void note_use(Tokens tokens, int i, Usage *usage) {
    const char *before = token_at(tokens, i - 1), *after = token_at(tokens, i + 1);
    if (strcmp(before, "ifndef") == 0 || tokens_match(tokens, i - 3, "! defined (")) {
        usage->guarded = true;
    } else if (strcmp(before, "define") == 0) {
        usage->defined = true;
        if (!tokens_match(tokens, i + 2, DIRECTIVE_END) || !text_to_int(after, &usage->knob.usual))
            usage->knob.usual = -1;
    } else if (word_position(WORDS("if", "elif"), before) >= 0 ||
               tokens_match(tokens, i - 2, "if (")) {
        bool alone = word_position(WORDS(DIRECTIVE_END, ")", "&&", "||"), after) >= 0;
        usage->knob.is_switch |= alone;
        usage->as_number |= !alone;
    } else {
        usage->as_number = true;
        usage->declared |=
            strcmp(after, "=") == 0 ||
            word_position(WORDS("int", "unsigned", "size_t", "bool", "::", "."), before) >= 0;
        usage->knob.is_type |= starts_word(*after) || strcmp(before, "typedef") == 0 ||
                               tokens_match(tokens, i - 3, "using");
    }
}

static bool is_parameter_type(const Survey *survey, const char *name) {
    for (int k = 0; k < survey->kernel_count; k++) {
        const Kernel *kernel = &survey->kernels[k];
        for (int i = 0; i < kernel->parameter_count; i++)
            if (kernel->parameters[i].type < 0 &&
                strcmp(kernel->parameters[i].type_name, name) == 0)
                return true;
    }
    return false;
}

static bool is_bare_knob(const Usage *usage) {
    if (usage->defined)
        return usage->guarded && usage->knob.usual >= 0 &&
               (usage->as_number || usage->knob.is_switch);
    return sounds_tunable(usage->knob.name) && !usage->declared;
}

void survey_macros(Reading *reading, Survey *survey) {
    StringMap by_name = {0};
    Usage **usages = NULL;
    int count = 0;
    bool any_prefixed = false;
    for (int i = 0; i < survey->tokens.count; i++) {
        const char *word = survey->tokens.items[i];
        if (word_length(word) != strlen(word))
            continue;
        struct string_map_slot *slot = string_map_slot(reading, &by_name, word, strlen(word));
        if (!slot->value) {
            Usage *usage = slot->value = NEW(reading, Usage);
            usage->knob = (Knob){.name = word, .usual = -1};
            APPEND(reading, Usage *, usages, count, usage);
        }
        note_use(survey->tokens, i, slot->value);
        any_prefixed |= is_prefixed(word);
    }
    Knob *knobs = NULL;
    for (int i = 0; i < count; i++) {
        const Usage *usage = usages[i];
        Knob knob = usage->knob;
        bool fixed = usage->defined && !usage->guarded;
        if (fixed && knob.usual > 0 && sounds_tunable(knob.name) && !survey->fixed_macro)
            survey->fixed_macro = knob.name;
        if (fixed || !(any_prefixed ? is_prefixed(knob.name) : is_bare_knob(usage)))
            continue;
        knob.is_type = any_prefixed && (knob.is_type || is_parameter_type(survey, knob.name));
        knob.is_switch &= !usage->as_number;
        APPEND(reading, Knob, knobs, survey->macro_count, knob);
    }
    survey->macros = knobs;
    survey->bare_macros = knobs && !any_prefixed;
}
