/* What each value of an enum implies. Ask here, and never compare two values' order: enums grow at their end.
 *
 * Each function gives NULL for a value that this library does not know. A row may grow, so keep the pointer. */
#ifndef QUANTCHECK_TRAITS_H
#define QUANTCHECK_TRAITS_H

#include <quantcheck/format.h>

typedef struct qc_encoding_traits {
    bool is_float;   /* a sign and a magnitude, with subnormals */
    bool is_integer; /* evenly spaced numbers */
    bool has_sign;
    bool has_nan;
    bool has_inf;
    bool nan_replaces_negative_zero;
} qc_encoding_traits;

typedef struct qc_rounding_traits {
    bool suits_scales; /* it may be a recipe's scale_rounding */
} qc_rounding_traits;

typedef struct qc_method_traits {
    const char *scale_type;       /* unless the recipe names another; qc_scale_format has the last word */
    const char *other_scale_type; /* the one that it may name, or NULL */
    bool from_amax;               /* a block's scale follows from that block's amax */
    bool two_level; /* NVFP4's kind: a global scale is allowed, and a square block repeats its scale */
} qc_method_traits;

typedef struct qc_rule_traits {
    bool of_quotient; /* it takes the exponent of amax / limit, and not of amax less the element's largest exponent
                       */
} qc_rule_traits;

typedef struct qc_scaling_traits {
    const char *recipe;   /* the one whose scales a side has */
    bool scales_a;        /* A has scales */
    bool scales_b;        /* B has scales */
    bool has_blocks;      /* scales change along K, and may have a layout */
    bool is_microscaled;  /* a tensor core can apply them, so scale_at has a meaning */
    bool serves_groups;   /* the op grouped-gemm takes it */
    bool has_alpha;       /* in_alpha scales the sum */
    bool square_b;        /* a block of B is as high as it is wide, and its scales take no layout */
    bool widens_b;        /* B is converted to the type of A, which has 16 bits */
    bool integer_weights; /* B holds integers. Its scales are f32, bf16 or f16, for blocks of the recipe's width */
    const char *recipe_of_a;       /* where that is not `recipe` */
    const char *usual_a, *usual_b; /* the formats that go with it, where they are not e4m3 */
} qc_scaling_traits;

typedef struct qc_epilogue_traits {
    bool has_bias;
    bool has_residual;
    bool serves_groups;
} qc_epilogue_traits;

QC_EXTERN const qc_encoding_traits *qc_encoding_traits_of(qc_encoding encoding);
QC_EXTERN const qc_rounding_traits *qc_rounding_traits_of(qc_rounding rounding);
QC_EXTERN const qc_method_traits *qc_method_traits_of(qc_method method);
QC_EXTERN const qc_rule_traits *qc_rule_traits_of(qc_rule rule);
QC_EXTERN const qc_scaling_traits *qc_scaling_traits_of(qc_scaling scaling);
QC_EXTERN const qc_epilogue_traits *qc_epilogue_traits_of(qc_epilogue epilogue);

#endif
