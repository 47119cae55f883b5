/* Asks the compiler for the types of kernels' parameters. After the source comes C++ that turns
 * each type into a number. The backend then has a report named after these numbers, and reads them
 * from its lowered name. Nothing of this is left in the cubin. */
#ifndef RUNTIME_COMPILE_PROBE_H
#define RUNTIME_COMPILE_PROBE_H

#include "runtime/compile/backend.h"
#include "runtime/compile/cubin.h"

#define PROBE_FILE "<kernel types>"
#define PROBE_REPORT "segops_report"
#define PROBE_TYPES "segops_types_%zu" /* the type that holds one kernel's numbers */

/* The job's `probed` has a line for each kernel: its name, or a label, a tab and an expression of
 * its address. A layout makes one more report. */
size_t probe_count(const Compilation *job);
void probe_append(const Compilation *job, Buffer *text);
/* Appends the templates, and a type for each struct of `layout`. */
void probe_append_templates(const char *layout, Buffer *text);
/* After that, appends a comma and three numbers for each line of `layout`: a LayoutEntry. */
void probe_append_layout(const char *layout, const char *offset_of, Buffer *text);
int probe_read_layout(const char *reports, Buffer *layout);
/* Finds the report on the kernel at this position. Returns the number of its parameters, or -1. */
int probe_read(const char *reports, size_t position, ParamType types[CUBIN_MAX_PARAMS]);

#endif
