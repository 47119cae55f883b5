/* The headers of DWARF's line programs, up to version 4, which is what ptxas writes. */
#include "runtime/space/files.h"
#include "tuner/capture/builds.h"

#include <string.h>

enum { LENGTH_BYTES = 4, NEWEST_VERSION = 4, FIELDS_BEFORE_OPCODES = 4 };

/* Past its end, it gives zeros and empty texts. */
typedef struct {
    const char *at, *end;
} Cursor;

static uint32_t take_number(Cursor *cursor, int bytes) {
    uint32_t number = 0;
    for (int i = 0; i < bytes && cursor->at < cursor->end; i++)
        number |= (uint32_t)(uint8_t)*cursor->at++ << 8 * i;
    return number;
}

/* Of an unsigned LEB128 number, only the lowest bits. */
static uint32_t take_varying(Cursor *cursor) {
    uint32_t number = 0, byte = 0x80;
    for (int shift = 0; byte & 0x80; shift += shift < 28 ? 7 : 0)
        number |= ((byte = take_number(cursor, 1)) & 0x7f) << shift;
    return number;
}

static const char *take_text(Cursor *cursor) {
    const char *text = cursor->at, *nul = memchr(text, '\0', (size_t)(cursor->end - text));
    cursor->at = nul ? nul + 1 : cursor->end;
    return nul ? text : "";
}

static void read_header(Reading *reading, Cursor unit, const char *folder, Texts *files) {
    uint32_t version = take_number(&unit, 2);
    if (version > NEWEST_VERSION)
        return;
    take_number(&unit, LENGTH_BYTES);
    take_number(&unit, FIELDS_BEFORE_OPCODES);
    take_number(&unit, version == NEWEST_VERSION);
    for (uint32_t opcodes = take_number(&unit, 1); opcodes > 1; opcodes--)
        take_number(&unit, 1);
    Texts folders = {0};
    for (const char *name = ""; !folders.count || *(name = take_text(&unit));)
        texts_add(reading, &folders, path_join(reading, folder, name));
    for (const char *name; *(name = take_text(&unit));) {
        uint32_t index = take_varying(&unit);
        take_varying(&unit); /* its time */
        take_varying(&unit); /* its size */
        texts_add(reading, files,
                  path_join(reading,
                            index < (uint32_t)folders.count ? folders.items[index] : folder, name));
    }
}

Texts lines_files(Reading *reading, const char *section, size_t length, const char *folder) {
    Texts files = {0};
    for (Cursor rest = {section, section + length}; rest.at < rest.end;) {
        size_t bytes = take_number(&rest, LENGTH_BYTES);
        if (bytes > (size_t)(rest.end - rest.at))
            break;
        read_header(reading, (Cursor){rest.at, rest.at + bytes}, folder, &files);
        rest.at += bytes;
    }
    return files;
}
