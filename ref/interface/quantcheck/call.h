/* The description of one operation, as the reference, the harness and every backend see it.
 *
 * This header holds names and no arithmetic, so backends that include it stay independent of the reference.
 *
 * Start every struct as `{.size = sizeof ...}`, so that the rest is zero. No struct changes its size: a new field
 * takes whole words from `reserved`, and zero there means the earlier behaviour. A library that finds `reserved`
 * set is older than its caller, and answers QC_UNSUPPORTED. Enums keep their values, and may gain more. */
#ifndef QUANTCHECK_CALL_H
#define QUANTCHECK_CALL_H

#include <stddef.h>
#include <stdint.h>

#define QC_API __attribute__((visibility("default")))

#ifdef __cplusplus
#define QC_EXTERN extern "C" QC_API
#else
#define QC_EXTERN extern QC_API
#endif

typedef enum qc_status {
    QC_OK,
    QC_UNSUPPORTED, /* a valid request that this implementation cannot serve */
    QC_INVALID,     /* the request is at fault; nothing was written */
    QC_FAILED,      /* the machine is at fault: no memory, a device error */
} qc_status;

/* One line that says why a status is not QC_OK. */
typedef struct qc_error {
    char message[1024];
} qc_error;

/* A row-major matrix. Leading dimensions are flattened into rows.
 * Codes of up to 4 bits lie two a byte, the even column in the low nibble; rows start on a byte, and a spare nibble
 * is 0. Codes of 5 to 7 bits lie one a byte. A code takes the low bits of its nibble or byte, and the rest are 0.
 */
typedef struct qc_tensor {
    size_t size;
    const char *type; /* a format's name, such as "bf16" or "e4m3" */
    void *data;
    int64_t rows, cols;
    int64_t stride; /* bytes from one row to the next */
    uint64_t reserved[4];
} qc_tensor;

typedef enum qc_rounding {
    QC_ROUND_NEAREST_EVEN,
    QC_ROUND_NEAREST_AWAY,
    QC_ROUND_NEAREST_ZERO,
    QC_ROUND_TOWARD_ZERO,
    QC_ROUND_UP,
    QC_ROUND_DOWN,
    QC_ROUND_STOCHASTIC,
    QC_ROUND_C_CAST,    /* nearest-even into floats; toward zero, down to -128, into int8 */
    QC_ROUND_EVEN_CODE, /* casts to e8m0 alone: a tie goes to the even byte, where nearest-even sends it up */
} qc_rounding;

typedef enum qc_overflow {
    QC_OVERFLOW_SATURATE,
    QC_OVERFLOW_NONFINITE,
} qc_overflow;

/* How a block's amax becomes its scale. docs/formats.md has the formulas. */
typedef enum qc_method {
    QC_METHOD_GIVEN,    /* f32 scales, from the caller */
    QC_METHOD_QUOTIENT, /* f32 scales, amax / limit */
    QC_METHOD_INVERSE,  /* f32 scales, 1 / (limit / amax) */
    QC_METHOD_DELAYED,  /* f32 scales, from earlier steps */
    QC_METHOD_RULE,     /* E8M0 scales */
    QC_METHOD_NV_TE,    /* E4M3 scales, in four libraries' orders of operations */
    QC_METHOD_NV_TORCHAO,
    QC_METHOD_NV_AITER,
    QC_METHOD_NV_FLASHINFER,
    QC_METHOD_FORMULA, /* the recipe's `formula` decides every bit */
} qc_method;

typedef enum qc_rule {
    QC_RULE_FLOOR,
    QC_RULE_CEIL,
    QC_RULE_EVEN,
    QC_RULE_RCEIL,
    QC_RULE_AITER,
    QC_RULE_UP,
    QC_RULE_DOWN,
} qc_rule;

typedef enum qc_order {
    QC_ORDER_RECIPROCAL, /* a * (1 / b) */
    QC_ORDER_DIVIDE,     /* a / b */
} qc_order;

typedef enum qc_nan_policy {
    QC_NAN_PROPAGATE,
    QC_NAN_SKIP,
} qc_nan_policy;

/* Where the second level of scaling comes from. */
typedef enum qc_global {
    QC_GLOBAL_NONE,
    QC_GLOBAL_DYNAMIC, /* from the tensor's amax, written to out_global_scale */
    QC_GLOBAL_GIVEN,   /* in_global_scale */
    QC_GLOBAL_DIVISOR, /* in_global_divisor */
} qc_global;

typedef enum qc_direction {
    QC_ROWWISE,
    QC_COLUMNWISE, /* blocks are transposed; the data is not */
    QC_BOTH_DIRECTIONS,
} qc_direction;

/* A block extent that spans the whole axis. */
#define QC_WHOLE_AXIS 0

/* A format or a layout that the user has defined, as the case names it. docs/bring-up.md has an example. */
typedef struct qc_own_name {
    const char *key;      /* such as "element", "a" or "layout"; NULL ends a list */
    char name[64];        /* the user's own, in lower case */
    char definition[184]; /* a format's, which is its name in tensors and recipes, or a layout's digits */
} qc_own_name;

/* A layout of the user's own, as qc_define_layout packs it. */
typedef struct qc_own_layout {
    int32_t row_tile, col_tile; /* r and c are padded to multiples of these */
    uint16_t digits[8];
} qc_own_layout;

/* Every choice that decides a quantizer's bits. Casts read the first group, and swizzles the last. */
typedef struct qc_recipe {
    size_t size;
    const char *name; /* of the recipe that these fields started from */

    const char *element;
    qc_rounding rounding;
    qc_overflow overflow;
    uint64_t seed; /* keys stochastic rounding */

    qc_method method;
    qc_nan_policy nan;              /* what a NaN does to an amax */
    int64_t block_rows, block_cols; /* of a rowwise block */
    qc_order scale_order;           /* of the division between amax and limit */
    qc_order element_order;         /* of the division of an element by its scale */
    float limit;                    /* the value that amax maps to; 0 means the element's largest */
    float amax_floor;
    float scale_floor;
    float zero_scale;     /* quotient: the scale of an all-zero block; 0 means no special case */
    int32_t pow2;         /* quotient, inverse: scales are powers of two */
    int32_t cap_at_input; /* inverse: an infinite multiplier becomes the input type's largest value, not f32's */
    qc_rule rule;
    int32_t carry_nan; /* rule even: a finite amax that rounds to 2^128 stores NaN */
    qc_rounding scale_rounding;
    qc_global global;
    int64_t history;     /* delayed: how many amaxes are kept */
    int64_t steps;       /* delayed: the rows hold this many equal tensors, one a step */
    int32_t margin;      /* delayed: binades of headroom */
    int32_t most_recent; /* delayed: use the newest amax, not the largest */

    qc_direction direction;
    int32_t warps;      /* of the hopper layout */
    const char *layout; /* NULL for logical, unpadded scales */
    int64_t pad_rows;   /* also pad the layout's rows to a multiple of this; 0 for none */

    const char *scale_type; /* NULL for the method's own; e4m3fnuz in place of e4m3, or with pow2, e8m0 for f32 */
    int32_t full_range;     /* a signed integer element may take its lowest code, as -128. Casts read this too */
    int32_t hold_at_zero;   /* delayed: a step whose amax is 0 changes neither the history nor the multiplier */

    /* With QC_METHOD_FORMULA: its text from `block=` on, as docs/formulas.md defines it. The element and the block
     * above repeat what it says. Of the other fields, only the seed and the layout's have a meaning then. */
    const char *formula;

    /* NULL, or the library whose way of putting eight 4-bit integers in an i32 the codes and zero points follow. It
     * goes with a formula, or with the method GIVEN in the op dequantize. docs/weights.md has the shapes. */
    const char *packing;
    int64_t hadamard; /* columnwise blocks hold the Hadamard transform of each 16 rows, with its own global scale */

    qc_own_layout own_layout;     /* what `layout` means, where that names no built-in one */
    const qc_own_name *own_names; /* NULL, or a list for backends to read. It decides no bit */
    uint64_t reserved[7];
} qc_recipe;

/* How the products of a GEMM are scaled. docs/gemm.md has the scales' shapes. */
typedef enum qc_scaling {
    QC_SCALING_NONE,
    QC_SCALING_TENSOR,
    QC_SCALING_ROW,
    QC_SCALING_BLOCK128,
    QC_SCALING_MX,
    QC_SCALING_NVFP4,
    QC_SCALING_MX_WEIGHTS, /* B alone has MX scales */
    QC_SCALING_BLOCK1X128, /* as block128, with a scale for each row of B */
    QC_SCALING_TENSOR_ROW, /* one scale for A, and one for each row of B */
    QC_SCALING_ROW_TENSOR,
    QC_SCALING_NVFP4_WEIGHTS,
    QC_SCALING_INT4_WEIGHTS, /* a scale for each recipe->block_cols elements of B, or for 128 if that is 0 */
} qc_scaling;

typedef enum qc_epilogue {
    QC_EPILOGUE_NONE,
    QC_EPILOGUE_BIAS,
    QC_EPILOGUE_RESIDUAL,
    QC_EPILOGUE_BIAS_RESIDUAL,
    QC_EPILOGUE_BIAS_GELU,
    QC_EPILOGUE_SWIGLU, /* B holds the gate's rows and then the up rows; the outputs are out_q and out_scale */
} qc_epilogue;

/* Where the scales of MX, NVFP4 and INT4 come in. */
typedef enum qc_scale_point {
    QC_SCALE_PRODUCTS, /* inside the tensor core */
    QC_SCALE_INPUTS,   /* elements are dequantized first: to bf16, or NVFP4 and INT4 weights to A's type */
    QC_SCALE_CHAINS,   /* as with block128: total = fma(chain, scale_a * scale_b, total) */
} qc_scale_point;

typedef enum qc_reduction {
    QC_REDUCE_SERIAL,
    QC_REDUCE_TREE, /* neighbours first */
} qc_reduction;

typedef enum qc_alpha_order {
    QC_ALPHA_PRODUCT, /* sum * (scale_a * scale_b) */
    QC_ALPHA_A_FIRST, /* (sum * scale_a) * scale_b */
    QC_ALPHA_B_FIRST,
} qc_alpha_order;

typedef enum qc_addend_order {
    QC_ADD_BIAS_FIRST,
    QC_ADD_RESIDUAL_FIRST,
    QC_ADD_SUMMED,       /* bias + residual comes first */
    QC_ADD_ROUNDED,      /* the output is rounded, then the residual is added and it is rounded again */
    QC_ADD_EACH_ROUNDED, /* the same before the bias too */
} qc_addend_order;

/* How a value loses its low bits inside an accumulator. */
typedef enum qc_cut {
    QC_CUT_TOWARD_ZERO,
    QC_CUT_DOWN, /* as a shift of two's complement does */
    QC_CUT_UP,
    QC_CUT_NEAREST_EVEN,
    QC_CUT_NEAREST_AWAY,
    QC_CUT_NEAREST_ZERO,
    QC_CUT_NEAREST_UP, /* a half is added, and the sum is floored */
    QC_CUT_ODD,        /* toward zero, and the last bit is set if anything was lost */
    QC_CUT_EXACT,      /* for `align` alone: nothing is lost */
} qc_cut;

/* How the sums of a block's groups are added. */
typedef enum qc_join {
    QC_JOIN_TREE, /* neighbours first */
    QC_JOIN_SERIAL,
    QC_JOIN_HALVES, /* the second half is added to the first, until one is left */
    QC_JOIN_FUSED,  /* they are aligned, summed and rounded as products are */
} qc_join;

/* Where the running sum enters a block. */
typedef enum qc_c_point {
    QC_C_AMONG_TERMS, /* of the first group */
    QC_C_FIRST,       /* it is added to the first group's sum, or under QC_JOIN_FUSED is a term of the join */
    QC_C_LAST,        /* it is added after the join */
} qc_c_point;

typedef enum qc_sum_type {
    QC_SUM_F32,
    QC_SUM_F16,
    QC_SUM_BF16,
} qc_sum_type;

typedef enum qc_sum_overflow {
    QC_SUM_OVERFLOW_INF,
    QC_SUM_OVERFLOW_SATURATE,
    QC_SUM_OVERFLOW_IEEE, /* Inf, unless the rounding is directed away from it */
} qc_sum_overflow;

/* An element as an accumulator gets it, with any block scale applied. Its value is exact, and so is a product's. */
typedef struct qc_factor {
    double value;
    int exponent; /* a subnormal has that of the lowest normal number, and a zero has one far below any other */
} qc_factor;

/* One block of your own accumulator: returns c plus the `count` products a[i] * b[i]. `count` is always L, since
 * zeros fill a short block. It must depend on its arguments alone, and is called from many threads at once. */
typedef float (*qc_block_step)(const qc_factor *a, const qc_factor *b, int count, float c);

/* How a fused block differs from NVIDIA's, which is all zeros. docs/accumulators.md defines each field. */
typedef struct qc_datapath {
    uint8_t align, sum_rounding; /* qc_cut */
    uint8_t normalized;          /* a product is aligned by its own exponent, not by the sum of its factors' */
    uint8_t join;                /* qc_join */
    uint8_t joins_like_sums; /* the additions of a join, and of c, round by sum_rounding and not to nearest-even */
    uint8_t c_at;            /* qc_c_point */
    uint8_t interleaved;     /* the products are dealt to the groups in turn */
    uint8_t sum_type;        /* qc_sum_type */
    uint8_t flush_inputs, flush_results;
    uint8_t signed_zeros; /* a zero has the sign that IEEE 754 gives it, and is not always +0 */
    uint8_t overflow;     /* qc_sum_overflow */
    int32_t group_length; /* G: the products in one group; 0 for the whole block */
    qc_block_step step;   /* with the model "own", in place of all the above */
} qc_datapath;

/* Every choice that decides a GEMM's bits and that is the kernel's to make. */
typedef struct qc_arithmetic {
    size_t size;
    const char *model;                                /* the accumulator; NULL where it is unknown */
    int32_t block_length, fraction_bits, result_bits; /* L, F and P; 0 for the model's own */
    qc_scale_point scale_at;
    int64_t promote; /* a lane starts a new chain after this many elements; 0 for one chain */
    int64_t split;   /* K is cut into runs of this many elements; 0 for one run */
    int64_t lanes;   /* the runs are dealt in turn to this many sums; 0 gives each run its own */
    qc_reduction reduce;
    qc_alpha_order alpha;
    qc_addend_order addends;
    int32_t fused;       /* the last scale and the first addend go in one fma */
    int32_t approximate; /* GELU or SiLU is the kernel's own approximation */
    int32_t unexplained; /* the model is known, and the order of the sums is not */
    qc_alpha_order
        chain_scale;         /* how a chain meets its two block scales; the last product is fused with the total */
    int32_t narrow_partials; /* each lane's sum is rounded to a 16-bit output's type before the lanes are added */
    qc_datapath datapath;
    uint64_t reserved[8];
} qc_arithmetic;

/* D = A * B^T. The layout of the scales is in the call's recipe. */
typedef struct qc_gemm {
    size_t size;
    qc_scaling scaling;
    qc_epilogue epilogue;
    char variant[64];  /* the kernel to use; empty leaves it to the backend */
    int32_t in_place;  /* in_residual will be out_d's own memory */
    int64_t sm_margin; /* how many multiprocessors to leave free */
    uint64_t reserved[12];
} qc_gemm;

typedef struct qc_operand {
    const char *name; /* as in vector files */
    const qc_tensor *tensor;
} qc_operand;

/* Operands are named as in vector files: in_x is "in.x". Those that the op does not use are NULL.
 * Data (x, q, and the a, b, d and residual of a gemm) may have any row stride. All other operands are dense. */
typedef struct qc_call {
    size_t size;
    const char *op;
    const qc_recipe *recipe;
    int64_t batches; /* swizzle, unswizzle: the logical scales' rows hold this many matrices */

    const qc_tensor *in_x, *in_amax, *in_q, *in_scale;
    const qc_tensor *in_global_scale, *in_global_divisor;
    const qc_tensor *in_history, *in_multiplier;

    const qc_tensor *out_x, *out_q, *out_scale;
    const qc_tensor *out_q_columnwise, *out_scale_columnwise; /* with QC_BOTH_DIRECTIONS */
    const qc_tensor *out_global_scale;
    const qc_tensor *out_history, *out_multiplier;

    const qc_gemm *gemm; /* dot, gemm, grouped-gemm */
    const qc_arithmetic *arithmetic;
    const int32_t *host_groups; /* a copy of in_groups in host memory, or NULL */
    const qc_tensor *in_a, *in_b, *in_c;
    const qc_tensor *in_scale_a, *in_scale_b, *in_alpha;
    const qc_tensor *in_bias, *in_residual;
    const qc_tensor *in_groups; /* i32 [groups,3]: the m, n and k of each */
    const qc_tensor *out_d;

    const char *instruction; /* approximate: its name in PTX, such as "rcp.approx.ftz" */
    const qc_tensor *in_y;   /* approximate: the divisor. It may have any row stride */
    const qc_tensor *in_zero_point, *out_zero_point;
    const qc_tensor *in_counts; /* i32 [1,experts]: how many of each expert's rows count */
    const qc_operand *operands; /* those of a formula that have no field here, such as "in.weight" */
    int64_t operand_count;

    const qc_tensor *in_scale_d; /* f32 [1,1]: multiplies the result before it is rounded to FP8; may be NULL */
    const qc_tensor *in_zero_point_a, *in_zero_point_b; /* i32, taken from integer elements; may be NULL */
    const qc_tensor *in_row_groups;                     /* i32 [1,M]: the expert of each row, or -1 for none */
    const qc_tensor *out_global_scale_columnwise;       /* optional, with `hadamard` and QC_BOTH_DIRECTIONS */
    uint64_t reserved[20];
} qc_call;

#endif
