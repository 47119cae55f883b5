#ifndef RUNTIME_COMPILE_DEMANGLE_H
#define RUNTIME_COMPILE_DEMANGLE_H

/* A symbol as C++ would write it, to be freed. NULL if it is no C++ symbol, or the machine has no
 * C++ library. */
char *symbol_demangle(const char *symbol);
/* The same for a kernel, as a source would name it: "lib::add<float, 4>". The symbol itself where
 * it cannot be demangled. NULL if memory runs out. */
char *kernel_full_name(const char *symbol);

#endif
