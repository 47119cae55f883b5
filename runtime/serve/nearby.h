/* Finds the entries near a bucket without looking at them all. */
#ifndef RUNTIME_SERVE_NEARBY_H
#define RUNTIME_SERVE_NEARBY_H

#include "runtime/serve/table.h"

/* Once the table has all its entries. */
int nearby_index(Table *table);
/* Leaves entries in table->nearby, in the table's order, and returns their number. They are the
 * nearest, `enough` or more of each GPU model, and again of those that cannot be lent. None is
 * hidden. */
size_t nearby_find(Table *table, const Bucket *bucket, size_t enough);

#endif
