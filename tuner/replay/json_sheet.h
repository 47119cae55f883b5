/* What the readers of results in JSON share. */
#ifndef TUNER_REPLAY_JSON_SHEET_H
#define TUNER_REPLAY_JSON_SHEET_H

#include "base/json.h"
#include "tuner/replay/sheet.h"

/* The string, or "". */
const char *string_at(const json_t *object, const char *key);
/* A number, one in quotes, or the mean of a list of numbers. Otherwise NAN. */
double number_in(const json_t *value);
/* Milliseconds in the unit; "" is 1. */
int sheet_unit_ms(const Sheet *sheet, size_t place, const char *unit, double *ms);
/* Takes the names of the first configuration as the parameters. */
int sheet_add_configuration(Sheet *sheet, size_t place, json_t *configuration, SheetRow **row);
/* Adds a row of the parameters' values in `object`, which may hold more. */
int sheet_add_values(Sheet *sheet, size_t place, const json_t *object, SheetRow **row);
/* Sets the row's time in milliseconds, and the value of any other objective. Either may be NULL,
 * or say that the configuration failed. */
int sheet_set_outcome(const Sheet *sheet, const json_t *time, double unit_ms, const json_t *value,
                      SheetRow *row);

int sheet_read_t4(Sheet *sheet, const json_t *root);
int sheet_read_kernel_tuner(Sheet *sheet, const json_t *root);
int sheet_read_ktt(Sheet *sheet, const json_t *root);

#endif
