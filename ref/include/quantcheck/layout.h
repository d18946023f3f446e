/* Scale layouts. `r` runs along the unquantized axis, and `c` over the scales of one row. */
#ifndef QUANTCHECK_LAYOUT_H
#define QUANTCHECK_LAYOUT_H

#include <quantcheck/call.h>
#include <stdbool.h>

#define QC_MAX_DIGITS 8
#define QC_MAX_RADIX 4095 /* in a layout of your own */
#define QC_DEFAULT_WARPS 8

/* A layout writes r and c in mixed radix and reorders their digits. One digit is (coordinate / unit) % radix. */
typedef struct qc_digit {
    char axis; /* 'r' or 'c'; 0 ends the list */
    int unit;  /* a negative unit or radix is multiplied by -warps */
    int radix; /* 0 takes all that remains of the padded axis */
} qc_digit;

typedef struct qc_layout {
    const char *name;
    const char *users;
    int row_tile, col_tile;         /* the axes are padded to multiples of these; negative as in a digit */
    qc_digit digits[QC_MAX_DIGITS]; /* fastest first */
} qc_layout;

/* NULL past the last layout, or for an unknown name. A qc_layout may grow at its end, so keep the pointer. */
QC_EXTERN const qc_layout *qc_layout_at(size_t index);
QC_EXTERN const qc_layout *qc_layout_find(const char *name);
QC_EXTERN bool qc_layout_has_warps(const qc_layout *layout);

/* Gives the recipe a layout of your own, which then serves wherever a built-in one does. It must be one-to-one, and
 * fill its padded size exactly. A tile of 0 is the least that the digits allow. The recipe points to `name`. */
QC_EXTERN qc_status qc_define_layout(qc_recipe *recipe, const char *name, const qc_digit *digits, size_t count,
                                     int row_tile, int col_tile, qc_error *error);

/* A layout fitted to one matrix of scales. */
typedef struct qc_placement {
    const qc_layout *layout; /* for one of your own, a row named QC_OWN_LAYOUT that has no digits and no tiles */
    int warps;
    int64_t rows, cols;
    int64_t padded_rows, padded_cols;
    uint16_t own_digits[QC_MAX_DIGITS];
} qc_placement;

#define QC_OWN_LAYOUT "own"

/* Fits the recipe's layout to `rows` values of r and `cols` of c. A recipe with no layout places them as the
 * logical tensor of `direction` holds them. The recipe must have passed qc_check_layout. */
QC_EXTERN qc_placement qc_place(const qc_recipe *recipe, qc_direction direction, int64_t rows, int64_t cols);
QC_EXTERN qc_status qc_check_layout(const qc_recipe *recipe, qc_error *error);

/* Those of any placement, with its warps and its padded size worked in, so that no unit is negative and no radix 0.
 * Returns how many there are. */
typedef struct qc_placed_digit {
    char axis;
    int64_t unit, radix;
} qc_placed_digit;
QC_EXTERN int qc_placed_digits(const qc_placement *placement, qc_placed_digit digits[QC_MAX_DIGITS]);

/* In elements. It is always qc_offset(r, 0) + qc_offset(0, c). */
QC_EXTERN int64_t qc_offset(const qc_placement *placement, int64_t r, int64_t c);

#endif
