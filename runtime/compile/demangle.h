#ifndef RUNTIME_COMPILE_DEMANGLE_H
#define RUNTIME_COMPILE_DEMANGLE_H

/* A symbol as C++ would write it, to be freed. NULL if it is no C++ symbol, or the machine has no
 * C++ library. */
char *symbol_demangle(const char *symbol);

#endif
