#include "tuner/init/translate.h"

#include "tuner/init/variables.h"

enum { DEEPEST = 24 };

typedef struct {
    Translation how;
    Reading *reading;
    bool is_trial; /* which changes nothing in the op */
    int depth;
    const char *const *at; /* where names are looked up; NULL outside the launch's function */
    StringMap bound;       /* the parameters of the function that is being expanded */
} Walk;

static const char *expression(Walk walk, Tokens tokens);

static bool has_outer_operator(const char *text) {
    for (int depth = 0; *text; text++)
        if ((depth += (*text == '(') - (*text == ')')) == 0 && *text == ' ')
            return true;
    return false;
}

static const char *in_parentheses(Walk walk, const char *text) {
    return text && has_outer_operator(text) ? reading_format(walk.reading, "(%s)", text) : text;
}

static const char *declare(Walk walk, const char *key, const char *wanted, Meaning meaning,
                           const char *value) {
    if (walk.is_trial)
        return wanted;
    OpText *op = walk.how.op;
    const char *name = op_text_declare(op, meaning, op_text_claim(op, wanted), value);
    op_text_remember(op, key, name);
    return name;
}

/* What the file does not settle is marked. A value that the host computes out of sight, such as a
 * grid from the occupancy, is no input of the call: it serves only as an argument. */
static const char *local(Walk walk, Variable variable) {
    const char *name = *variable.at, *key = reading_format(walk.reading, "%p", (void *)variable.at),
               *known = string_map_find(&walk.how.op->names, key);
    bool is_integer = is_size_type(variable.type);
    if (variable.is_unsettled || (!is_integer && tokens_find(variable.type, "auto") < 0))
        return NULL;
    if (known)
        return known;
    Walk trial = walk;
    trial.at = walk.at = variable.at;
    trial.is_trial = true;
    Meaning meaning = walk.how.use == IN_TEMPLATE || walk.how.use == IN_BLOCK ? AS_PARAM : AS_AXIS;
    const char *literal = tokens_integer(walk.reading, variable.value);
    if (literal)
        return declare(walk, key, name, walk.how.use == IN_ARGUMENT ? AS_AXIS : AS_PARAM, literal);
    if (expression(trial, variable.value))
        return walk.is_trial ? name
                             : declare(walk, key, name, AS_LET, expression(walk, variable.value));
    if (!is_integer || (!variable.is_input && walk.how.use != IN_ARGUMENT))
        return NULL;
    return declare(walk, key, name, meaning, walk.depth == 1 ? walk.how.known : NULL);
}

static const Constant *find_constant(Walk walk, const char *name) {
    const Constant *constant = string_map_find(&walk.how.survey->constants, name);
    return constant && constant->definitions == 1 ? constant : NULL;
}

/* The kernel may use a constant too, so it does not become a parameter. */
static const char *global(Walk walk, const char *name) {
    const char *known = string_map_find(&walk.how.op->names, name);
    const Constant *constant = find_constant(walk, name);
    if (known || !constant || constant->has_parameters)
        return known;
    if (constant->is_macro && !tokens_integer(walk.reading, constant->value))
        return expression(walk, constant->value); /* as text, without parentheses */
    walk.at = NULL;
    walk.bound = (StringMap){0};
    const char *value = expression(walk, constant->value);
    return value ? declare(walk, name, name, AS_LET, value) : NULL;
}

static Variable find_variable(Walk walk, const char *name) {
    if (!walk.at)
        return (Variable){0};
    reading_spend(walk.reading, (size_t)walk.how.launch->caller->body.count);
    return variable_find(walk.how.survey, walk.how.launch, walk.at, name);
}

/* The parts of a dim3, and in walk->at where they stand. */
static TokenList dimensions(Walk *walk, Tokens tokens) {
    Variable variable = tokens.count == 1 ? find_variable(*walk, tokens.items[0]) : (Variable){0};
    bool is_dim3 = tokens_find(variable.type, "dim3") >= 0;
    if (is_dim3 ||
        (tokens_find(variable.type, "auto") >= 0 && tokens_match(variable.value, 0, "dim3"))) {
        walk->at = variable.at;
        tokens = variable.value;
    }
    int open = tokens_match(tokens, 0, "dim3");
    if (token_is_any(tokens, open, open ? WORDS("(", "{") : WORDS("{")) &&
        tokens_closer(tokens, open) == tokens.count - 1)
        tokens = tokens_inside(tokens, open);
    return tokens_split(walk->reading, tokens);
}

static const char *member(Walk walk, Tokens object, const char *field) {
    int index = word_position(WORDS("x", "y", "z"), field);
    const char *const *before = walk.at;
    TokenList parts = dimensions(&walk, object);
    if (index < 0 || walk.at == before || !parts.count || !expression(walk, parts.items[0]))
        return NULL;
    return index < parts.count ? in_parentheses(walk, expression(walk, parts.items[index])) : "1";
}

static const char *expand_macro(Walk walk, const Constant *macro, TokenList args) {
    int close = tokens_find(macro->value, ")"), count = 0;
    Tokens formal = tokens_slice(macro->value, 1, close);
    const char **expanded = NULL;
    if (formal.count != 2 * args.count - 1)
        return NULL;
    for (int i = close + 1; i < macro->value.count; i++) {
        Tokens piece = tokens_slice(macro->value, i, i + 1);
        int position = starts_word(**piece.items) ? tokens_find(formal, *piece.items) : -1;
        piece = position < 0 ? piece : args.items[position / 2];
        for (int j = 0; j < piece.count; j++)
            APPEND(walk.reading, const char *, expanded, count, piece.items[j]);
    }
    return expression(walk, (Tokens){expanded, count});
}

static const Function *find_only_function(const Survey *survey, const char *name, int *count) {
    const Function *found = NULL;
    *count = 0;
    for (int i = 0; i < survey->function_count; i++)
        if (strcmp(survey->functions[i].name, name) == 0) {
            found = &survey->functions[i];
            ++*count;
        }
    return *count == 1 ? found : NULL;
}

/* One of integers, whose body is a return statement. */
static const char *expand_function(Walk walk, const Function *function, TokenList args) {
    Walk inner = walk;
    inner.at = NULL;
    inner.bound = (StringMap){0};
    Tokens rest = function->body, statement = tokens_take(&rest, ";");
    if (rest.count || !tokens_match(statement, 0, "return") ||
        args.count != function->parameters.count || tokens_find(function->head, "float") >= 0 ||
        tokens_find(function->head, "double") >= 0)
        return NULL;
    for (int i = 0; i < args.count; i++) {
        const Parameter *parameter = &function->parameters.items[i];
        const char *value = in_parentheses(walk, expression(walk, args.items[i]));
        if (!value || !parameter->name ||
            !(is_size_type(parameter->type) ||
              parameters_mention(function->template_parameters, parameter->type)))
            return NULL;
        string_map_slot(walk.reading, &inner.bound, parameter->name, strlen(parameter->name))
            ->value = (void *)value;
    }
    return in_parentheses(walk, expression(inner, tokens_slice(statement, 1, statement.count)));
}

static const char *size_of(Tokens type) {
    if (type.count == 1 && token_is_any(type, 0, WORDS("float", "int", "unsigned")))
        return "4";
    return type.count == 1 && tokens_match(type, 0, "double") ? "8" : NULL;
}

static const char *call(Walk walk, const char *name, Tokens inside) {
    TokenList args = tokens_split(walk.reading, inside);
    const Constant *macro = find_constant(walk, name);
    int count;
    const Function *function = find_only_function(walk.how.survey, name, &count);
    if (strcmp(name, "sizeof") == 0)
        return size_of(inside);
    if (is_size_type((Tokens){&name, 1}))
        return in_parentheses(walk, expression(walk, inside));
    if (macro && macro->has_parameters)
        return expand_macro(walk, macro, args);
    if (function)
        return expand_function(walk, function, args);
    if (count || args.count != 2 || word_position(WORDS("min", "max"), name) < 0)
        return NULL;
    const char *first = expression(walk, args.items[0]), *second = expression(walk, args.items[1]);
    return first && second ? reading_format(walk.reading, "%s(%s, %s)", name, first, second) : NULL;
}

/* Passes over casts between integers. */
static int skip_casts(Tokens tokens, int i) {
    for (;;) {
        int open = i + tokens_match(tokens, i, "static_cast <");
        if (tokens_match(tokens, i, "std ::"))
            i += 2;
        else if ((open > i || tokens_match(tokens, i, "(")) &&
                 is_size_type(tokens_inside(tokens, open)))
            i = tokens_closer(tokens, open) + 1;
        else
            return i;
    }
}

/* Leaves `at` on its last token. */
static const char *operand(Walk walk, Tokens tokens, int *at) {
    int i = *at = skip_casts(tokens, *at);
    const char *name = token_at(tokens, i);
    if (tokens_match(tokens, i, "(")) {
        *at = tokens_closer(tokens, i);
        return in_parentheses(walk, expression(walk, tokens_inside(tokens, i)));
    }
    if (!starts_word(*name))
        return tokens_integer(walk.reading, tokens_slice(tokens, i, i + 1));
    if (tokens_match(tokens, i + 1, "(")) {
        *at = tokens_closer(tokens, i + 1);
        return call(walk, name, tokens_inside(tokens, i + 1));
    }
    if (tokens_match(tokens, i + 1, "."))
        return member(walk, tokens_slice(tokens, i, i + 1), token_at(tokens, *at += 2));
    const char *bound = string_map_find(&walk.bound, name);
    Variable variable = find_variable(walk, name);
    return bound ? bound : variable.at ? local(walk, variable) : global(walk, name);
}

/* These operators rank alike in C and in a space. Division agrees, as sizes are not negative. */
static const char *expression(Walk walk, Tokens tokens) {
    const char *text = NULL;
    reading_spend(walk.reading, 64 + (size_t)tokens.count);
    for (int i = 0; walk.depth < DEEPEST; i += 2) {
        Walk inner = walk;
        inner.depth += tokens.count == 1 ? 1 : 2;
        const char *value = operand(inner, tokens, &i), *mark = token_at(tokens, i + 1);
        if (!value)
            return NULL;
        ADD(walk.reading, text, "%s", value);
        if (i + 1 >= tokens.count)
            return text;
        if (word_position(WORDS("+", "-", "*", "/", "%", "<<", ">>"), mark) < 0)
            return NULL;
        ADD(walk.reading, text, " %s ", *mark == '/' ? "//" : mark);
    }
    return NULL;
}

static Walk start(Translation how, bool is_trial) {
    return (Walk){
        .how = how, .reading = how.op->reading, .is_trial = is_trial, .at = how.launch->at};
}

const char *translate_integer(Translation translation, Tokens tokens) {
    return expression(start(translation, true), tokens)
               ? expression(start(translation, false), tokens)
               : NULL;
}

static const char *list_dimensions(Walk walk, Tokens tokens) {
    TokenList parts = dimensions(&walk, tokens);
    const char *text = NULL;
    for (int i = 0; i < parts.count && parts.count <= 3; i++) {
        const char *part = expression(walk, parts.items[i]);
        if (!part)
            return NULL;
        const char *quote = strchr(part, ' ') ? "\"" : "";
        ADD(walk.reading, text, "%s%s%s%s", i ? ", " : "", quote, part, quote);
    }
    return text && parts.count > 1 ? reading_format(walk.reading, "[%s]", text) : text;
}

const char *translate_dim3(Translation translation, Tokens tokens) {
    return list_dimensions(start(translation, true), tokens)
               ? list_dimensions(start(translation, false), tokens)
               : NULL;
}
