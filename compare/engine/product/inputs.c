/* The inputs of a GEMM. Codes and scales come from the reference's quantizers, never from the backend's. */
#include <math.h>
#include <quantcheck/fast.h>

#include "inputs/extreme_codes.h"
#include "inputs/pattern.h"
#include "inputs/random.h"
#include "product/product.h"

/* A stand-in for a quantizer's case, whose pattern fills a tensor of this shape. */
static test_case source_case(const test_case *c, const qc_tensor *shape, const char *pattern_name, uint64_t salt) {
    return (test_case){
        .recipe = {.size = sizeof(qc_recipe),
                   .element = qc_format_bits(qc_format_find(shape->type)) > 8 ? "e4m3" : shape->type,
                   .seed = data_seed(c, "gemm") + salt},
        .shape = {2, {shape->rows, shape->cols}},
        .pattern = pattern_name,
    };
}

static void fill_scales(const qc_tensor *scales, bool powers_of_two, uint32_t seed) {
    const qc_format *format = qc_format_find(scales->type);
    for (int64_t i = 0; i < scales->rows * scales->cols; i++) {
        uint32_t random = random_at(seed, (uint64_t)i);
        float scale =
            powers_of_two ? (random & 1 ? 1 : 0.5F) : ldexpf(1 + unit_interval(random), (int)(random % 4) - 2);
        qc_store(scales, format, 0, i, qc_encode(format, scale, QC_ROUND_NEAREST_EVEN, QC_OVERFLOW_SATURATE, 0));
    }
}

/* One in every fourth row, so that most outputs stay finite. */
static void plant_special(const qc_tensor *data, float special, uint32_t seed) {
    const qc_format *format = qc_format_find(data->type);
    for (int64_t row = 1; row < data->rows && data->cols > 0; row += 4) {
        uint32_t random = random_at(seed, (uint64_t)row);
        qc_store(
            data, format, row, random % data->cols,
            qc_encode(format, random >> 31 ? -special : special, QC_ROUND_NEAREST_EVEN, QC_OVERFLOW_NONFINITE, 0));
    }
}

static bool narrow_pattern(const test_case *source, const qc_tensor *codes, const qc_tensor *scales,
                           qc_error *error) {
    qc_tensor values = qc_dense_tensor(qc_format_find("f32"), allocate_data(codes->rows * codes->cols * 4, error),
                                       codes->rows, codes->cols);
    if (!values.data)
        return false;
    fill_values(source, &values);
    qc_call call = {sizeof call,    scales ? "quantize" : "cast", &source->recipe, .in_x = &values,
                    .out_q = codes, .out_scale = scales};
    qc_status status = qc_fast_run(&call, qc_best_isa(), error);
    free(values.data);
    return status == QC_OK;
}

static bool generate_side(const test_case *c, int side, const qc_tensor *data, const qc_tensor *scales,
                          uint64_t salt, qc_error *error) {
    const char *name = same(c->pattern, "nan-scales") ? "normal" : c->pattern;
    bool plants = same(c->pattern, "nan") || same(c->pattern, "inf");
    bool raw_codes = same(c->pattern, "bits") || same(c->pattern, "integers") || same(c->pattern, "ones");
    test_case source = source_case(c, data, plants ? "normal" : name, salt);
    const qc_format *format = qc_format_find(data->type);
    bool quantizes = scales && !raw_codes && qc_format_bits(format) <= 8;
    uint32_t seed = data_seed(&source, "extras");
    if (quantizes) {
        uint64_t source_seed = source.recipe.seed;
        source.recipe = qc_gemm_side_recipe(&c->recipe, product_of(c)->gemm.scaling, side);
        source.recipe.element = data->type;
        source.recipe.seed = source_seed;
    } else if (scales) {
        fill_scales(scales, raw_codes && !same(c->pattern, "bits"), seed);
    }
    if (same(c->pattern, "bits"))
        fill_codes(&source, &(operand){"codes", 0, format, *data}, false);
    else if (qc_format_bits(format) > 8)
        fill_values(&source, data);
    else if (!narrow_pattern(&source, data, quantizes ? scales : NULL, error))
        return false;
    if (plants)
        plant_special(data, same(c->pattern, "nan") ? NAN : INFINITY, seed);
    return true;
}

/* Brings the sums down to about 1, where an activation has its curve. */
static void shrink_scales(const qc_tensor *scales, int64_t k) {
    for (int64_t i = 0; scales && same(scales->type, "f32") && i < scales->rows * scales->cols; i++)
        ((float *)scales->data)[i] = ldexpf(((float *)scales->data)[i], -ilogb((double)k + 1) / 2);
}

/* `salt` tells one group's data from another's. */
static bool generate_one(const test_case *c, const qc_call *call, uint64_t salt, qc_error *error) {
    salt *= 8;
    const pattern *p = pattern_find(c->pattern);
    uint32_t seed = random_at(data_seed(c, "factors"), salt);
    if (p->agreeing || p->paint_factors)
        clear_factors(call);
    if (p->agreeing) {
        paint_agreeing(c, call, seed);
        return true;
    }
    if (p->paint_factors)
        p->paint_factors(call, seed);
    else if (!generate_side(c, 0, call->in_a, call->in_scale_a, salt, error) ||
             !generate_side(c, 1, call->in_b, call->in_scale_b, salt + 1, error))
        return false;
    if (same(c->pattern, "nan-scales"))
        plant_nan_scales(call, seed);
    bool exact = same(c->pattern, "integers") || same(c->pattern, "ones");
    if (call->in_alpha)
        fill_scales(call->in_alpha, exact, data_seed(c, "alpha"));
    if (has_activation(c))
        shrink_scales(call->in_alpha ? call->in_alpha : call->in_scale_a, call->in_a->cols);
    const qc_tensor *addends[] = {call->in_bias, call->in_residual, p->paints_c ? NULL : call->in_c};
    for (size_t i = 0; i < COUNT_OF(addends); i++)
        if (addends[i]) {
            test_case source = source_case(c, addends[i],
                                           exact                      ? "integers"
                                           : addends[i] == call->in_c ? "wide"
                                                                      : "normal",
                                           salt + 2 + i);
            fill_values(&source, addends[i]);
        }
    return true;
}

/* Random scales fill their layout's padding too, which must be zero for whoever gets these inputs. */
bool generate_product(const test_case *c, const operands *set, qc_error *error) {
    qc_call call = bind_call(c, set);
    for (gemm_walk w = {&call}; next_gemm(&w);)
        if (!generate_one(c, w.call, (uint64_t)w.group.next, error))
            return false;
    fill_input_padding(c, set, 0);
    return true;
}
