/* A user's layout lies in recipes and placements by value, since both are copied freely. */
#ifndef QC_OWN_LAYOUT_H
#define QC_OWN_LAYOUT_H

#include <quantcheck/layout.h>

/* The recipe's `own_layout` is one that qc_define_layout could have made. */
qc_status qc_check_own_layout(const qc_own_layout *own, qc_error *error);

/* Ends the list with an axis of 0, unless it is full. */
void qc_unpack_digits(const uint16_t packed[QC_MAX_DIGITS], qc_digit digits[QC_MAX_DIGITS]);

#endif
