/* Why a call gets its configuration, as JSON (docs/c-api.md). */
#ifndef RUNTIME_SERVE_EXPLAIN_H
#define RUNTIME_SERVE_EXPLAIN_H

#include "runtime/serve/choose.h"

#include <jansson.h>

/* `context` may be NULL, for a GPU that is only named. */
int explain_call(segops_op *op, const Gpu *gpu, const Context *context, const int64_t *shape,
                 size_t axes, json_t **explanation);

json_t *value_to_json(Value value);
/* The parameters that exist in `env`, to which the configuration is bound. */
json_t *params_to_json(const Op *op, Env *env);
/* Releases `document`, which may be NULL, and returns its text for segops_free(). */
int json_to_text(json_t *document, char **text);

#endif
