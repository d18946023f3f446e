#include "gemm/problem.h"

#include <inttypes.h>

#include "bits.h"
#include "error.h"
#include "expect.h"

#define MAX_FRACTION_BITS 40 /* so that a block's sum is exact in a double */
#define TABLE_FROM 256       /* fewer elements are quicker decoded one by one */

static void describe_side(const qc_call *call, int index, qc_side *side) {
    qc_recipe quantizer = qc_gemm_side_recipe(call->recipe, call->gemm->scaling, index);
    side->data = index ? call->in_b : call->in_a;
    side->zero_points = index ? call->in_zero_point_b : call->in_zero_point_a;
    if (qc_gemm_scale_tensor(call->recipe, call->gemm->scaling, index, 0, 0).type)
        side->scales = index ? call->in_scale_b : call->in_scale_a;
    side->format = qc_format_find(side->data->type);
    side->scale_format = side->scales ? qc_format_find(side->scales->type) : qc_scale_format(&quantizer);
    side->blocks = qc_cut_blocks(&quantizer, QC_ROWWISE, side->data->rows, side->data->cols);
    bool widened = qc_scaling_traits_of(call->gemm->scaling)->widens_b;
    side->lowest_exponent = 1 - (widened ? qc_format_find(call->in_a->type) : side->format)->bias;
}

static bool is_alpha_order(qc_alpha_order order) {
    return IS_ONE_OF(order, QC_ALPHA_PRODUCT, QC_ALPHA_A_FIRST, QC_ALPHA_B_FIRST);
}

static qc_status check_order(const qc_problem *p, qc_error *error) {
    const qc_arithmetic *order = &p->arithmetic;
    if (!IS_ONE_OF(order->scale_at, QC_SCALE_PRODUCTS, QC_SCALE_INPUTS, QC_SCALE_CHAINS) ||
        !IS_ONE_OF(order->reduce, QC_REDUCE_SERIAL, QC_REDUCE_TREE) || !is_alpha_order(order->alpha) ||
        !is_alpha_order(order->chain_scale) ||
        !IS_ONE_OF(order->addends, QC_ADD_BIAS_FIRST, QC_ADD_RESIDUAL_FIRST, QC_ADD_SUMMED, QC_ADD_ROUNDED,
                   QC_ADD_EACH_ROUNDED))
        return REFUSE(error, "unknown scale_at, reduce, alpha, addends or chain_scale");
    if (order->promote < 0 || order->split < 0 || order->lanes < 0 || order->promote > QC_MAX_EXTENT ||
        order->split > QC_MAX_EXTENT || order->lanes > (1 << 16) || (order->lanes && !order->split))
        return REFUSE(error,
                      "promote, split and lanes cannot be negative; lanes needs a split, and is at most 65536");
    if (p->is_integer &&
        (order->promote || order->split || order->block_length || order->fraction_bits || order->result_bits))
        return REFUSE(error, "a sum of integers is exact in any order, so it has no promote, split, L, F or P");
    int64_t scale_block = p->b.blocks.width;
    if (p->scales_chains && order->model &&
        (order->promote == 0 || scale_block % order->promote || order->split % order->promote))
        return REFUSE(error,
                      "a chain must lie under one scale, so promote must divide both %" PRId64 " and the split",
                      scale_block);
    return QC_OK;
}

/* A model's block for FP4 leaves the elements' exponents out of its alignment, which suits E2M1's range alone. */
static bool is_e2m1(const qc_format *format) {
    return format->exponent_bits == 2 && format->mantissa_bits == 1 && format->bias == 1;
}

static qc_status check_fits_f16(const qc_model *model, const qc_format *format, qc_error *error) {
    const qc_format *f16 = qc_format_find("f16");
    if (qc_format_largest(format) > qc_format_largest(f16) || qc_decode(format, 1) < qc_decode(f16, 1))
        return REFUSE(error, "the model %s widens its factors to f16, which cannot hold %s", model->name,
                      format->name);
    return QC_OK;
}

static qc_status choose_block(qc_problem *p, const qc_model *model, qc_error *error) {
    const qc_arithmetic *order = &p->arithmetic;
    bool dequantizes = p->scales_factors && order->scale_at == QC_SCALE_INPUTS;
    bool narrow = !dequantizes && qc_format_bits(p->a.format) <= 8 && qc_format_bits(p->b.format) <= 8;
    bool fp4 = narrow && p->scales_factors && model->fp4.length && is_e2m1(p->a.format) && is_e2m1(p->b.format);
    p->is_narrow = narrow;
    p->kind = qc_widens_to_f16(model->kind) && !narrow ? QC_MODEL_TENSOR_CORE : model->kind;
    p->block = fp4 ? model->fp4 : narrow ? model->narrow : model->wide;
    bool customised = order->block_length || order->fraction_bits || order->result_bits;
    if (p->kind == QC_MODEL_FMA || p->kind == QC_MODEL_EXACT)
        return customised ? REFUSE(error, "the model %s has no L, F or P", model->name) : QC_OK;
    if (p->block.length == 0)
        return REFUSE(error, "the model %s has no tensor core for %s", model->name, p->a.format->name);
    if (p->scales_factors && !dequantizes && (!model->fp4.length || p->scaling->widens_b))
        return REFUSE(error, "the model %s cannot scale products; use scale_at=inputs or scale_at=chains",
                      model->name);

    p->a.unsigned_scales = p->b.unsigned_scales = p->scales_factors && !dequantizes;
    p->block.length = order->block_length ? order->block_length : p->block.length;
    p->block.fraction_bits = order->fraction_bits ? order->fraction_bits : p->block.fraction_bits;
    p->block.result_bits = order->result_bits ? order->result_bits : p->block.result_bits;
    if (p->block.length < 1 || p->block.length > MAX_FUSED_LENGTH || p->block.fraction_bits < 1 ||
        p->block.fraction_bits > MAX_FRACTION_BITS || p->block.result_bits < 1 ||
        p->block.result_bits > F32_FRACTION_BITS)
        return REFUSE(error, "L must lie in 1..%d, F in 1..%d and P in 1..%d", MAX_FUSED_LENGTH, MAX_FRACTION_BITS,
                      F32_FRACTION_BITS);
    if (qc_widens_to_f16(p->kind) && order->block_length)
        return REFUSE(error, "the model %s has a fixed L", model->name);
    if (p->block.length % p->block.group || order->split % p->block.group || order->promote % p->block.group)
        return REFUSE(error, "block-scaled FP4 needs L, promote and split in multiples of %d", p->block.group);
    p->step = qc_widens_to_f16(p->kind) ? MMA_SYNC_STEP : p->block.length;
    if (!qc_widens_to_f16(p->kind))
        return QC_OK;
    p->a.lowest_exponent = p->b.lowest_exponent = 1 - qc_format_find("f16")->bias;
    TRY(check_fits_f16(model, p->a.format, error));
    return check_fits_f16(model, p->b.format, error);
}

qc_status qc_pose_problem(const qc_call *call, qc_problem *p, qc_error *error) {
    const qc_gemm *gemm = call->gemm;
    *p = (qc_problem){
        call, *call->arithmetic, .m = call->in_a->rows, .n = call->in_b->rows, .k = call->in_a->cols, .step = 1};
    describe_side(call, 0, &p->a);
    describe_side(call, 1, &p->b);
    const qc_arithmetic *order = &p->arithmetic;
    p->scaling = qc_scaling_traits_of(gemm->scaling);
    p->is_integer = qc_is_integer(p->a.format);
    p->scales_factors = p->scaling->is_microscaled && order->scale_at != QC_SCALE_CHAINS;
    p->scales_chains = p->scaling->has_blocks && !p->scales_factors;
    TRY(check_order(p, error));
    p->run = order->split ? order->split : max_i64(p->k, 1);
    p->lanes = order->lanes ? order->lanes : max_i64(ceil_div(p->k, p->run), 1);
    p->bf16 = qc_format_find("bf16");
    p->dequantized = p->scaling->widens_b ? p->a.format : p->bf16;
    p->out = call->out_d ? qc_format_find(call->out_d->type) : NULL;
    p->partials = order->narrow_partials && p->lanes > 1 && p->out && qc_format_bits(p->out) == 16 ? p->out : NULL;
    p->bias = call->in_bias ? qc_format_find(call->in_bias->type) : NULL;
    const qc_model *model = qc_model_find(order->model);
    if (order->model && !model)
        return REFUSE(error, "unknown model '%s'", order->model);
    if (model && !p->is_integer)
        TRY(choose_block(p, model, error));
    return qc_take_datapath(p, error);
}

qc_status qc_resolve_block(const qc_call *call, qc_fused_block *block, qc_error *error) {
    qc_problem p;
    TRY(qc_check_call(call, error));
    if (!call->gemm || !call->arithmetic || !call->in_a || !call->in_b)
        return REFUSE(error, "the op %s has no accumulator", call->op);
    TRY(qc_pose_problem(call, &p, error));
    *block = p.block;
    return QC_OK;
}

qc_status qc_prepare_to_compute(qc_problem *p, qc_error *error) {
    if (!p->arithmetic.model && !p->is_integer)
        return REFUSE(error, "the reference needs a model to compute with");
    if (p->kind == QC_MODEL_OWN && !p->arithmetic.datapath.step)
        return REFUSE(error, "model=own needs your block step: let the plug-in declare it, or give --step LIBRARY");
    p->a.has_table = p->b.has_table = (double)p->k * (double)max_i64(p->m, p->n) >= TABLE_FROM;
    for (uint32_t code = 0; p->a.has_table && code < COUNT_OF(p->a.by_code); code++) {
        p->a.by_code[code] = qc_plain_factor(&p->a, code);
        p->b.by_code[code] = qc_plain_factor(&p->b, code);
    }
    return QC_OK;
}

qc_status qc_pose_gemm(const qc_call *call, qc_problem *problem, qc_error *error) {
    TRY(qc_check_gemm_call(call, error));
    TRY(qc_pose_problem(call, problem, error));
    return qc_prepare_to_compute(problem, error);
}
