/* What a trial of segtune's own export was for. Each scope is a table of its own. */
#ifndef TUNER_REPLAY_SCOPE_H
#define TUNER_REPLAY_SCOPE_H

enum { SCOPE_OP, SCOPE_GPU, SCOPE_BUCKET, SCOPE_PARTS };

/* Other files have one scope, whose parts are "". */
typedef struct {
    const char *parts[SCOPE_PARTS];
} Scope;

static inline const char *scope_part_name(int part) {
    static const char *const names[SCOPE_PARTS] = {"op", "gpu", "bucket"};
    return names[part];
}

#endif
