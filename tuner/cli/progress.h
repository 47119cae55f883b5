/* Progress on standard error: a bar on a terminal, and a line for each bucket elsewhere. */
#ifndef TUNER_CLI_PROGRESS_H
#define TUNER_CLI_PROGRESS_H

#include "tuner/segtune.h"

void progress_show(const segtune_progress *progress);
/* Removes the bar, if there is one. */
void progress_clear(void);

#endif
