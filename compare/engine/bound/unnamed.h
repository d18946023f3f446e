/* Judging a GEMM whose order of summing nobody has named: identify it, or else bound it. */
#ifndef UNNAMED_H
#define UNNAMED_H

#include "bound/inspection.h"
#include "identify/product_search.h"

typedef struct product_finding {
    product_match match;
    bool identified; /* the match gives every bit. Without this, it gives only the sums under an activation */
    int distinct_outputs;
    inspection seen; /* unless it is identified */
} product_finding;

/* `given` is a call of gemm or grouped-gemm that holds the outputs. False if memory runs out. */
bool examine_unnamed(const qc_call *given, named_keys named, product_finding *found, qc_error *error);

#endif
