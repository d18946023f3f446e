#include "quantizer/swizzling.h"

static bool describe(const test_case *c, operands *set, qc_error *error) {
    return describe_swizzling(c, false, set, error);
}

/* Only the output has the logical shape. */
static bool infer_keys(test_case *c, const tensor_list *given, qc_error *error) {
    const stored_tensor *tensor = required_tensor(given, case_has(c, "shape") ? "in.scale" : "out.scale", error);
    if (!tensor)
        return false;
    infer_shape(c, tensor);
    return infer_type(c, "input", tensor, error);
}

const op unswizzle_op = {
    .name = "unswizzle",
    .summary = "takes scales out of a layout",
    SWIZZLING_FIELDS,
    .describe = describe,
    .infer_keys = infer_keys,
};
