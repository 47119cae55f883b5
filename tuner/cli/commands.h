/* segtune's commands. Each returns an exit status. */
#ifndef TUNER_CLI_COMMANDS_H
#define TUNER_CLI_COMMANDS_H

#include "tuner/cli/cli.h"

int command_tune(const Cli *cli);
int command_dry_run(const Cli *cli);
int command_replay(const Cli *cli);
int command_check(const Cli *cli);
int command_init(const Cli *cli);
int command_capture(const Cli *cli);
int command_audit(const Cli *cli);
int command_show(const Cli *cli);
int command_explain(const Cli *cli);
int command_verify(const Cli *cli);
int command_export(const Cli *cli);
int command_import(const Cli *cli);
int command_merge(const Cli *cli);
int command_prune(const Cli *cli);
int command_bake(const Cli *cli);
int command_compile(const Cli *cli);
int command_archive(const Cli *cli);
int command_header(const Cli *cli);
int command_report(const Cli *cli);
int command_trials(const Cli *cli);

#endif
