#include "runtime/space/vetting.h"

#include "runtime/expr/lex.h"

#define RUNS_PROGRAM "it lets the file choose a program to run"
#define NAMES_FILE "it names a file to read or write that is no header"

const char *shell_text_fault(const char *text) {
    for (const char *at = text; *at; at++)
        if (!continues_word(*at) && !strchr("-+=,.:/@%", *at))
            return "nvcc would hand it to a shell, so only macros and paths of headers may hold "
                   "other characters than letters, digits and _-+=,.:/@%";
    return NULL;
}

/* Whether `text` is one of the blank-separated names, or, if `exact` is false, starts with one. */
static bool is_listed(const char *names, const char *text, size_t length, bool exact) {
    for (size_t size; *names; names += size + (names[size] == ' ')) {
        size = strcspn(names, " ");
        if ((exact ? size == length : size <= length) && strncmp(names, text, size) == 0)
            return true;
    }
    return false;
}

const char *nvcc_option_fault(const char *option) {
    const char *name = option + strspn(option, "-");
    size_t length = name > option ? strcspn(name, "= ") : 0;
    if (is_listed("ccbin compiler-bindir", name, length, true))
        return RUNS_PROGRAM "; set NVCC_CCBIN instead";
    if (is_listed("arbin archiver-binary run run-args noprof dont-use-profile qpp-config tool-name "
                  "all-prefix cpp-prefix cudafe-prefix cicc-prefix ptxas-prefix nvlink-prefix "
                  "forward-unknown-to-host-compiler forward-unknown-opts",
                  name, length, true))
        return RUNS_PROGRAM;
    if (is_listed("o output-file odir output-directory MF dependency-output time ldir export-dir "
                  "libdevice-directory target-dir target-directory optf options-file",
                  name, length, true))
        return NAMES_FILE;
    return *option == '@' ? NAMES_FILE : shell_text_fault(option);
}

/* Host compilers have too many ways to load code for a list of them, so this lists what is safe. */
const char *host_option_fault(const char *option) {
    size_t length = strlen(option);
    if (is_listed("-wrapper -B -specs --specs -fplugin -fpass-plugin -fmodule -fcompare-debug "
                  "-mllvm -gcc- -Wp, -Xclang -Xpreprocessor",
                  option, length, false))
        return RUNS_PROGRAM;
    if (is_listed("-O -W -f -m -g -l -L -std= -pedantic", option, length, false) ||
        is_listed("-w -pthread -pipe -ansi -rdynamic -shared -static", option, length, true))
        return NULL;
    return "-Xcompiler takes only macros, paths of headers, and options such as -O, -W, -f, -m and "
           "-g, as others can make the host compiler run a program";
}

const char *tool_options_fault(const char *options) {
    for (const char *at = options; *at; at += strcspn(at, ","), at += *at == ',') {
        const char *name = at + strspn(at, "-");
        size_t length = name > at ? strcspn(name, "=,") : 0;
        if (is_listed("load", name, length, false))
            return RUNS_PROGRAM;
        if (*at == '@' || is_listed("o output-file optf options-file", name, length, true))
            return NAMES_FILE;
    }
    return shell_text_fault(options);
}
