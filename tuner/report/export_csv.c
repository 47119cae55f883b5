#include "base/text.h"
#include "tuner/replay/sheet.h"
#include "tuner/report/export.h"

#include <string.h>

static const char *const note_names[] = {
    "op",         "gpu",  "bucket", "verdict",   "time_is",     "role",         "joules",
    "compile_ms", "date", "reason", "registers", "local_bytes", "shared_bytes", "occupancy"};

/* Text that a spreadsheet would run as a formula gets an apostrophe before it. */
static void put_text(Buffer *out, const char *text) {
    double number;
    char first = text[strspn(text, " ")];
    bool is_formula = first && strchr("=+-@\t\r\n'#", first) && !text_to_real(text, &number);
    bool quoted = is_formula || strpbrk(text, ",;|\"\t\r\n ");
    buffer_printf(out, "%s%s", quoted ? "\"" : "", is_formula ? "'" : "");
    for (; *text; text++)
        buffer_append(out, *text == '"' ? "\"\"" : text, *text == '"' ? 2 : 1);
    buffer_printf(out, "%s,", quoted ? "\"" : "");
}

/* 0 stands for none. */
static void put_number(Buffer *out, double number) {
    if (number > 0)
        buffer_printf(out, "%.9g", number);
    buffer_append(out, ",", 1);
}

static void put_name(Buffer *out, const char *prefix, const char *name) {
    Buffer whole = {0};
    buffer_printf(&whole, "%s%s", prefix, name);
    put_text(out, buffer_text(&whole));
    out->failed |= whole.failed;
    buffer_free(&whole);
}

static void end_row(Buffer *out) {
    if (!out->failed)
        out->data[out->length - 1] = '\n';
}

static void put_header(Buffer *out, const NameList *params, const NameList *data_sets) {
    for (int i = 0; i < params->count; i++)
        put_text(out, params->names[i]);
    put_text(out, "time_ms");
    for (size_t i = 0; i < COUNT_OF(note_names); i++)
        put_name(out, NOTE_PREFIX, note_names[i]);
    for (int i = 0; i < data_sets->count; i++)
        put_name(out, NOTE_PREFIX "ms.", data_sets->names[i]);
    end_row(out);
}

static void put_notes(Buffer *out, const Trial *trial) {
    static const char *const roles[] = {"", "default", "baseline", "default baseline"};
    const Timing *slowest = trial_slowest(trial);
    put_text(out, trial->op);
    put_text(out, trial->gpu);
    put_text(out, trial->bucket);
    put_text(out, verdict_name(trial->verdict));
    put_text(out, slowest ? time_basis(trial) : "");
    put_text(out, roles[trial->is_default + 2 * trial->is_baseline]);
    put_number(out, slowest ? slowest->joules : 0);
    put_number(out, trial->compile_ms);
    put_text(out, trial->date);
    put_text(out, trial->reason);
    const Resources *used = &trial->resources;
    if (used->threads)
        buffer_printf(out, "%d,%d,%d,%.3g,", used->registers, used->local_bytes, used->shared_bytes,
                      used->occupancy);
    else
        buffer_printf(out, ",,,,");
}

static void put_row(Buffer *out, const Study *study, const Trial *trial, const NameList *params,
                    const NameList *data_sets) {
    for (int i = 0; i < params->count; i++) {
        const char *value = setting_value(trial->params, trial->param_count, params->names[i]);
        put_text(out, value ? value : "");
    }
    put_number(out, study_time_us(study, trial) / 1e3);
    put_notes(out, trial);
    for (int i = 0; i < data_sets->count; i++) {
        double us = 0;
        for (size_t j = 0; j < trial->timing_count; j++)
            if (strcmp(trial->timings[j].data_set, data_sets->names[i]) == 0)
                us = trial->timings[j].us;
        put_number(out, us / 1e3);
    }
    end_row(out);
}

static int add_columns(const Trial *trial, NameList *params, NameList *data_sets) {
    bool fits = true;
    for (size_t i = 0; i < trial->param_count; i++)
        fits &= name_list_add(params, trial->params[i].name) >= 0;
    for (size_t i = 0; i < trial->timing_count; i++)
        fits &= name_list_add(data_sets, trial->timings[i].data_set) >= 0;
    return fits ? SEGOPS_OK
                : FAIL(SEGOPS_ERR_ARGUMENT, "more than %d parameters or data sets; name one op",
                       MAX_NAMES);
}

int export_csv(const Study *studies, size_t count, Buffer *text) {
    NameList params = {0}, data_sets = {0};
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < studies[i].trial_count; j++)
            TRY(add_columns(studies[i].trials[j], &params, &data_sets));
    put_header(text, &params, &data_sets);
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < studies[i].trial_count; j++)
            put_row(text, &studies[i], studies[i].trials[j], &params, &data_sets);
    return buffer_check(text);
}
