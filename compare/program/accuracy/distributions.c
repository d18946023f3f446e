#include "accuracy/distributions.h"

#include <math.h>

#include "inputs/random.h"

#define OUTLIER_SPACING 128
#define OUTLIER_SIZE 32.0F
#define ACTIVATION_STREAM 100

static uint32_t draw(uint32_t stream, int64_t row, int64_t col) {
    return random_at(scramble(stream), (uint64_t)row << 32 | (uint64_t)col);
}

static float normal(int64_t row, int64_t col) {
    return normal_from(draw(1, row, col));
}

static float uniform(int64_t row, int64_t col) {
    return 2 * unit_interval(draw(2, row, col)) - 1;
}

static float product(uint32_t first, uint32_t second, int64_t row, int64_t col) {
    return normal_from(draw(first, row, col)) * normal_from(draw(second, row, col));
}

/* The sum of two products of normals, which needs no logarithm from libm. */
static float laplace(int64_t row, int64_t col) {
    return product(3, 4, row, col) + product(5, 6, row, col);
}

/* Student's t with four degrees of freedom. */
static float heavy_tails(int64_t row, int64_t col) {
    float squares = 0;
    for (uint32_t stream = 7; stream < 11; stream++)
        squares += product(stream, stream, row, col);
    return normal(row, col) / sqrtf(squares / 4);
}

static float outlier_columns(int64_t row, int64_t col) {
    return normal(row, col) * (col % OUTLIER_SPACING == 0 ? OUTLIER_SIZE : 1);
}

static const distribution distributions[] = {
    {"uniform", uniform},
    {"normal", normal},
    {"laplace", laplace},
    {"heavy-tails", heavy_tails},
    {"outlier-columns", outlier_columns},
};

const distribution *distribution_at(size_t index) {
    return index < COUNT_OF(distributions) ? &distributions[index] : NULL;
}

float synthetic_activation(int64_t row, int64_t col) {
    return normal_from(draw(ACTIVATION_STREAM, row, col));
}
