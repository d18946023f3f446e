/* What dot, gemm and grouped-gemm share. */
#ifndef PRODUCT_H
#define PRODUCT_H

#include <quantcheck/gemm.h>

#include "explain/inquiry.h"
#include "inputs/keys.h"
#include "probe/probe.h"

/* How many zero points a factor has. */
typedef enum zero_points {
    NO_ZERO_POINTS,
    ONE_ZERO_POINT,
    ZERO_POINTS_BY_ROW,
    ZERO_POINTS_BY_BLOCK
} zero_points;

/* The settings of such a case. An op that has more starts its own struct with this one. */
typedef struct product {
    qc_gemm gemm;
    qc_arithmetic arithmetic;
    const char *a, *b, *bias_type, *weight_scales; /* formats */
    zero_points zeros[2];
    int32_t scales_output;
} product;

static inline const product *product_of(const test_case *c) {
    return (const product *)c->settings;
}

static inline product *edit_product(test_case *c) {
    return (product *)c->settings;
}

extern const key_table product_keys, serving_keys, gemm_output_keys;

/* Those that describe one block. */
#define BLOCK_KEYS                                                                                                 \
    "L F P align sum_rounding exponent G grouping join join_rounding c_at sum_type flush_inputs flush_results "    \
    "zero_sign sum_overflow"

bool has_bias(const test_case *c);
bool has_residual(const test_case *c);
bool has_activation(const test_case *c);
bool order_is_known(const test_case *c);
bool has_integer_factors(const test_case *c);
bool has_integer_weights(const test_case *c);
bool writes_fp8(const test_case *c);

/* The fused block that this arithmetic uses for the case's formats and scaling. Its length is 0 if it has none. */
qc_fused_block resolve_block(const test_case *c, const qc_arithmetic *order);

/* Fills in the defaults that depend on the scaling, the formats and the model. The first leaves `promote` alone. */
bool finish_accumulator(test_case *c, qc_error *error);
bool finish_gemm(test_case *c, qc_error *error);

/* Adds in.scale_a and in.scale_b, for sides of these many rows, where the scaling has them. */
bool add_factor_scales(operands *set, const test_case *c, int64_t a_rows, int64_t b_rows, int64_t k,
                       qc_error *error);

/* What the op gemm may have besides: zero points, the blocks of INT4 weights, and the scale of an FP8 output. */
bool add_zero_points(operands *set, const test_case *c, qc_error *error);
bool infer_serving_keys(test_case *c, const tensor_list *given, const int64_t rows[2], int64_t k, qc_error *error);

/* True if a plug-in that was built before these forms could mistake the case for one that it knows. */
bool is_serving_form(const test_case *c);

/* Fills one factor and its scales, or a call's bias and residual. `salt` tells one group's data from another's. */
bool generate_factor(const test_case *c, int side, const qc_tensor *data, const qc_tensor *scales, uint64_t salt,
                     qc_error *error);
void generate_addends(const test_case *c, const qc_call *call, uint64_t salt);

/* Takes the formats from a user's tensors. */
bool infer_product_types(test_case *c, const tensor_list *given, qc_error *error);

/* The rows and the elements a row of in.a or in.b. */
bool infer_factor_shape(const test_case *c, const tensor_list *given, int side, int64_t *rows, int64_t *k,
                        qc_error *error);

/* Goes through the calls of the op gemm that a call consists of: `for (gemm_walk w = {&call}; next_gemm(&w);)`. */
typedef struct gemm_walk {
    const qc_call *whole;
    const qc_call *call;
    int64_t flat_start; /* for a group of a flat buffer: where its outputs start; else -1 */
    qc_group group;
} gemm_walk;

bool next_gemm(gemm_walk *w);

/* For descriptors. */
void start_product(test_case *c);
void bind_product(const test_case *c, qc_call *call);
const char *scaling_family(const test_case *c);
bool generate_product(const test_case *c, const operands *set, qc_error *error);
qc_status take_declaration(const backend *b, const qc_call *call, test_case *c, qc_result *result, qc_error *error);
bool judge_gemm(judgement *j, qc_error *error);
bool judge_dot(judgement *j, qc_error *error);
void follow_up_gemm(const test_case *asked, const test_case *declared, case_runner runner, qc_result *result);

/* Adds the keys of the arithmetic that say something to `shown`, and returns them. */
key_set spell_arithmetic(const test_case *c, text *shown);

/* Fills the inputs of one gemm of a case whose pattern is an agreeing one, after clear_factors. */
void paint_agreeing(const test_case *c, const qc_call *call, uint32_t seed);

/* Whether the pattern is an agreeing one, and the inputs are really that pattern's. */
bool has_agreeing_inputs(const judgement *j);

/* With no epilogue: the RMS of the first rows' difference from the exact product, over the RMS of that product. */
void measure_kernel_error(const test_case *c, const operands *got, qc_result *result);

void guess_product_keys(const inquiry *q, guesses *list);
void guess_dropped_addends(const inquiry *q, guesses *list);
void guess_integer_faults(const inquiry *q, guesses *list);
void guess_gemm_faults(const inquiry *q, guesses *list);
void guess_narrow_steps(const inquiry *q, guesses *list);
const char *fit_gemm_scales(const inquiry *q, text *words);

/* The same case into f32, with no epilogue. The caller frees the data. */
operand compute_bare(const replay *r);

/* Whether the outputs are just those of GELU's erf form. The case's order must be known. */
bool is_erf_gelu(const test_case *c, const operands *got);

extern const slicer gemm_slicer, grouped_slicer;
extern const open_bound gemm_bound;
extern const prober accumulator_prober, dot_prober;

#define PRODUCT_FIELDS .first_input = "in.a", .also_infers_from = "in.b", .start = start_product

#endif
