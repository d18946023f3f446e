#include "accuracy/product.h"

#define LANES 32

VECTORISED static double dot(const float *a, const float *b, int64_t count) {
    double lanes[LANES] = {0};
    double sum = 0;
    int64_t done = 0;
    for (; done + LANES <= count; done += LANES)
#pragma omp simd
        for (int lane = 0; lane < LANES; lane++)
            lanes[lane] += (double)a[done + lane] * b[done + lane];
    for (; done < count; done++)
        sum += (double)a[done] * b[done];
    for (int lane = 0; lane < LANES / 4; lane++)
        sum += (lanes[lane] + lanes[lane + LANES / 4]) + (lanes[lane + LANES / 2] + lanes[lane + 3 * LANES / 4]);
    return sum;
}

void multiply_exactly(const tile *of_a, const float *a, const tile *of_b, const float *b, double *out) {
#pragma omp parallel for if (of_a->at.rows * of_b->at.rows * of_a->at.cols > 16 * PARALLEL_FROM)
    for (int64_t n = 0; n < of_b->at.rows; n++)
        for (int64_t m = 0; m < of_a->at.rows; m++)
            out[m * of_b->at.rows + n] = dot(a + m * of_a->stride, b + n * of_b->stride, of_a->at.cols);
}

const char *find_accumulator(const char *name, qc_error *error) {
    return same(name, EXACT_ACCUMULATOR) || FAIL(error, "unknown accumulator") ? EXACT_ACCUMULATOR : NULL;
}

qc_status multiply_on_model(const char *accumulator, const tile *of_a, const coded_tile *a, const tile *of_b,
                            const coded_tile *b, double *out, qc_error *error) {
    (void)accumulator, (void)of_a, (void)a, (void)of_b, (void)b, (void)out, (void)error;
    return QC_UNSUPPORTED;
}
