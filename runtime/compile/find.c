/* Finds a kernel or a variable in a binary by the name that a space gives it. */
#include "runtime/compile/call_frame.h"
#include "runtime/compile/cubin.h"
#include "runtime/compile/signatures.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *wanted;
    bool is_symbol; /* else a name as the source writes it */
    KernelInfo *found;
    int matches;
    bool exact;
    Buffer others;
} Search;

typedef struct {
    const char *start;
    size_t length;
    bool is_template;
} Name;

/* The function's own name in a lowered one: _Z3addPf, _ZL3addPf and _ZN2ns3addEPf are all "add".
 * Appends its named namespaces to `scope`, unless that is NULL. */
static Name plain_name(const char *symbol, Buffer *scope) {
    Name name = {symbol, strlen(symbol), false};
    if (strncmp(symbol, "_Z", 2) != 0)
        return name;
    bool nested = symbol[2] == 'N';
    const char *at = symbol + 2 + nested;
    do {
        at += *at == 'L';
        if (!isdigit((unsigned char)*at))
            break;
        char *start;
        size_t length = strtoul(at, &start, 10);
        if (strnlen(start, length) < length)
            break;
        if (scope && name.start != symbol && strncmp(name.start, "_GLOBAL__N", 10) != 0 &&
            strncmp(name.start, "_INTERNAL", 9) != 0)
            buffer_printf(scope, "%.*s::", (int)name.length, name.start);
        at = start + length;
        name = (Name){start, length, *at == 'I'};
    } while (nested);
    return name;
}

bool kernel_source_name(const char *symbol, Buffer *name) {
    if (plain_name(symbol, NULL).is_template)
        return false;
    Name own = plain_name(symbol, name);
    buffer_append(name, own.start, own.length);
    return true;
}

static int consider(const KernelInfo *kernel, void *user) {
    Search *search = user;
    Name name = plain_name(kernel->symbol, NULL);
    bool exact = strcmp(kernel->symbol, search->wanted) == 0;
    bool named = !search->is_symbol && !name.is_template && name.length == strlen(search->wanted) &&
                 memcmp(name.start, search->wanted, name.length) == 0;
    if (exact || (named && !search->exact))
        *search->found = *kernel;
    search->exact |= exact;
    search->matches += exact || named;
    buffer_printf(&search->others, "%s%.*s%s", search->others.length ? ", " : "", (int)name.length,
                  name.start, name.is_template ? "<...>" : "");
    return SEGOPS_OK;
}

static int judge(const Search *search, const char *name) {
    if (search->exact || search->matches == 1)
        return SEGOPS_OK;
    if (search->matches > 1)
        return FAIL(SEGOPS_ERR_COMPILE,
                    "%d kernels are called '%s': add its namespace, or make one extern \"C\"",
                    search->matches, name);
    return FAIL(SEGOPS_ERR_COMPILE, "there is no kernel '%s'; the source has %s", name,
                search->others.length ? buffer_text(&search->others)
                                      : "none (a template needs its arguments: name<...>)");
}

static int find_in_cubin(const char *cubin, size_t bytes, const char *symbol, const char *name,
                         KernelInfo *kernel) {
    Search search = {.wanted = *symbol ? symbol : name, .is_symbol = *symbol, .found = kernel};
    int error = cubin_each_kernel(cubin, bytes, consider, &search);
    error = error ? FAIL(SEGOPS_ERR_COMPILE, "the binary of '%s': %s", name, segops_last_error())
                  : judge(&search, name);
    buffer_free(&search.others);
    return error;
}

/* The library comes after the hash of its kernels. */
static int describe_call(const char *code, size_t bytes, const char *name, KernelInfo *kernel) {
    uint64_t hash;
    if (bytes < sizeof hash)
        return FAIL(SEGOPS_ERR_COMPILE, "the binary of '%s' is cut short", name);
    memcpy(&hash, code, sizeof hash);
    *kernel = (KernelInfo){.cubin = code + sizeof hash,
                           .cubin_bytes = bytes - sizeof hash,
                           .symbol = SEGOPS_CALL_ENTRY,
                           .code_hash = hash,
                           .is_call = true};
    return SEGOPS_OK;
}

int binary_find_kernel(const void *binary, size_t bytes, const char *name, KernelInfo *kernel) {
    const char *symbol = binary;
    size_t length = bytes ? strnlen(symbol, bytes) : 0;
    size_t start = length + BINARY_ALIGNMENT - length % BINARY_ALIGNMENT;
    if (start > bytes)
        return FAIL(SEGOPS_ERR_COMPILE, "the binary of '%s' is cut short", name);
    const char *code = symbol + start;
    bytes -= start;
    size_t types_bytes = trailer_take(TRAILER_TYPES, code, &bytes);
    const char *types = code + bytes;
    size_t layout_bytes = trailer_take(TRAILER_LAYOUT, code, &bytes);
    if (strcmp(symbol, SEGOPS_CALL_ENTRY) == 0)
        TRY(describe_call(code, bytes, name, kernel));
    else
        TRY(find_in_cubin(code, bytes, symbol, name, kernel));
    kernel->param_types = signatures_find(types, types_bytes, kernel);
    kernel->layout = (const LayoutEntry *)(code + bytes);
    kernel->layout_count = (int)(layout_bytes / sizeof(LayoutEntry));
    return SEGOPS_OK;
}

typedef struct {
    const char *wanted, *found;
    int matches;
    bool exact;
} VariableSearch;

static void consider_variable(const char *symbol, void *user) {
    VariableSearch *search = user;
    Buffer name = {0};
    size_t length = strlen(search->wanted);
    if (!search->exact && kernel_source_name(symbol, &name) && !name.failed &&
        name.length >= length) {
        const char *tail = buffer_text(&name) + name.length - length;
        if (strcmp(tail, search->wanted) == 0 && (name.length == length || tail[-1] == ':')) {
            search->found = symbol;
            search->exact = name.length == length;
            search->matches++;
        }
    }
    buffer_free(&name);
}

const char *cubin_find_variable(const KernelInfo *kernel, const char *name) {
    VariableSearch search = {.wanted = name};
    cubin_each_variable(kernel->cubin, kernel->cubin_bytes, consider_variable, &search);
    return search.exact || search.matches == 1 ? search.found : NULL;
}
