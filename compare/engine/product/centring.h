/* The patterns of products are written for elements near 1, which a user's format may lack. Its codes are then made
 * as if it had the usual bias, and the scales or else the addends take up the difference. Otherwise the elements
 * could all be zero, or vanish beside an addend, and a kernel that ignored them would pass. */
#ifndef CENTRING_H
#define CENTRING_H

#include <quantcheck/gemm.h>

/* A call on the same memory. It points into itself, so it must stay where centre_factors made it. */
typedef struct centred_call {
    qc_call call;
    qc_tensor factors[2];
    int shifts[2]; /* a code is really worth 2^shift times what it is here */
} centred_call;

void centre_factors(const qc_call *call, centred_call *centred);

/* For after the pattern has filled every input. */
void take_up_shifts(const centred_call *centred);

/* Whether the agreeing inputs can be written in these formats, with every product inside fp32's normal range. */
bool suits_agreeing_inputs(const qc_call *call);

#endif
