/* Which corners of an op some inputs reach, as the reference computes them. */
#ifndef COVERAGE_H
#define COVERAGE_H

#include "cases/operands.h"

typedef struct bin {
    const char *group;
    char label[48];
    bool is_reachable;
    int64_t hits;
} bin;

/* Starts as {0}. */
typedef struct bin_set {
    bin *bins;
    size_t count;
    int64_t transactions;
} bin_set;

/* Each returns the index of the first bin that it adds. */
size_t add_bin(bin_set *to, const char *group, bool is_reachable, const char *format, ...) PRINTF_LIKE(4);
size_t add_named_bins(bin_set *to, const char *group, bool are_reachable, const char *const *labels, size_t count);
size_t add_code_bins(bin_set *to, const char *group, bool are_reachable, const qc_format *format);

/* Where a value lies between two neighbours of its result's format, for each sign. */
size_t add_rounding_bins(bin_set *to, bool are_reachable, bool can_carry);

/* `rest` is the part of a step that lies beyond the smaller neighbour, and `is_odd` is that neighbour's last bit.
 */
void count_rounding(bin_set *in, size_t first, double value, double rest, bool is_odd, double result);

/* The id without the keys that only choose the inputs. The caller frees it. */
char *unit_of(const test_case *c);

#endif
