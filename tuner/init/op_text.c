#include "tuner/init/op_text.h"

#include "runtime/expr/parse.h"
#include "runtime/space/space.h"

#include <ctype.h>

enum { LONGEST_STEM = MAX_NAME_BYTES - 8 };

static const char *lower_case(Reading *reading, const char *name) {
    char *lower = reading_copy(reading, name, strlen(name));
    for (char *at = lower; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return lower;
}

static bool is_free(OpText *op, const char *name) {
    return !string_map_find(&op->taken, name) && !is_reserved_word(name) &&
           word_position(WORDS("when", "stream", "gpu", "batch", "null", "NULL"), name) < 0 &&
           !string_map_find(&op->macro_stems, lower_case(op->reading, name));
}

const char *op_text_claim(OpText *op, const char *wanted) {
    size_t length = wanted ? word_length(wanted) : 0;
    const char *stem = length ? reading_copy(op->reading, wanted,
                                             length < LONGEST_STEM ? length : LONGEST_STEM)
                              : "unnamed",
               *name = stem;
    for (int i = 2; !is_free(op, name); i++)
        name = reading_format(op->reading, "%s_%d", stem, i);
    string_map_slot(op->reading, &op->taken, name, strlen(name))->value = op;
    return name;
}

const char *op_text_claim_macro(OpText *op, const char *macro) {
    bool is_prefixed = strncmp(macro, MACRO_PREFIX, strlen(MACRO_PREFIX)) == 0;
    const char *stem = is_prefixed ? lower_case(op->reading, macro + strlen(MACRO_PREFIX)) : macro,
               *name = op_text_claim(op, stem);
    if (is_prefixed)
        string_map_slot(op->reading, &op->macro_stems, stem, strlen(stem))->value = op;
    if (!is_prefixed || strcmp(name, stem) != 0)
        ADD(op->reading, op->defines, "%s%s: %s", op->defines ? ", " : "", macro, name);
    op_text_remember(op, macro, name);
    return name;
}

const char *op_text_declare(OpText *op, Meaning meaning, const char *name, const char *value) {
    value = value ? value : FILL_IN;
    if (meaning == AS_AXIS)
        ADD(op->reading, op->shape, "  %s: %s\n", name, value);
    else if (meaning == AS_PARAM)
        ADD(op->reading, op->params, "  %s: [%s]\n", name, value);
    else
        ADD(op->reading, op->lets, "  %s: \"%s\"\n", name, value);
    return name;
}

const char *op_text_declare_type(OpText *op, const char *name) {
    return op_text_declare(op, AS_AXIS, name, "[" FILL_IN "]  # types, such as f32");
}

void op_text_remember(OpText *op, const char *key, const char *name) {
    string_map_slot(op->reading, &op->names, key, strlen(key))->value = (void *)name;
}
