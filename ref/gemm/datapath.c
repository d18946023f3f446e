/* Checking what a call changes in its model's block. */
#include "error.h"
#include "gemm/problem.h"

static const qc_sum_format sum_formats[] = {
    [QC_SUM_F32] = {23, -126, 127},
    [QC_SUM_F16] = {10, -14, 15},
    [QC_SUM_BF16] = {7, -126, 127},
};

static bool has_keys(const qc_datapath *path) {
    static const uint8_t zeros[offsetof(qc_datapath, step)];
    return memcmp(path, zeros, sizeof zeros) != 0;
}

bool qc_has_datapath(const qc_arithmetic *arithmetic) {
    return has_keys(&arithmetic->datapath) || arithmetic->datapath.step;
}

/* Each of these enums counts up from 0 to the value named here. */
static bool has_known_values(const qc_datapath *path) {
    int flags = path->normalized | path->joins_like_sums | path->interleaved | path->flush_inputs |
                path->flush_results | path->signed_zeros;
    return flags <= 1 && path->align <= QC_CUT_EXACT && path->sum_rounding <= QC_CUT_ODD &&
           path->join <= QC_JOIN_FUSED && path->c_at <= QC_C_LAST && path->sum_type < COUNT_OF(sum_formats) &&
           path->overflow <= QC_SUM_OVERFLOW_IEEE;
}

static qc_status check_model_takes_it(const qc_problem *p, qc_error *error) {
    const qc_arithmetic *order = &p->arithmetic;
    bool is_fused = order->model && !p->is_integer && p->kind == QC_MODEL_TENSOR_CORE;
    if (has_keys(&order->datapath) && !is_fused)
        return REFUSE(error, "the keys of a datapath change a fused block of floats; start from model=custom");
    if (order->datapath.step && p->kind != QC_MODEL_OWN)
        return REFUSE(error, "a block step goes with model=own, and with floats");
    if (order->unexplained && (has_keys(&order->datapath) || p->kind == QC_MODEL_OWN))
        return REFUSE(error, "no bound is known for such a datapath, so its order cannot be unexplained");
    bool has_fixed_bits = p->kind == QC_MODEL_OWN || p->kind == QC_MODEL_CDNA2 || p->kind == QC_MODEL_CDNA3;
    if (has_fixed_bits && (order->fraction_bits || order->result_bits))
        return REFUSE(error, "the model %s takes no F or P", order->model);
    if (p->kind == QC_MODEL_CDNA2 && order->block_length)
        return REFUSE(error, "the model %s has a fixed L", order->model);
    if (p->kind == QC_MODEL_CDNA3 && p->is_narrow &&
        (p->a.format->encoding != QC_ENCODING_FNUZ || p->b.format->encoding != QC_ENCODING_FNUZ))
        return REFUSE(error, "the model %s takes FP8 only as e4m3fnuz or e5m2fnuz", order->model);
    return QC_OK;
}

static float least_normal(const qc_format *format) {
    return qc_is_integer(format) ? 0 : (float)power_of_two(1 - format->bias);
}

qc_status qc_take_datapath(qc_problem *p, qc_error *error) {
    const qc_datapath *path = &p->arithmetic.datapath;
    if (!has_known_values(path))
        return REFUSE(error, "a field of the datapath has an unknown value");
    TRY(check_model_takes_it(p, error));
    if (path->group_length &&
        (path->group_length < 0 || p->block.length % path->group_length || p->block.group > 1))
        return REFUSE(error, "G must divide L, which is %d, in a block that has no groups of its own",
                      p->block.length);
    if (path->align == QC_CUT_EXACT && p->arithmetic.fraction_bits)
        return REFUSE(error, "align=exact loses nothing, so it takes no F");
    p->sums = sum_formats[path->sum_type];
    if (p->arithmetic.result_bits > p->sums.fraction_bits)
        return REFUSE(error, "P is at most %d in this sum_type", p->sums.fraction_bits);
    p->block.result_bits = (int)min_i64(p->block.result_bits, p->sums.fraction_bits);
    if (path->flush_inputs) {
        p->a.least_kept = least_normal(p->a.format);
        p->b.least_kept = least_normal(p->b.format);
    }
    return QC_OK;
}
