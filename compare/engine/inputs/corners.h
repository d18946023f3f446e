/* The pattern `corners`: row i of A, row i of B and c[i] are made together, to reach one corner of a sum. It
 * assumes nothing of the accumulator. 4096 rows hold every 8-bit code by itself. */
#ifndef CORNERS_H
#define CORNERS_H

#include <quantcheck/call.h>

void paint_corners(const qc_call *call, uint32_t seed);

#endif
