/* What the tests of the space reader share. */
#ifndef TESTS_SPACE_SPACES_H
#define TESTS_SPACE_SPACES_H

#include "base/text.h"
#include "runtime/space/space.h"
#include "tests/support/testing.h"

#include <string.h>

static inline const char *fixture(const char *name) {
    Buffer text = {0};
    assert_ok(text_read(format_text("tests/space/data/%s", name), 1 << 20, &text));
    const char *kept = format_text("%s", text.data);
    buffer_free(&text);
    return kept;
}

/* The text with the first `old` replaced. */
static inline const char *edited(const char *text, const char *old, const char *new) {
    assert_contains(text, old);
    size_t before = (size_t)(strstr(text, old) - text);
    return format_text("%.*s%s%s", (int)before, text, new, text + before + strlen(old));
}

/* Reads `text` as s.yaml, beside `source` as both k.cu and every_key.cu. */
static inline int read_texts(const char *text, const char *source, Space **space) {
    const char *header = fixture("every_key.cuh");
    MemoryFile files[] = {{"s.yaml", text, strlen(text)},
                          {"k.cu", source, strlen(source)},
                          {"every_key.cu", source, strlen(source)},
                          {"every_key.cuh", header, strlen(header)}};
    return space_read("s.yaml", &(SpaceOptions){.bundle = &(Bundle){files, COUNT_OF(files)}},
                      space);
}

static inline const char *refusal_of(const char *text) {
    Space *space;
    assert_int_equal(read_texts(text, "", &space), SEGOPS_ERR_SPACE);
    assert_null(space);
    return segops_last_error();
}

/* An edit, and part of the error that it causes. */
typedef struct {
    const char *old, *new, *message;
} Mistake;

static inline void check_mistakes(const char *text, const Mistake *mistakes, size_t count) {
    for (const Mistake *mistake = mistakes; mistake < mistakes + count; mistake++) {
        Space *space;
        if (read_texts(edited(text, mistake->old, mistake->new), "", &space) != SEGOPS_ERR_SPACE)
            fail_msg("'%s' is not refused", mistake->new);
        assert_contains(segops_last_error(), mistake->message);
    }
}

static inline Env env_at_default(const Op *op) {
    static const Gpu gpu = {.cc = 90, .sms = 132, .shared_per_block = 4000};
    Env env = {.gpu = &gpu};
    for (int i = 0; i < op->axis_count; i++)
        env.axes[i] = op->axes[i].values ? op->axes[i].values[0] : value_int(1000);
    for (int i = 0; i < op->param_count; i++)
        env.params[i] = op->params[i].values[op->defaults[0].config.at[i]];
    return env;
}

static inline const char *shown(const Expr *expr, Env *env) {
    Value value;
    Buffer text = {0};
    assert_non_null(expr);
    assert_ok(expr_eval(expr, env, &value));
    value_print(value, &text);
    const char *kept = format_text("%s", text.data);
    buffer_free(&text);
    return kept;
}

/* "A=1 B=2 " */
static inline const char *shown_macros(const Program *program, Env *env) {
    const char *text = "";
    for (int i = 0; i < program->macro_count; i++)
        text = format_text("%s%s=%s ", text, program->macros[i].name,
                           shown(program->macros[i].value, env));
    return text;
}

#endif
