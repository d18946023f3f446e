/* A checked GEMM call with its names looked up, and the steps that compute one output. */
#ifndef QC_GEMM_PROBLEM_H
#define QC_GEMM_PROBLEM_H

#include <quantcheck/trace.h>
#include <quantcheck/traits.h>

#include "bits.h"
#include "blocks.h"

#define MAX_FUSED_LENGTH 128
#define MMA_SYNC_STEP 32

/* Far enough below any real exponent that a zero never sets a block's. */
#define ZERO_EXPONENT (-8000)

typedef struct qc_side {
    const qc_tensor *data, *scales, *zero_points;
    const qc_format *format, *scale_format;
    qc_blocks blocks;
    int lowest_exponent;  /* of the format that the tensor core is given */
    bool unsigned_scales; /* the tensor core does not read their sign */
    float least_kept;     /* a smaller magnitude is flushed */
    bool has_table;
    qc_factor by_code[256]; /* decoded ahead, for many elements of a byte or less */
} qc_side;

/* The range of the type that an accumulator holds its sums in. */
typedef struct qc_sum_format {
    int fraction_bits, lowest_exponent, highest_exponent;
} qc_sum_format;

typedef struct qc_problem {
    const qc_call *call;
    qc_arithmetic arithmetic;
    qc_side a, b;
    int64_t m, n, k; /* n counts the rows of B */
    const qc_scaling_traits *scaling;
    bool is_integer; /* the sum is an int32, whatever the model */
    bool is_narrow;  /* the tensor core is given 8 bits or fewer of each side */
    qc_model_kind kind;
    qc_fused_block block;
    qc_sum_format sums;
    qc_sum_observer observe; /* or NULL */
    void *observer_context;
    int step;            /* the elements that a chain takes at a time */
    bool scales_factors; /* block scales are applied to the inputs or the products */
    bool scales_chains;  /* or to the chains */
    int64_t run, lanes;  /* the split, with its defaults filled in */
    const qc_format *out, *bias, *bf16;
    const qc_format *dequantized; /* under scale_at=inputs */
    const qc_format *partials;    /* the type that lanes' sums are rounded to, or NULL */
} qc_problem;

qc_status qc_check_dot_call(const qc_call *call, qc_error *error);
qc_status qc_check_gemm_call(const qc_call *call, qc_error *error);
qc_status qc_check_grouped_call(const qc_call *call, qc_error *error);

/* What those checks share: the structs, and the two factors' types. */
qc_status qc_check_factors(const qc_call *call, qc_error *error);
qc_status qc_check_side_scales(const qc_call *call, int side, qc_tensor wanted, qc_error *error);
qc_status qc_refuse_strays(const qc_call *call, qc_error *error);

/* The forms of grouped-gemm that have in_counts or in_row_groups. */
qc_status qc_check_expert_operands(const qc_call *call, qc_error *error);
qc_status qc_check_expert_list(const qc_call *call, qc_error *error);
bool qc_next_expert_group(const qc_call *grouped, qc_group *group);

/* Zeroes the outputs of the rows that belong to no group. */
void qc_clear_idle_rows(const qc_call *call);

/* Checks the arithmetic against the formats. With no model, the problem can be enclosed but not computed. */
qc_status qc_pose_problem(const qc_call *call, qc_problem *problem, qc_error *error);

qc_status qc_prepare_to_compute(qc_problem *problem, qc_error *error);

/* The check and both steps, for a call of the op gemm. */
qc_status qc_pose_gemm(const qc_call *call, qc_problem *problem, qc_error *error);

qc_factor qc_plain_factor(const qc_side *side, uint32_t code);
qc_factor qc_scale_factor(const qc_problem *p, const qc_side *side, qc_factor element, float scale);

float qc_side_scale(const qc_side *side, int64_t row, int64_t k);

/* 0 for a side that has none. */
int32_t qc_zero_point(const qc_side *side, int64_t row, int64_t k);
qc_factor qc_shift_factor(const qc_side *side, qc_factor element, int32_t zero_point);

/* Up to MAX_FUSED_LENGTH factors of one row, at these positions of a lane. */
void qc_load_factors(const qc_problem *p, const qc_side *side, int64_t row, int64_t lane, qc_span positions,
                     qc_factor *factors);

/* How many elements a lane has, and the k of each. */
int64_t qc_lane_length(const qc_problem *p, int64_t lane);
int64_t qc_lane_k(const qc_problem *p, int64_t lane, int64_t position);

/* Checks the call's datapath against the chosen block, and applies it to the problem. */
qc_status qc_take_datapath(qc_problem *p, qc_error *error);

/* One block of each kind of model, on p->step factors of each side. */
float qc_step_fused(const qc_problem *p, const qc_factor *a, const qc_factor *b, float c);
float qc_step_as_f16(const qc_problem *p, const qc_factor *a, const qc_factor *b, float c);
float qc_step_cdna2(const qc_problem *p, const qc_factor *a, const qc_factor *b, float c);
float qc_step_cdna3(const qc_problem *p, const qc_factor *a, const qc_factor *b, float c);

/* Runs the accumulator over some positions of a lane, from `c`. */
float qc_run_chain(const qc_problem *p, int64_t row, int64_t col, int64_t lane, qc_span positions, float c);

/* Row `row` of A times row `col` of B, through every chain and lane. */
float qc_accumulate(const qc_problem *p, int64_t row, int64_t col);

/* One lane's sum as it is kept until the lanes are added. */
float qc_hold_partial(const qc_problem *p, float sum);

/* The same for integers, less their zero points, modulo 2^32. */
int32_t qc_integer_sum(const qc_problem *p, int64_t row, int64_t col);

/* The lanes that a tree adds first, out of `count`. */
int64_t qc_first_subtree(int64_t count);

/* qc_gelu and qc_silu, for a caller that is in IEEE mode already. */
float qc_plain_gelu(float z);
float qc_plain_silu(float g);

/* The epilogue: in place up to the last rounding, with that rounding, and with the store. */
void qc_output_values(const qc_problem *p, int64_t row, qc_span cols, float *sums);
uint32_t qc_output_code(const qc_problem *p, int64_t row, int64_t col, float sum);
void qc_finish_output(const qc_problem *p, int64_t row, int64_t col, float sum);
void qc_finish_integer(const qc_problem *p, int64_t row, int64_t col, int32_t sum);

/* The SwiGLU epilogue: stores the block that starts at `col`. */
void qc_finish_swiglu(const qc_problem *p, int64_t row, int64_t col, const float *gates, const float *ups);

/* The two scales that follow the sum. Each is 1 where there is none. */
void qc_outer_scales(const qc_problem *p, int64_t row, int64_t col, float *scale_a, float *scale_b);

/* An element of a dense i32 operand, by flat index. */
static inline int32_t qc_load_i32(const qc_tensor *tensor, int64_t index) {
    int32_t value;
    memcpy(&value, (const char *)tensor->data + index * (int64_t)sizeof value, sizeof value);
    return value;
}

static inline bool qc_is_integer(const qc_format *format) {
    return qc_encoding_traits_of(format->encoding)->is_integer;
}

static inline bool qc_widens_to_f16(qc_model_kind kind) {
    return kind == QC_MODEL_MMA_SYNC || kind == QC_MODEL_MMA_CHAIN;
}

/* value * scale_a * scale_b in the given order, as the two factors of the last product. */
static inline void qc_last_product(qc_alpha_order order, float *value, float scale_a, float scale_b, float *last) {
    *last = order == QC_ALPHA_PRODUCT ? scale_a * scale_b : order == QC_ALPHA_A_FIRST ? scale_b : scale_a;
    if (order != QC_ALPHA_PRODUCT)
        *value *= order == QC_ALPHA_A_FIRST ? scale_a : scale_b;
}

static inline double power_of_two(int exponent) {
    union {
        uint64_t bits;
        double value;
    } number = {(uint64_t)(exponent + 1023) << 52};
    return number.value;
}

#endif
