/* A source that depends on more than its space and plain includes is listed in a manifest, one of
 * the space's files. A bundle is read from that, so it needs neither the environment nor the
 * folders that the source came from. */
#ifndef RUNTIME_SPACE_MANIFEST_H
#define RUNTIME_SPACE_MANIFEST_H

#include "runtime/space/reader.h"

/* `item` is the `source` key that names it. */
void manifest_write(OpReader *reader, const Item *item, const ScannedSource *scanned);
/* Sets the hash, options, headers and words. False if the bundle has no such manifest. */
bool manifest_read(OpReader *reader, const Item *item, ScannedSource *scanned);

#endif
