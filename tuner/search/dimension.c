#include "tuner/search/dimension.h"

#include <math.h>

float dimension_rank(const Dimension *dimension, int value) {
    int smaller = 0;
    for (int i = 0; i < dimension->value_count; i++)
        smaller += dimension->numbers[i] < dimension->numbers[value];
    return (float)smaller / (float)(dimension->value_count - 1);
}

float dimension_power_of_two(const Dimension *dimension, int value) {
    int exponent;
    return dimension->numbers[value] == 0 || frexp(dimension->numbers[value], &exponent) == 0.5;
}
