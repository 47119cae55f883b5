/* From the command line to the library's options. */
#ifndef TUNER_CLI_TUNE_OPTIONS_H
#define TUNER_CLI_TUNE_OPTIONS_H

#include "tuner/cli/cli.h"
#include "tuner/segtune.h"

int tune_options_read(const Cli *cli, segtune_options *options);

#endif
