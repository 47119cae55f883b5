/* Configurations: a value for each parameter. */
#ifndef RUNTIME_PLAN_CONFIG_H
#define RUNTIME_PLAN_CONFIG_H

#include "runtime/plan/knobs.h"
#include "runtime/space/space.h"

/* Puts the configuration in `env`, whose shape is complete. A parameter that does not exist for
 * this shape and the earlier parameters goes back to its first value, in `config` too. */
int config_bind(const Op *op, Config *config, Env *env);
/* For a search: sets `broken` to a constraint or `try_if` condition that is false for the first
 * `assigned` parameters, or to NULL. */
int config_find_broken(const Op *op, Env *env, int assigned, const Expr **broken);
/* SEGOPS_ERR_ARGUMENT if a constraint is false; if a `try_if` condition is. */
int config_check_legal(const Op *op, Env *env);
int config_check_worth_trying(const Op *op, Env *env);

bool config_equal(const Config *a, const Config *b);
uint64_t config_hash(const Op *op, const Config *config);
/* Of its names and values, so that it outlives changes to the lists of values. */
uint64_t config_id(const Op *op, const Config *config);

/* A parameter's value by its name. The op owns the text. */
int config_get_int(const Op *op, const Config *config, const char *name, int64_t *value);
int config_get_text(const Op *op, const Config *config, const char *name, const char **text);

/* A parameter without a setting takes its value from the op's last default. SEGOPS_ERR_NOT_FOUND if
 * a value is not in the space; settings of parameters that it lacks are ignored. */
int config_from_settings(const Op *op, const Setting *settings, size_t count, Config *config);
enum { MAX_SETTINGS = MAX_PARAMS + KNOB_COUNT };
/* Fills a setting for each parameter and each knob that is set, with text that lasts as long as the
 * op. Returns their number. */
size_t config_to_settings(const Op *op, const Config *config, Setting settings[MAX_SETTINGS]);
/* Appends "block_size=256 strategy=smem", without parameters that do not exist in `env`, to which
 * the configuration is bound. */
void config_print(const Op *op, const Config *config, Env *env, Buffer *text);

#endif
