#include "tuner/measure/npy.h"

#include "base/file.h"
#include "base/types.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_HEADER_BYTES = 1 << 16 };

typedef struct {
    char order, kind;
    long bytes;
    int64_t count;
    int long_dimensions; /* those above 1 */
    bool fortran_order;
} Layout;

/* The text after 'key': in the header's dictionary. */
static const char *find_value(const char *header, const char *key) {
    const char *at = strstr(header, key);
    at = at ? strchr(at, ':') : NULL;
    return at ? at + 1 + strspn(at + 1, " ") : NULL;
}

static bool parse_layout(const char *header, Layout *layout) {
    const char *type = find_value(header, "descr"), *order = find_value(header, "fortran_order");
    const char *shape = find_value(header, "shape");
    if (!type || !order || !shape || *shape != '(' || strlen(type) < 4)
        return false;
    *layout = (Layout){.order = type[1],
                       .kind = type[2],
                       .bytes = strtol(type + 3, NULL, 10),
                       .count = 1,
                       .fortran_order = *order == 'T'};
    for (shape += 1 + strspn(shape + 1, " "); *shape != ')'; shape += strspn(shape, "L, ")) {
        char *end;
        int64_t size = strtoll(shape, &end, 10);
        if (end == shape || size < 0 || __builtin_mul_overflow(layout->count, size, &layout->count))
            return false;
        layout->long_dimensions += size > 1;
        shape = end;
    }
    return true;
}

static bool holds_type(const Layout *layout, segops_type type) {
    const TypeInfo *info = &type_info[type];
    const char *kinds = type == SEGOPS_BF16                  ? "Vu"
                        : info->is_float && info->bytes == 1 ? "Vuf"
                        : type == SEGOPS_B128                ? "Vc"
                        : info->is_float                     ? "f"
                        : info->is_signed                    ? "i"
                                                             : "ub";
    return layout->bytes == info->bytes && strchr(kinds, layout->kind) &&
           (layout->order != '>' || info->bytes == 1);
}

/* Returns where the elements start, or 0. */
static size_t read_header(const Buffer *contents, Layout *layout) {
    const unsigned char *bytes = (const unsigned char *)contents->data;
    if (contents->length < 12 || memcmp(bytes, "\x93NUMPY", 6) != 0)
        return 0;
    size_t start = bytes[6] == 1 ? 10 : 12, length = 0;
    for (size_t i = start; i > 8; i--)
        length = length << 8 | bytes[i - 1];
    if (length >= MAX_HEADER_BYTES || start + length > contents->length)
        return 0;
    char header[MAX_HEADER_BYTES];
    memcpy(header, bytes + start, length);
    header[length] = '\0';
    return parse_layout(header, layout) ? start + length : 0;
}

int npy_read(const char *path, segops_type type, int64_t count, Buffer *contents,
             const char **elements) {
    TRY(file_read(path, SIZE_MAX, contents));
    Layout layout;
    size_t start = read_header(contents, &layout);
    if (!start)
        return FAIL(SEGOPS_ERR_SPACE, "%s is not a .npy file of plain numbers", path);
    if (!holds_type(&layout, type))
        return FAIL(SEGOPS_ERR_SPACE, "%s holds %c%c%ld, but the argument is %s", path,
                    layout.order, layout.kind, layout.bytes, type_info[type].name);
    if (layout.fortran_order && layout.long_dimensions > 1)
        return FAIL(SEGOPS_ERR_SPACE,
                    "%s is in Fortran order: save numpy.ascontiguousarray() of it", path);
    if (layout.count != count)
        return FAIL(SEGOPS_ERR_SPACE, "%s has %" PRId64 " elements, but the argument has %" PRId64,
                    path, layout.count, count);
    if ((int64_t)(contents->length - start) / layout.bytes < count)
        return FAIL(SEGOPS_ERR_SPACE, "%s is cut short", path);
    *elements = contents->data + start;
    return SEGOPS_OK;
}
