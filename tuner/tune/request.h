/* Requests to the GPU worker. trial_request() is declared in contest.h. */
#ifndef TUNER_TUNE_REQUEST_H
#define TUNER_TUNE_REQUEST_H

#include "tuner/tune/contest.h"

/* Verifies `rival` in a space without a reference, with `standard` in place of the default unless
 * it is NULL. The reason for a wrong result is the difference, and is not looked into further. */
int request_comparison(Contest *contest, const Case *input, const Config *standard,
                       const Config *rival, Reply *reply);
/* Appends " [data set wide at n=5, unaligned]" to the last error. */
void request_name_input(Contest *contest, const Case *input);
/* What an error from compiling or fitting says of the candidate; VERDICT_OK if nothing. */
Verdict verdict_of_error(int error);

#endif
