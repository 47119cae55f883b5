#include "runtime/compile/demangle.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

static char *(*demangle)(const char *, char *, size_t *, int *);

static void load_library(void) {
    void *library = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_LOCAL);
    if (library)
        *(void **)&demangle = dlsym(library, "__cxa_demangle");
}

char *symbol_demangle(const char *symbol) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (strncmp(symbol, "_Z", 2) != 0)
        return NULL;
    pthread_once(&once, load_library);
    return demangle ? demangle(symbol, NULL, NULL, NULL) : NULL;
}

static void remove_all(char *text, const char *part) {
    for (char *at; (at = strstr(text, part));)
        memmove(at, at + strlen(part), strlen(at + strlen(part)) + 1);
}

char *kernel_full_name(const char *symbol) {
    char *name = symbol_demangle(symbol);
    if (!name)
        return strdup(symbol);
    remove_all(name, "(anonymous namespace)::");
    char *end = strrchr(name, ')');
    for (int depth = 0; end && end > name && (depth += (*end == ')') - (*end == '('));)
        end--;
    if (end)
        *end = '\0';
    if (strncmp(name, "void ", strlen("void ")) == 0)
        memmove(name, name + strlen("void "), strlen(name) - strlen("void ") + 1);
    return name;
}
