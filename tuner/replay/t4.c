/* Reads T4, the results format that several tuners share. */
#include "tuner/replay/json_sheet.h"

#include <string.h>

static const json_t *measurement_of(const json_t *result, const char *name) {
    const json_t *measurements = json_object_get(result, "measurements");
    for (size_t i = 0; i < json_array_size(measurements); i++)
        if (strcmp(string_at(json_array_get(measurements, i), "name"), name) == 0)
            return json_array_get(measurements, i);
    return NULL;
}

/* The time is a measurement, else the mean of the run times. */
static int read_measurements(const Sheet *sheet, const json_t *result, const char *unit,
                             SheetRow *row) {
    const json_t *ranked = measurement_of(result, sheet->objective.name);
    const json_t *measured =
        ranked && objective_is_time(sheet->objective) ? ranked : measurement_of(result, "time");
    const json_t *time = measured ? json_object_get(measured, "value")
                                  : json_object_get(json_object_get(result, "times"), "runtimes");
    double unit_ms;
    TRY(sheet_unit_ms(sheet, row->place,
                      *string_at(measured, "unit") ? string_at(measured, "unit") : unit, &unit_ms));
    return sheet_set_outcome(sheet, time, unit_ms, json_object_get(ranked, "value"), row);
}

static int read_outcome(const Sheet *sheet, const json_t *result, const char *unit, SheetRow *row) {
    static const char *const failures[] = {"timeout", "compile", "runtime", "correctness",
                                           "constraints"};
    const char *invalidity = string_at(result, "invalidity");
    if (strcmp(invalidity, "correct") == 0)
        return read_measurements(sheet, result, unit, row);
    for (size_t i = 0; i < COUNT_OF(failures); i++)
        if (strcmp(invalidity, failures[i]) == 0)
            return SEGOPS_OK;
    return SHEET_FAIL(sheet, row->place, "\"invalidity\" is '%.32s', not %s", invalidity,
                      "correct, timeout, compile, runtime, correctness or constraints");
}

static int read_result(Sheet *first, size_t place, const json_t *result, const char *unit) {
    Scope scope;
    Sheet *sheet;
    SheetRow *row;
    for (int i = 0; i < SCOPE_PARTS; i++)
        scope.parts[i] = string_at(json_object_get(result, "trial"), scope_part_name(i));
    TRY(sheet_of_scope(first, &scope, false, &sheet));
    TRY(sheet_add_configuration(sheet, place, json_object_get(result, "configuration"), &row));
    return read_outcome(sheet, result, unit, row);
}

/* A failed result may name time, although the run was for something else. */
static const char *own_objective(const json_t *results) {
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *names = json_object_get(json_array_get(results, i), "objectives");
        const char *name =
            json_string_value(json_is_array(names) ? json_array_get(names, 0) : names);
        if (name && strcmp(name, "time") != 0)
            return name;
    }
    return "time";
}

int sheet_read_t4(Sheet *sheet, const json_t *root) {
    const json_t *results = json_object_get(root, "results");
    const char *unit = string_at(json_object_get(root, "metadata"), "timeunit");
    TRY(sheet_set_objective(sheet, own_objective(results)));
    for (size_t i = 0; i < json_array_size(results); i++)
        TRY(read_result(sheet, i + 1, json_array_get(results, i), unit));
    return SEGOPS_OK;
}
