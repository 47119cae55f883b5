/* Requests to the GPU worker. trial_request() is declared in tuning.h. */
#ifndef TUNER_EVAL_REQUEST_H
#define TUNER_EVAL_REQUEST_H

#include "tuner/engine/tune_bucket.h"

/* Verifies `rival` in a space without a reference, with `reference` in place of the default unless
 * it is NULL. The reason for a wrong result is the difference, and is not looked into further. */
int request_comparison(Tuning *tuning, const Case *input, const Config *reference,
                       const Config *rival, Reply *reply);
/* Appends " [data set wide at n=5, unaligned]" to the last error. */
void request_name_input(Tuning *tuning, const Case *input);
/* What an error from compiling or fitting says of the candidate; VERDICT_OK if nothing. */
Verdict verdict_of_error(int error);

#endif
