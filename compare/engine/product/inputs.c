/* The inputs of a GEMM. Codes and scales come from the reference's quantizers, never from the backend's. */
#include <math.h>
#include <quantcheck/fast.h>

#include "inputs/extreme_codes.h"
#include "inputs/pattern.h"
#include "inputs/random.h"
#include "product/centring.h"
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

/* Integers are quantized under f32 scales, so that they fill their range whatever scales the case has. */
static bool generate_integers(const test_case *c, int side, const qc_tensor *data, const qc_tensor *scales,
                              uint64_t salt, qc_error *error) {
    qc_tensor own = scales ? *scales : (qc_tensor){.rows = 1, .cols = 1};
    own = qc_dense_tensor(qc_format_find("f32"), allocate_data(own.rows * own.cols * 4, error), own.rows, own.cols);
    qc_tensor codes = *data;
    bool is_unsigned = same(data->type, "uint4");
    codes.type = is_unsigned ? "int4" : data->type;
    bool made = own.data && generate_side(c, side, &codes, &own, salt, error);
    const qc_format *scale_format = scales ? qc_format_find(scales->type) : NULL;
    for (int64_t i = 0; made && scales && i < own.rows * own.cols; i++)
        qc_store(scales, scale_format, 0, i,
                 qc_encode(scale_format, ((float *)own.data)[i], QC_ROUND_NEAREST_EVEN, QC_OVERFLOW_SATURATE, 0));
    const qc_format *format = qc_format_find(data->type);
    for (int64_t row = 0; made && is_unsigned && row < data->rows; row++)
        for (int64_t col = 0; col < data->cols; col++)
            qc_store(data, format, row, col, qc_load(data, format, row, col) ^ 8); /* q + 8 */
    free(own.data);
    return made;
}

bool generate_factor(const test_case *c, int side, const qc_tensor *data, const qc_tensor *scales, uint64_t salt,
                     qc_error *error) {
    bool is_integer = qc_encoding_traits_of(qc_format_find(data->type)->encoding)->is_integer;
    return (is_integer ? generate_integers : generate_side)(c, side, data, scales, 8 * salt + (uint64_t)side,
                                                            error);
}

static bool has_exact_sums(const test_case *c) {
    return same(c->pattern, "integers") || same(c->pattern, "ones");
}

/* From the lowest code to one past the highest, as GPTQ has. Under `bits`, those of int8 make the sums wrap. */
static void fill_zero_points(const test_case *c, const qc_tensor *points, const qc_tensor *data,
                             const char *purpose) {
    int32_t codes = 1 << qc_format_bits(qc_format_find(data->type));
    int32_t middle = same(data->type, "uint4") ? codes / 2 : 0;
    int32_t reach = has_exact_sums(c) ? 1 : codes / 2;
    uint32_t seed = data_seed(c, purpose);
    for (int64_t i = 0; points && i < points->rows * points->cols; i++) {
        uint32_t random = random_at(seed, (uint64_t)i);
        ((int32_t *)points->data)[i] = has_integer_factors(c) && same(c->pattern, "bits")
                                           ? (int32_t)random
                                           : middle - reach + (int32_t)(random % (uint32_t)(2 * reach + 1));
    }
}

/* Brings the sums down to about 1, where an activation has its curve. */
static void shrink_scales(const qc_tensor *scales, int64_t k) {
    for (int64_t i = 0; scales && same(scales->type, "f32") && i < scales->rows * scales->cols; i++)
        ((float *)scales->data)[i] = ldexpf(((float *)scales->data)[i], -ilogb((double)k + 1) / 2);
}

void generate_addends(const test_case *c, const qc_call *call, uint64_t salt) {
    const qc_tensor *addends[] = {call->in_bias, call->in_residual,
                                  pattern_find(c->pattern)->paints_c ? NULL : call->in_c};
    for (size_t i = 0; i < COUNT_OF(addends); i++)
        if (addends[i]) {
            const char *name = has_exact_sums(c) ? "integers" : addends[i] == call->in_c ? "wide" : "normal";
            test_case source = source_case(c, addends[i], name, 8 * salt + 2 + i);
            fill_values(&source, addends[i]);
        }
}

/* `salt` tells one group's data from another's. */
static bool generate_one(const test_case *c, const qc_call *call, uint64_t salt, qc_error *error) {

    const pattern *p = pattern_find(c->pattern);
    uint32_t seed = random_at(data_seed(c, "factors"), 8 * salt);
    if (p->agreeing || p->paint_factors)
        clear_factors(call);
    if (p->agreeing) {
        paint_agreeing(c, call, seed);
        return true;
    }
    if (p->paint_factors)
        p->paint_factors(call, seed);
    else if (!generate_factor(c, 0, call->in_a, call->in_scale_a, salt, error) ||
             !generate_factor(c, 1, call->in_b, call->in_scale_b, salt, error))
        return false;
    if (same(c->pattern, "nan-scales"))
        plant_nan_scales(call, seed);
    fill_zero_points(c, call->in_zero_point_a, call->in_a, "zero points of a");
    fill_zero_points(c, call->in_zero_point_b, call->in_b, "zero points of b");
    if (call->in_alpha)
        fill_scales(call->in_alpha, has_exact_sums(c), data_seed(c, "alpha"));
    if (call->in_scale_d)
        fill_scales(call->in_scale_d, has_exact_sums(c), data_seed(c, "scale of d"));
    if (has_activation(c))
        shrink_scales(call->in_alpha ? call->in_alpha : call->in_scale_a, call->in_a->cols);
    generate_addends(c, call, salt);
    return true;
}

/* Random scales fill their layout's padding too, which must be zero for whoever gets these inputs. */
bool generate_product(const test_case *c, const operands *set, qc_error *error) {
    qc_call call = bind_call(c, set);
    for (gemm_walk w = {&call}; next_gemm(&w);) {
        centred_call centred;
        centre_factors(w.call, &centred);
        if (!generate_one(c, &centred.call, (uint64_t)w.group.next, error))
            return false;
        take_up_shifts(&centred);
    }
    fill_input_padding(c, set, 0);
    return true;
}
