/* Finds code that only certain pairs of sizes need, which no ladder from a bucket's shape meets. */
#ifndef TUNER_BAKE_EXPLORE_H
#define TUNER_BAKE_EXPLORE_H

#include "tuner/bake/reach.h"

typedef struct {
    Shape *all;
    size_t count;
} ShapeList;

/* `novel` holds the shapes that needed new code, and the visitor adds to it. This visits scattered
 * shapes, and then varies each axis of each novel one. It is the same on every run. It stops once
 * the list has about doubled, as such an op has no end of binaries. */
void explore_shapes(const Op *op, const ShapeList *novel, ShapeVisitor visit, void *user);

#endif
