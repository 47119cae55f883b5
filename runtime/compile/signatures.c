/* For each kernel: its symbol, a NUL, a byte that counts its parameters, and their types. Then a
 * Tail. A list of another version is passed over. */
#include "runtime/compile/signatures.h"

#include <string.h>

#define MAGIC "segops types"
enum { FORMAT_VERSION = 1 };

typedef struct {
    uint32_t bytes; /* with the tail */
    uint32_t version;
    char magic[sizeof MAGIC - 1];
} Tail;

void signatures_add(const KernelInfo *kernel, const ParamType *types, Buffer *list) {
    buffer_append(list, kernel->symbol, strlen(kernel->symbol) + 1);
    buffer_append(list, &(uint8_t){(uint8_t)kernel->param_count}, 1);
    buffer_append(list, types, (size_t)kernel->param_count * sizeof *types);
}

void signatures_finish(Buffer *list) {
    Tail tail = {(uint32_t)(list->length + sizeof tail), FORMAT_VERSION, MAGIC};
    buffer_append(list, &tail, sizeof tail);
}

size_t signatures_bytes(const char *binary, size_t bytes) {
    Tail tail;
    if (bytes < sizeof tail)
        return 0;
    memcpy(&tail, binary + bytes - sizeof tail, sizeof tail);
    bool is_list = memcmp(tail.magic, MAGIC, sizeof tail.magic) == 0 &&
                   tail.version == FORMAT_VERSION && tail.bytes >= sizeof tail &&
                   tail.bytes <= bytes;
    return is_list ? tail.bytes : 0;
}

const ParamType *signatures_find(const char *list, size_t bytes, const KernelInfo *kernel) {
    for (size_t at = 0; at + sizeof(Tail) < bytes;) {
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
