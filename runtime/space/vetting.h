/* The options that a space may not give nvcc. Each function says why, or returns NULL. */
#ifndef RUNTIME_SPACE_VETTING_H
#define RUNTIME_SPACE_VETTING_H

/* nvcc pastes its options into shell commands, so they hold only what a shell leaves alone. */
const char *shell_text_fault(const char *text);

const char *nvcc_option_fault(const char *option);
/* A value of -Xcompiler, other than a macro or a path of headers. */
const char *host_option_fault(const char *option);
/* The values of -Xptxas and the like, parted by commas. */
const char *tool_options_fault(const char *options);

#endif
