/* Reads a table as people save it: any usual delimiter and decimal mark, under any title. */
#include "base/text.h"
#include "tuner/replay/csv_scanner.h"
#include "tuner/replay/numeral.h"
#include "tuner/replay/sheet.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <strings.h>

enum { MAX_TITLE_LINES = 100 };

typedef enum { COLUMN_UNNAMED, COLUMN_PARAM, COLUMN_TIME, COLUMN_NOTE } ColumnRole;

typedef struct {
    Sheet *sheet;
    CsvScanner scanner;
    int column_count, time_column;
    const char *time_name;
    bool is_export; /* ours, in which every column before the time is a parameter */
    ColumnRole roles[MAX_FIELDS];
    unsigned marks;                 /* each DecimalMark that some cell can only be read with */
    int scope_columns[SCOPE_PARTS]; /* each one's number plus 1, or 0 */
} CsvReader;

/* For "time_ms", "Time (us)" or plain "time": milliseconds in its unit. Otherwise 0. */
static double time_column_ms(const char *name) {
    char unit[32];
    size_t length = 0;
    if (strncasecmp(name, "time", 4) != 0 || isalnum((unsigned char)name[4]))
        return strcasecmp(name, "timems") == 0;
    for (name += 4; *name && length + 1 < sizeof unit; name++)
        if (!strchr(" _-()[]/\n", *name))
            unit[length++] = *name;
    unit[length] = '\0';
    return length ? time_unit_ms(unit) : 1;
}

static bool is_exported_time(const CsvScanner *scanner, int column) {
    return strcmp(csv_field(scanner, column), "time_ms") == 0 &&
           strcmp(csv_field(scanner, column + 1), NOTE_PREFIX "op") == 0;
}

/* A name with a unit goes before plain "time", which may then be a parameter. */
static int find_time_column(const CsvScanner *scanner) {
    int found = -1;
    for (int i = 0; i < scanner->field_count; i++)
        if (time_column_ms(csv_field(scanner, i)) > 0 &&
            (found < 0 || strcasecmp(csv_field(scanner, found), "time") == 0 ||
             is_exported_time(scanner, i)))
            found = i;
    return found;
}

static const char *next_line(const char *at) {
    at += strcspn(at, "\n");
    return at + (*at != '\0');
}

/* The header is the first line with a time column beside another, by some delimiter. */
static int find_header(CsvReader *reader, const char *text) {
    CsvScanner *scanner = &reader->scanner;
    for (size_t line = 0; *text && line < MAX_TITLE_LINES; line++, text = next_line(text))
        for (const char *delimiter = ",;\t|"; *delimiter; delimiter++) {
            scanner->at = text;
            scanner->delimiter = *delimiter;
            scanner->lines_passed = line;
            if (csv_scan(scanner))
                continue;
            reader->time_column = find_time_column(scanner);
            if (reader->time_column >= 0 && scanner->field_count > 1)
                return SEGOPS_OK;
        }
    return FAIL(SEGOPS_ERR_ARGUMENT,
                "%s:1: no header names a time_ms column; a table has a column for each parameter "
                "and one for the time, divided by commas, semicolons or tabs",
                reader->sheet->origin);
}

static ColumnRole role_of(const char *name) {
    if (strncasecmp(name, NOTE_PREFIX, strlen(NOTE_PREFIX)) == 0)
        return COLUMN_NOTE;
    return *name ? COLUMN_PARAM : COLUMN_UNNAMED;
}

static int read_header(CsvReader *reader) {
    const CsvScanner *scanner = &reader->scanner;
    reader->time_name = arena_string(reader->sheet->arena, csv_field(scanner, reader->time_column));
    if (!reader->time_name)
        return FAIL_MEMORY();
    reader->is_export = is_exported_time(scanner, reader->time_column);
    for (int i = 0; i < scanner->field_count; i++) {
        const char *name = csv_field(scanner, i);
        reader->roles[i] = i == reader->time_column ? COLUMN_TIME : role_of(name);
        if (*name)
            reader->column_count = i + 1;
        for (int part = 0; reader->roles[i] == COLUMN_NOTE && part < SCOPE_PARTS; part++)
            if (strcmp(name + strlen(NOTE_PREFIX), scope_part_name(part)) == 0)
                reader->scope_columns[part] = i + 1;
        if (reader->roles[i] != COLUMN_PARAM)
            continue;
        if (!reader->is_export && time_column_ms(name) > 0 && strcasecmp(name, "time") != 0)
            return SHEET_FAIL(reader->sheet, scanner->line, "'%.32s' is a second time column",
                              name);
        TRY(sheet_add_param(reader->sheet, scanner->line, name));
    }
    return SEGOPS_OK;
}

/* Blank, or the header again where files were joined. */
static bool holds_no_data(const CsvReader *reader) {
    const CsvScanner *scanner = &reader->scanner;
    return scanner->fields.length == (size_t)scanner->field_count ||
           strcmp(csv_field(scanner, reader->time_column), reader->time_name) == 0;
}

/* A row may stop short of an empty time at its end, and run on with empty fields. */
static int check_width(const CsvReader *reader) {
    const CsvScanner *scanner = &reader->scanner;
    int count = scanner->field_count, wanted = reader->column_count;
    while (count > wanted && !*csv_field(scanner, count - 1))
        count--;
    if (count == wanted || (count == wanted - 1 && count == reader->time_column))
        return SEGOPS_OK;
    return SHEET_FAIL(
        reader->sheet, scanner->line, "%d field%s, where the header has %d%s", count,
        count == 1 ? "" : "s", wanted,
        count > wanted && scanner->delimiter == ','
            ? "; a number with a decimal comma needs quotes, or semicolons between fields"
            : "");
}

/* Copies a cell, less the apostrophe that keeps a spreadsheet from reading it as a formula. */
static int take_cell(CsvReader *reader, int column, const char **cell) {
    const char *text = csv_field(&reader->scanner, column);
    text += text[0] == '\'' && text[1] && !strchr(text + 1, '\'');
    double unused;
    if (strpbrk(text, ".,")) {
        bool point = numeral_read(text, MARK_POINT, &unused);
        bool comma = numeral_read(text, MARK_COMMA, &unused);
        reader->marks |= point == comma ? 0U : point ? MARK_POINT : MARK_COMMA;
    }
    *cell = arena_string(reader->sheet->arena, text);
    return *cell ? SEGOPS_OK : FAIL_MEMORY();
}

static int read_row(CsvReader *reader) {
    const CsvScanner *scanner = &reader->scanner;
    TRY(check_width(reader));
    Scope scope;
    for (int i = 0; i < SCOPE_PARTS; i++)
        scope.parts[i] =
            reader->scope_columns[i] ? csv_field(scanner, reader->scope_columns[i] - 1) : "";
    Sheet *sheet;
    SheetRow *row;
    TRY(sheet_of_scope(reader->sheet, &scope, true, &sheet));
    TRY(sheet_add_row(sheet, scanner->line, &row));
    for (int i = 0, param = 0; i < reader->column_count; i++)
        if (reader->roles[i] == COLUMN_PARAM)
            TRY(take_cell(reader, i, &row->cells[param++]));
    return take_cell(reader, reader->time_column, &row->time_text);
}

/* A spreadsheet's #N/A is none; the fence around a pasted table is. */
static bool is_comment(const char *line) {
    return (line[0] == '#' && !isupper((unsigned char)line[1])) || strncmp(line, "```", 3) == 0;
}

static int read_rows(CsvReader *reader) {
    CsvScanner *scanner = &reader->scanner;
    while (*scanner->at) {
        if (is_comment(scanner->at)) {
            scanner->at = next_line(scanner->at);
            scanner->lines_passed++;
            continue;
        }
        const char *problem = csv_scan(scanner);
        if (problem)
            return SHEET_FAIL(reader->sheet, scanner->line, "%s", problem);
        if (!holds_no_data(reader))
            TRY(read_row(reader));
    }
    return SEGOPS_OK;
}

/* NAN if it is no number. "1,024" and "1.024" go by the mark that the other cells show. */
static int read_number(const CsvReader *reader, size_t line, const char *text, double *number) {
    double by_point, by_comma;
    bool point = numeral_read(text, MARK_POINT, &by_point);
    bool comma = (!point || strpbrk(text, ".,")) && numeral_read(text, MARK_COMMA, &by_comma);
    if (point && comma) {
        unsigned marks = reader->marks;
        if (!marks && !strchr(text, ','))
            marks = MARK_POINT;
        else if (!marks && reader->scanner.delimiter == ';')
            marks = MARK_COMMA;
        if (marks != MARK_POINT && marks != MARK_COMMA)
            return SHEET_FAIL(
                reader->sheet, line,
                "'%s' could be %g or %g; use one decimal mark, and no thousands separator", text,
                by_point, by_comma);
        point = marks == MARK_POINT;
    }
    *number = point ? by_point : comma ? by_comma : NAN;
    return SEGOPS_OK;
}

static int settle_time(const CsvReader *reader, SheetRow *row) {
    const char *text = row->time_text;
    double ms;
    TRY(read_number(reader, row->place, text, &ms));
    ms *= time_column_ms(reader->time_name);
    if (ms > 0 && isfinite(ms))
        row->value = row->ms = ms;
    if (!isnan(row->value) || text_means_failure(text))
        return SEGOPS_OK;
    return SHEET_FAIL(reader->sheet, row->place,
                      "the time '%.32s' is not a positive number; leave it empty for a failure",
                      text);
}

/* Rewrites a number in the plain form, which has no point if it is whole. */
static int settle_cell(const CsvReader *reader, size_t line, const char **cell) {
    if (!(*cell)[strspn(*cell, "0123456789")])
        return SEGOPS_OK;
    double number;
    TRY(read_number(reader, line, *cell, &number));
    if (isnan(number))
        return SEGOPS_OK;
    Buffer plain = {0};
    if (number == rint(number) && fabs(number) < 0x1p63)
        buffer_printf(&plain, "%" PRId64, (int64_t)number);
    else
        text_print_real(number, &plain);
    *cell = plain.failed ? NULL : arena_string(reader->sheet->arena, plain.data);
    buffer_free(&plain);
    return *cell ? SEGOPS_OK : FAIL_MEMORY();
}

static int settle_sheet(const CsvReader *reader, Sheet *sheet) {
    size_t count;
    SheetRow *rows = sheet_rows(sheet, &count);
    for (size_t i = 0; i < count; i++)
        TRY(settle_time(reader, &rows[i]));
    for (size_t i = 0; i < count; i++)
        for (int param = 0; param < sheet->param_count; param++)
            TRY(settle_cell(reader, rows[i].place, &rows[i].cells[param]));
    if (!reader->is_export)
        return sheet_remove_results(sheet);
    sheet_remove_empty(sheet);
    return SEGOPS_OK;
}

static int read_table(CsvReader *reader, const char *text) {
    TRY(find_header(reader, text));
    TRY(read_header(reader));
    TRY(read_rows(reader));
    for (Sheet *sheet = reader->sheet; sheet; sheet = sheet->next)
        TRY(settle_sheet(reader, sheet));
    return SEGOPS_OK;
}

int sheet_parse_csv(Sheet *sheet, const char *text) {
    sheet->place_prefix = ":";
    TRY(sheet_set_objective(sheet, "time"));
    if (!objective_is_time(sheet->objective))
        return FAIL(SEGOPS_ERR_ARGUMENT, "%s is CSV, which is ranked by time; use T4 for '%.64s'",
                    sheet->origin, sheet->objective.name);
    CsvReader reader = {.sheet = sheet};
    int error = read_table(&reader, text);
    buffer_free(&reader.scanner.fields);
    return error;
}
