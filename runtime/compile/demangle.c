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
