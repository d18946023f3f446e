/* What swizzle and unswizzle share. The case's shape is that of the logical scales; dimensions before the last two
 * are batches. */
#ifndef SWIZZLING_H
#define SWIZZLING_H

#include "cases/op.h"
#include "inputs/keys.h"

bool finish_swizzling(test_case *c, qc_error *error);
bool describe_swizzling(const test_case *c, bool to_layout, operands *set, qc_error *error);
bool generate_for_swizzling(const test_case *c, const operands *set, qc_error *error);

#define SWIZZLING_FIELDS                                                                                           \
    .keys = KEY_GROUPS({&layout_keys}, {&data_keys, "input " SHAPE_KEYS}), .first_input = "in.scale",              \
    .input_uses = QC_USE_SCALE, .default_input = "u8", .default_shapes = "@scale_edges", .moves_bits = true,       \
    .finish = finish_swizzling, .generate = generate_for_swizzling

#endif
