/* A trailer ends with a Tail, and one of another version is passed over. That of the types has, for
 * each kernel: its symbol, a NUL, a byte that counts its parameters, and their types. */
#include "runtime/compile/signatures.h"

#include <string.h>

enum { FORMAT_VERSION = 1, MAGIC_BYTES = 12 };
static const char *const magics[] = {
    [TRAILER_LAYOUT] = "segops field", [TRAILER_TYPES] = "segops types"};

typedef struct {
    uint32_t bytes; /* with the tail */
    uint32_t version;
    char magic[MAGIC_BYTES];
} Tail;

void signatures_add(const KernelInfo *kernel, const ParamType *types, Buffer *list) {
    buffer_append(list, kernel->symbol, strlen(kernel->symbol) + 1);
    buffer_append(list, &(uint8_t){(uint8_t)kernel->param_count}, 1);
    buffer_append(list, types, (size_t)kernel->param_count * sizeof *types);
}

static void append_tail(Trailer kind, size_t contents_bytes, Buffer *binary) {
    Tail tail = {.bytes = (uint32_t)(contents_bytes + sizeof tail), .version = FORMAT_VERSION};
    memcpy(tail.magic, magics[kind], sizeof tail.magic);
    buffer_append(binary, &tail, sizeof tail);
}

void signatures_finish(Buffer *list) { append_tail(TRAILER_TYPES, list->length, list); }

void trailer_append(Trailer kind, const Buffer *contents, Buffer *binary) {
    buffer_append(binary, buffer_text(contents), contents->length);
    append_tail(kind, contents->length, binary);
}

size_t trailer_take(Trailer kind, const char *binary, size_t *bytes) {
    Tail tail;
    if (*bytes < sizeof tail)
        return 0;
    memcpy(&tail, binary + *bytes - sizeof tail, sizeof tail);
    if (memcmp(tail.magic, magics[kind], sizeof tail.magic) != 0 ||
        tail.version != FORMAT_VERSION || tail.bytes < sizeof tail || tail.bytes > *bytes)
        return 0;
    *bytes -= tail.bytes;
    return tail.bytes - sizeof tail;
}

const ParamType *signatures_find(const char *list, size_t bytes, const KernelInfo *kernel) {
    for (size_t at = 0; at < bytes;) {
        const char *symbol = list + at;
        at += strnlen(symbol, bytes - at) + 2;
        if (at > bytes)
            return NULL;
        const ParamType *types = (const ParamType *)(list + at);
        int count = (uint8_t)list[at - 1];
        at += (size_t)count * sizeof *types;
        if (at <= bytes && count == kernel->param_count && strcmp(symbol, kernel->symbol) == 0)
            return types;
    }
    return NULL;
}
