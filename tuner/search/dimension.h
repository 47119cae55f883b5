/* The values of one parameter. */
#ifndef TUNER_SEARCH_DIMENSION_H
#define TUNER_SEARCH_DIMENSION_H

#include <stdbool.h>

typedef struct {
    int value_count;
    const double *numbers; /* each value, or NULL where values have no order */
} Dimension;

/* Two values are a choice, whatever they are. The functions below need an ordered dimension. */
static inline bool dimension_is_ordered(const Dimension *dimension) {
    return dimension->numbers && dimension->value_count > 2;
}

/* From 0 for the smallest value to 1 for the largest. */
float dimension_rank(const Dimension *dimension, int value);
/* 1 for zero or a power of two, else 0. */
float dimension_power_of_two(const Dimension *dimension, int value);

#endif
