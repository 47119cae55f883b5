#include "tuner/replay/csv_scanner.h"

#include <string.h>

static const char NO_BREAK_SPACE[] = "\u00a0";

static const char *skip_spaces(const char *at, char delimiter) {
    for (;; at++) {
        if (at[0] == NO_BREAK_SPACE[0] && at[1] == NO_BREAK_SPACE[1])
            at++;
        else if ((*at != ' ' && *at != '\t') || *at == delimiter)
            return at;
    }
}

/* Drops the spaces at the end of the field that began at `start`, and ends it. */
static void end_field(Buffer *fields, size_t start) {
    while (fields->length > start) {
        const char *end = fields->data + fields->length;
        if (end[-1] == ' ' || end[-1] == '\t')
            fields->length--;
        else if (fields->length - start >= 2 && memcmp(end - 2, NO_BREAK_SPACE, 2) == 0)
            fields->length -= 2;
        else
            break;
    }
    buffer_append(fields, "", 1);
}

static const char *scan_quoted(CsvScanner *scanner) {
    const char *at = skip_spaces(scanner->at + 1, '\0');
    for (; *at && (*at != '"' || at[1] == '"'); at += *at == '"' ? 2 : 1) {
        scanner->lines_passed += *at == '\n';
        buffer_append(&scanner->fields, at, 1);
    }
    if (!*at)
        return "a quote is never closed";
    scanner->at = at = skip_spaces(at + 1, scanner->delimiter);
    return *at && *at != '\n' && *at != scanner->delimiter ? "text follows a closing quote" : NULL;
}

static const char *scan_field(CsvScanner *scanner) {
    size_t start = scanner->fields.length;
    const char *problem = NULL;
    scanner->starts[scanner->field_count++] = start;
    scanner->at = skip_spaces(scanner->at, scanner->delimiter);
    scanner->at += scanner->at[0] == '=' && scanner->at[1] == '"'; /* ="16" keeps a cell as text */
    if (*scanner->at == '"') {
        problem = scan_quoted(scanner);
    } else {
        size_t length = strcspn(scanner->at, (char[]){scanner->delimiter, '\n', '\0'});
        buffer_append(&scanner->fields, scanner->at, length);
        scanner->at += length;
    }
    end_field(&scanner->fields, start);
    return problem;
}

const char *csv_scan(CsvScanner *scanner) {
    buffer_clear(&scanner->fields);
    scanner->field_count = 0;
    scanner->line = scanner->lines_passed + 1;
    for (char ending = scanner->delimiter; ending == scanner->delimiter;) {
        const char *problem =
            scanner->field_count < MAX_FIELDS ? scan_field(scanner) : "there are too many fields";
        if (problem)
            return problem;
        ending = *scanner->at;
        scanner->at += ending != '\0';
    }
    scanner->lines_passed++;
    return scanner->fields.failed ? "out of host memory" : NULL;
}

const char *csv_field(const CsvScanner *scanner, int index) {
    return index < scanner->field_count ? scanner->fields.data + scanner->starts[index] : "";
}
