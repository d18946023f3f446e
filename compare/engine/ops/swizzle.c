#include "quantizer/swizzling.h"

static bool describe(const test_case *c, operands *set, qc_error *error) {
    return describe_swizzling(c, true, set, error);
}

const op swizzle_op = {
    .name = "swizzle",
    .summary = "puts logical scales into a layout",
    SWIZZLING_FIELDS,
    .describe = describe,
    .infer_keys = infer_from_first_input,
};
