#include "base/base.h"

#include <time.h>

#define PIECE (INT64_C(1) << 16)

void parallel_copy(void *to, const void *from, int64_t bytes) {
#pragma omp parallel for if (bytes > PARALLEL_FROM)
    for (int64_t at = 0; at < bytes; at += PIECE)
        memcpy((char *)to + at, (const char *)from + at, (size_t)min_i64(PIECE, bytes - at));
}

void parallel_fill(void *to, uint8_t byte, int64_t bytes) {
#pragma omp parallel for if (bytes > PARALLEL_FROM)
    for (int64_t at = 0; at < bytes; at += PIECE)
        memset((char *)to + at, byte, (size_t)min_i64(PIECE, bytes - at));
}

bool parallel_equal(const void *a, const void *b, int64_t bytes) {
    int differs = 0;
#pragma omp parallel for reduction(| : differs) if (bytes > PARALLEL_FROM)
    for (int64_t at = 0; at < bytes; at += PIECE)
        differs |= memcmp((const char *)a + at, (const char *)b + at, (size_t)min_i64(PIECE, bytes - at)) != 0;
    return !differs;
}

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

void sort_doubles(double *values, size_t count) {
    qsort(values, count, sizeof *values, compare_doubles);
}

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}
