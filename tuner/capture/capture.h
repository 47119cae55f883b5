/* From a saved launch to a space. */
#ifndef TUNER_CAPTURE_CAPTURE_H
#define TUNER_CAPTURE_CAPTURE_H

#include "base/buffer.h"

/* Where the user says that the source is. Each may be NULL. */
typedef struct {
    const char *source, *flags, *build;
} SourceHints;

/* Writes FOLDER.yaml for the launch in `folder`, once the tuner has verified its default. Appends
 * a line to `notes` for each thing that the user should know. `wants_hints` says whether other
 * hints could mend a failure. */
int capture_write_space(const char *folder, const SourceHints *hints, Buffer *notes,
                        bool *wants_hints);

#endif
