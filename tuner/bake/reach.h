/* The shapes of a bucket that may each need other code, so that a bake leaves none out. */
#ifndef TUNER_BAKE_REACH_H
#define TUNER_BAKE_REACH_H

#include "tuner/problem/site.h"

/* Returns whether the shape needed code that no earlier one did. The op may refuse it. */
typedef bool (*ShapeVisitor)(const Shape *shape, void *user);

/* The sizes that take a binary for each value, as a macro of the size itself does: a bit for each.
 */
uint32_t reach_unbounded_axes(const Site *site);
/* Visits the site's shape and its probes, and a ladder of values of each other size that can
 * change the code. The choices that are no part of the key are varied at each. */
void reach_visit(const Buckets *buckets, const Site *site, uint32_t unbounded_axes,
                 ShapeVisitor visit, void *user);

#endif
