/* Finds reads outside an input, by changing what its margins hold and seeing the result change. */
#ifndef TUNER_MEASURE_OVERREAD_H
#define TUNER_MEASURE_OVERREAD_H

#include "tuner/measure/verify.h"

/* Verifies a launch that is right with the usual margins, with each other paint. */
int overread_check(Harness *harness, Buffers *buffers, Launch *launch, void (*report_alive)(void),
                   Result *result);
/* The result is wrong only if the margins decide the launch's outputs; the reason names the array.
 */
int overread_find(Harness *harness, Buffers *buffers, Launch *launch, void (*report_alive)(void),
                  Result *result);
/* The same for the reference, where it is SEGOPS_ERR_DATA. */
int overread_find_in_reference(Harness *harness, Buffers *buffers);
/* What to put before the cause of a fault: the arrays whose margins were changed, or nothing. */
const char *overread_suspicion(void);

#endif
