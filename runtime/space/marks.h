/* A draft has a mark in place of each value that its author has yet to give. */
#ifndef RUNTIME_SPACE_MARKS_H
#define RUNTIME_SPACE_MARKS_H

#include "runtime/space/document.h"

#define FILL_IN "<fill in>"

int marks_count(Reading *reading, const Item *root);
/* Fails with the line and the keys of each mark, if there is any. */
void marks_refuse(Reading *reading, const Item *root);

#endif
