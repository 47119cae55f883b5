#include "tuner/replay/json_sheet.h"

#include "base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define KERNEL_TUNER_KEY "tune_params_keys"
#define KERNEL_TUNER_FAILURE 1e20 /* the time that older releases give a failure */

const char *string_at(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

double number_in(const json_t *value) {
    double number;
    if (json_is_string(value))
        return text_to_real(json_string_value(value), &number) ? number : NAN;
    if (json_is_number(value))
        return json_number_value(value);
    size_t count = json_array_size(value);
    number = count ? 0 : NAN;
    for (size_t i = 0; i < count; i++) {
        const json_t *item = json_array_get(value, i);
        number += json_is_number(item) ? json_number_value(item) / (double)count : NAN;
    }
    return number;
}

int sheet_unit_ms(const Sheet *sheet, size_t place, const char *unit, double *ms) {
    *ms = *unit ? time_unit_ms(unit) : 1;
    return *ms > 0
               ? SEGOPS_OK
               : SHEET_FAIL(sheet, place, "unknown time unit '%.32s'; use s, ms, us or ns", unit);
}

static const char *value_text(Sheet *sheet, const json_t *value) {
    Buffer scalar = {0};
    char *dumped = json_print_scalar(value, &scalar)
                       ? NULL
                       : json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT | JSON_SORT_KEYS);
    const char *text = dumped ? dumped : scalar.failed ? NULL : scalar.data;
    text = text ? arena_string(sheet->arena, text) : NULL;
    free(dumped);
    buffer_free(&scalar);
    return text;
}

int sheet_add_values(Sheet *sheet, size_t place, const json_t *object, SheetRow **row) {
    TRY(sheet_add_row(sheet, place, row));
    for (int i = 0; i < sheet->param_count; i++) {
        const json_t *value = json_object_get(object, sheet->names[i]);
        if (!value)
            return SHEET_FAIL(sheet, place, "the parameter '%.64s' is missing", sheet->names[i]);
        (*row)->cells[i] = value_text(sheet, value);
        if (!(*row)->cells[i])
            return FAIL_MEMORY();
    }
    return SEGOPS_OK;
}

int sheet_add_configuration(Sheet *sheet, size_t place, json_t *configuration, SheetRow **row) {
    if (!json_is_object(configuration))
        return SHEET_FAIL(sheet, place, "there is no \"%s\" object", "configuration");
    const char *name;
    json_t *value;
    if (!sheet->rows.length)
        json_object_foreach(configuration, name, value) TRY(sheet_add_param(sheet, place, name));
    TRY(sheet_add_values(sheet, place, configuration, row));
    if (json_object_size(configuration) != (size_t)sheet->param_count)
        return SHEET_FAIL(sheet, place, "%zu parameters, where the first result has %d",
                          json_object_size(configuration), sheet->param_count);
    return SEGOPS_OK;
}

static bool says_failure(const json_t *value) {
    return json_is_null(value) || fabs(number_in(value)) >= KERNEL_TUNER_FAILURE ||
           (json_is_string(value) && text_means_failure(json_string_value(value)));
}

int sheet_set_outcome(const Sheet *sheet, const json_t *time, double unit_ms, const json_t *value,
                      SheetRow *row) {
    bool by_time = objective_is_time(sheet->objective);
    if (says_failure(time) || (!by_time && (!value || says_failure(value))))
        return SEGOPS_OK;
    double ms = number_in(time) * unit_ms;
    row->ms = ms > 0 && isfinite(ms) ? ms : NAN;
    row->value = by_time ? row->ms : number_in(value);
    if (isnan(row->value))
        return SHEET_FAIL(sheet, row->place, "a correct result needs a %s \"%.64s\"",
                          by_time ? "positive" : "number for", sheet->objective.name);
    return SEGOPS_OK;
}

static const char *after_string(const char *quote) {
    const char *at = quote + 1;
    while (*(at += strcspn(at, "\"\\")) == '\\')
        at += at[1] ? 2 : 1;
    return at + (*at != '\0');
}

/* Python writes NaN and Infinity, which are not JSON. */
static void append_strict(const char *text, Buffer *strict) {
    static const char *const words[] = {"NaN", "Infinity", "-Infinity"};
    const char *copied = text;
    for (const char *at = text; *(at += strcspn(at, "\"NI-"));) {
        size_t word = 0;
        while (word < COUNT_OF(words) && strncmp(at, words[word], strlen(words[word])) != 0)
            word++;
        if (word == COUNT_OF(words)) {
            at = *at == '"' ? after_string(at) : at + 1;
            continue;
        }
        buffer_append(strict, copied, (size_t)(at - copied));
        buffer_printf(strict, "null");
        copied = at += strlen(words[word]);
    }
    buffer_append(strict, copied, strlen(copied));
}

/* Kernel Tuner ends its cache in a comma until the run is over. */
static void close_cache(Buffer *text) {
    size_t end = text->length;
    while (end && strchr(" \t\n", text->data[end - 1]))
        end--;
    if (end && strchr(",{", text->data[end - 1])) {
        text->length = end - (text->data[end - 1] == ',');
        buffer_printf(text, "}}");
    }
}

static int parse(const Sheet *sheet, const char *text, json_t **root) {
    bool is_cache = strstr(text, "\"" KERNEL_TUNER_KEY "\"");
    Buffer strict = {0};
    json_error_t fault = {0};
    append_strict(text, &strict);
    if (is_cache)
        close_cache(&strict);
    int error = strict.failed
                    ? FAIL_MEMORY()
                    : json_parse(strict.data, strict.length, is_cache ? 0 : JSON_REJECT_DUPLICATES,
                                 SEGOPS_ERR_ARGUMENT, &fault, root);
    buffer_free(&strict);
    if (error == SEGOPS_ERR_ARGUMENT)
        return FAIL(error, "%s:%d:%d: this is not JSON: %s", sheet->origin, fault.line,
                    fault.column, fault.text);
    return error;
}

int sheet_parse_json(Sheet *sheet, const char *text) {
    sheet->place_prefix = ": result ";
    sheet->may_repeat = true;
    json_t *root = NULL;
    TRY(parse(sheet, text, &root));
    int error;
    if (json_is_array(json_object_get(root, "results")))
        error = sheet_read_t4(sheet, root);
    else if (json_object_get(root, KERNEL_TUNER_KEY))
        error = sheet_read_kernel_tuner(sheet, root);
    else if (json_is_array(json_object_get(root, "Results")))
        error = sheet_read_ktt(sheet, root);
    else
        error = FAIL(SEGOPS_ERR_ARGUMENT,
                     "%s is not T4, nor from Kernel Tuner or KTT: it has no \"results\" list",
                     sheet->origin);
    json_decref(root);
    return error;
}
