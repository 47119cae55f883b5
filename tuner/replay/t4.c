/* Reads T4, the results format that several tuners share. */
#include "base/hash.h"
#include "base/text.h"
#include "tuner/replay/sheet.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char *string_at(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static const char *value_text(Sheet *sheet, const json_t *value) {
    if (json_is_string(value))
        return arena_string(sheet->arena, json_string_value(value));
    char *dumped = json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT | JSON_SORT_KEYS);
    const char *text = dumped ? arena_string(sheet->arena, dumped) : NULL;
    free(dumped);
    return text;
}

/* A number, one in quotes, or the mean of a list of numbers. Otherwise NAN. */
static double number_in(const json_t *value) {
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

/* The measurement called "time", else the mean of the run times. */
static int read_time(const Sheet *sheet, const json_t *result, const char *unit, SheetRow *row) {
    const json_t *time = json_object_get(json_object_get(result, "times"), "runtimes");
    const json_t *measurements = json_object_get(result, "measurements");
    for (size_t i = 0; i < json_array_size(measurements); i++) {
        const json_t *measurement = json_array_get(measurements, i);
        if (strcmp(string_at(measurement, "name"), "time") != 0)
            continue;
        time = json_object_get(measurement, "value");
        if (*string_at(measurement, "unit"))
            unit = string_at(measurement, "unit");
    }
    double scale = *unit ? time_unit_ms(unit) : 1;
    if (scale == 0)
        return SHEET_FAIL(sheet, row->place, "unknown time unit '%.32s'; use s, ms, us or ns",
                          unit);
    row->ms = number_in(time) * scale;
    if (!(row->ms > 0) || isinf(row->ms))
        return SHEET_FAIL(sheet, row->place, "a correct result needs a positive %s",
                          "measurement named \"time\", or \"runtimes\"");
    return SEGOPS_OK;
}

static int read_outcome(const Sheet *sheet, const json_t *result, const char *unit, SheetRow *row) {
    static const char *const failures[] = {"timeout", "compile", "runtime", "correctness",
                                           "constraints"};
    const char *invalidity = string_at(result, "invalidity");
    if (strcmp(invalidity, "correct") == 0)
        return read_time(sheet, result, unit, row);
    row->ms = INFINITY;
    for (size_t i = 0; i < COUNT_OF(failures); i++)
        if (strcmp(invalidity, failures[i]) == 0)
            return SEGOPS_OK;
    return SHEET_FAIL(sheet, row->place, "\"invalidity\" is '%.32s', not %s", invalidity,
                      "correct, timeout, compile, runtime, correctness or constraints");
}

static uint64_t scope_of(const json_t *result) {
    json_t *notes = json_object_get(result, "trial"), *note;
    const char *name;
    uint64_t scope = 0;
    json_object_foreach(notes, name, note) {
        if (note_is_scope(name))
            scope += hash_string(hash_string(0, name), string_at(notes, name));
    }
    return scope;
}

static int read_result(Sheet *sheet, const json_t *result, size_t place, const char *unit) {
    json_t *configuration = json_object_get(result, "configuration"), *value;
    if (!json_is_object(configuration))
        return SHEET_FAIL(sheet, place, "there is no \"%s\" object", "configuration");
    const char *name;
    if (place == 1)
        json_object_foreach(configuration, name, value) TRY(sheet_add_param(sheet, place, name));
    SheetRow *row;
    TRY(sheet_add_row(sheet, place, scope_of(result), &row));
    if (json_object_size(configuration) != (size_t)sheet->param_count)
        return SHEET_FAIL(sheet, place, "%zu parameters, where the first result has %d",
                          json_object_size(configuration), sheet->param_count);
    for (int i = 0; i < sheet->param_count; i++) {
        value = json_object_get(configuration, sheet->names[i]);
        if (!value)
            return SHEET_FAIL(sheet, place, "the parameter '%.64s' is missing", sheet->names[i]);
        row->cells[i] = value_text(sheet, value);
        if (!row->cells[i])
            return FAIL_MEMORY();
    }
    return read_outcome(sheet, result, unit, row);
}

int sheet_parse_t4(Sheet *sheet, const char *text) {
    sheet->place_prefix = ": result ";
    json_error_t problem;
    json_t *root = json_loads(text, JSON_REJECT_DUPLICATES, &problem);
    if (!root)
        return FAIL(SEGOPS_ERR_ARGUMENT, "%s:%d:%d: this is not JSON: %s", sheet->origin,
                    problem.line, problem.column, problem.text);
    const json_t *results = json_object_get(root, "results");
    const char *unit = string_at(json_object_get(root, "metadata"), "timeunit");
    int error = SEGOPS_OK;
    if (!json_is_array(results))
        error =
            FAIL(SEGOPS_ERR_ARGUMENT, "%s is not T4: it has no \"results\" list", sheet->origin);
    for (size_t i = 0; !error && i < json_array_size(results); i++)
        error = read_result(sheet, json_array_get(results, i), i + 1, unit);
    json_decref(root);
    return error;
}
