/* How far an accumulator can be from the true sum, whatever its order.
 *
 * Let S be the sum of the products' magnitudes, with a subnormal factor counted as the lowest normal number, as a
 * tensor core aligns it. No term and no partial sum exceeds S. Each term, and c once a block, loses less than
 * 2^-F of the largest; each block's result loses less than 2^-P of itself; each later fp32 step 2^-24. */
#include <math.h>
#include <quantcheck/sums.h>
#include <stdlib.h>

#include "bits.h"
#include "environment.h"
#include "error.h"
#include "gemm/problem.h"

#define SCALE_STEPS 4 /* the fp32 products that apply scales */

typedef struct error_model {
    double relative; /* times S */
    double absolute; /* for what underflows */
    int exact_bits;  /* a sum of this many bits loses nothing, in any order */
} error_model;

static error_model bound_accumulator(const qc_problem *p) {
    const qc_arithmetic *order = &p->arithmetic;
    if (p->is_integer) /* only its conversion to fp32 rounds */
        return (error_model){0x1p-24, 0, F32_FRACTION_BITS + 1};
    bool narrow = qc_format_bits(p->a.format) <= 8 && qc_format_bits(p->b.format) <= 8;
    qc_fused_block block = order->model ? p->block
                           : narrow     ? qc_model_find("ada")->narrow
                                        : qc_model_find("volta")->wide;
    if (block.length == 0)
        block = (qc_fused_block){1, F32_FRACTION_BITS + 1, F32_FRACTION_BITS + 1};
    double k = (double)p->k;
    double chain = order->model && order->promote ? fmin((double)order->promote, k) : k;
    double blocks = ceil(chain / block.length) + 1;
    /* A group of FP4 products takes its scales' exponent, which can be 2^8 times its own size. */
    int fraction_bits = block.fraction_bits - (block.group > 1 ? 8 : 0);
    double relative = (chain + blocks) * power_of_two(-fraction_bits) + blocks * power_of_two(-block.result_bits) +
                      (k + SCALE_STEPS) * 0x1p-24;
    int exact_bits = (int)min_i64(min_i64(fraction_bits, block.result_bits), F32_FRACTION_BITS) + 1;
    /* With no model, INT4 weights may or may not have been rounded to A's type. */
    if (p->scaling->integer_weights && !order->model) {
        relative += power_of_two(-p->a.format->mantissa_bits - 1);
        exact_bits = (int)min_i64(exact_bits, p->a.format->mantissa_bits + 1);
    }
    return (error_model){relative, k * 0x1p-126, exact_bits};
}

static qc_enclosure enclose(const error_model *model, const qc_sum_profile *of) {
    bool every_order_agrees = of->magnitude == 0 || (of->lowest_bit >= -126 &&
                                                     of->magnitude < ldexp(1, of->lowest_bit + model->exact_bits));
    double radius = every_order_agrees ? 0 : of->magnitude * model->relative + model->absolute;
    /* Where a partial sum may overflow, anything may come out. */
    if (of->magnitude + radius >= 0x1p128)
        radius = INFINITY;
    return (qc_enclosure){of->sum * of->scale, radius * fabs(of->scale)};
}

qc_status qc_fast_enclose(const qc_call *call, int64_t first_row, int64_t rows, qc_enclosure *enclosures,
                          qc_error *error) {
    qc_problem p;
    TRY(qc_check_gemm_call(call, error));
    TRY(qc_pose_problem(call, &p, error));
    if (first_row < 0 || rows < 0 || first_row > p.m || rows > p.m - first_row)
        return REFUSE(error, "the rows lie outside the output");
    qc_sum_profile *profiles = calloc((size_t)(rows * p.n) + 1, sizeof *profiles);
    if (!profiles) {
        qc_describe(error, "out of memory for the exact products");
        return QC_FAILED;
    }
    qc_status status = qc_fast_profile(call, first_row, rows, profiles, error);
    fenv_t callers = enter_ieee_mode();
    error_model model = bound_accumulator(&p);
    for (int64_t i = 0; status == QC_OK && i < rows * p.n; i++)
        enclosures[i] = enclose(&model, &profiles[i]);
    leave_ieee_mode(&callers);
    free(profiles);
    return status;
}
