/* The option --loss, and what it cost. */
#ifndef TUNER_CLI_LOSS_H
#define TUNER_CLI_LOSS_H

#include "tuner/bake/thin.h"
#include "tuner/cli/cli.h"

/* 0 without the option. */
int loss_read(const Cli *cli, double *most_loss);
/* These say nothing, or null, without the option. */
void loss_print(const Thinning *thinning);
json_t *loss_to_json(const Thinning *thinning);

#endif
