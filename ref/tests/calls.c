#include "calls.h"

#define OUTPUTS(call)                                                                                              \
    {                                                                                                              \
        &(call).out_x, &(call).out_q, &(call).out_scale, &(call).out_q_columnwise, &(call).out_scale_columnwise,   \
            &(call).out_global_scale, &(call).out_history, &(call).out_multiplier,                                 \
            &(call).out_global_scale_columnwise, &(call).out_d                                                     \
    }

uint32_t to_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

float from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

qc_recipe *recipe_named(const char *name) {
    EXPECT(qc_recipe_find(name), "there is no recipe %s", name);
    return memcpy(scratch(sizeof(qc_recipe)), qc_recipe_find(name), sizeof(qc_recipe));
}

qc_recipe *cast_recipe(const char *element, qc_rounding rounding, qc_overflow overflow) {
    qc_recipe *recipe = scratch(sizeof *recipe);
    *recipe = (qc_recipe){sizeof *recipe, .element = element, .rounding = rounding, .overflow = overflow};
    return recipe;
}

int recipe_count(void) {
    size_t count = 0;
    while (qc_recipe_at(count))
        count++;
    return (int)count;
}

qc_recipe *recipe_number(int index) {
    return recipe_named(qc_recipe_at((size_t)index)->recipe.name);
}

static size_t bytes_of(const qc_tensor *tensor) {
    return (size_t)(tensor->rows * tensor->stride);
}

static qc_tensor *shaped_like(qc_tensor shape) {
    qc_tensor *tensor = scratch(sizeof *tensor);
    *tensor = shape;
    tensor->data = memset(scratch(bytes_of(tensor)), POISON, bytes_of(tensor));
    return tensor;
}

qc_tensor *new_strided(const char *type, int64_t rows, int64_t cols, int64_t gap) {
    qc_tensor shape = qc_dense_tensor(qc_format_find(type), NULL, rows, cols);
    shape.stride += gap;
    return shaped_like(shape);
}

qc_tensor *new_tensor(const char *type, int64_t rows, int64_t cols) {
    return new_strided(type, rows, cols, 0);
}

qc_tensor *filled(int64_t rows, int64_t cols, float value) {
    qc_tensor *tensor = new_tensor("f32", rows, cols);
    for (int64_t i = 0; i < rows * cols; i++)
        ((float *)tensor->data)[i] = value;
    return tensor;
}

qc_tensor *f32_tensor(int64_t rows, int64_t cols, const float *values) {
    qc_tensor *tensor = new_tensor("f32", rows, cols);
    memcpy(tensor->data, values, bytes_of(tensor));
    return tensor;
}

uint32_t code_at(const qc_tensor *tensor, int64_t row, int64_t col) {
    return qc_load(tensor, qc_format_find(tensor->type), row, col);
}

float value_at(const qc_tensor *tensor, int64_t row, int64_t col) {
    return qc_decode(qc_format_find(tensor->type), code_at(tensor, row, col));
}

void set_code(const qc_tensor *tensor, int64_t row, int64_t col, uint32_t code) {
    qc_store(tensor, qc_format_find(tensor->type), row, col, code);
}

void set_value(const qc_tensor *tensor, int64_t row, int64_t col, float value) {
    qc_overflow overflow = isinf(value) ? QC_OVERFLOW_NONFINITE : QC_OVERFLOW_SATURATE;
    set_code(tensor, row, col, qc_encode(qc_format_find(tensor->type), value, QC_ROUND_NEAREST_EVEN, overflow, 0));
}

static int random_binade(const qc_format *format, spread how) {
    int lowest = -format->bias - format->mantissa_bits - 2;
    if (how == MODERATE || random_below(3) == 0)
        return random_below(7) - 3;
    return random_below(8) == 0 ? format->bias + 1 : lowest + random_below(format->bias + 2 - lowest);
}

qc_tensor *randomized(qc_tensor *tensor, spread how) {
    const qc_format *format = qc_format_find(tensor->type);
    int binade = 0;
    for (int64_t row = 0; row < tensor->rows; row++)
        for (int64_t col = 0; col < tensor->cols; col++) {
            if (how == ANY_CODE) {
                set_code(tensor, row, col, random_bits() >> (32 - qc_format_bits(format)));
                continue;
            }
            if (col == 0 || (col % 32 == 0 && row % 2))
                binade = random_binade(format, how);
            /* Short significands make ties. */
            int digits = random_below(2) ? 24 : 5;
            float value = ldexpf((float)random_below(1 << digits), binade - digits);
            if (how == ANY_VALUE && random_below(400) == 0)
                value = random_below(2) ? NAN : INFINITY;
            set_value(tensor, row, col, random_below(2) ? value : -value);
        }
    return tensor;
}

qc_tensor *transposed(const qc_tensor *tensor) {
    qc_tensor *turned = new_tensor(tensor->type, tensor->cols, tensor->rows);
    for (int64_t i = 0; i < turned->rows; i++)
        for (int64_t j = 0; j < turned->cols; j++)
            set_code(turned, i, j, code_at(tensor, j, i));
    return turned;
}

static qc_call begin_call(const char *op, const qc_recipe *recipe) {
    qc_call call = {.size = sizeof call, .op = op, .recipe = recipe, .batches = 1};
    call.in_global_scale = recipe->global == QC_GLOBAL_GIVEN ? ROW(1) : NULL;
    call.in_global_divisor = recipe->global == QC_GLOBAL_DIVISOR ? ROW(1) : NULL;
    call.out_global_scale = recipe->global == QC_GLOBAL_DYNAMIC ? new_tensor("f32", 1, 1) : NULL;
    return call;
}

qc_call cast_call(const qc_recipe *recipe, const qc_tensor *x) {
    qc_call call = begin_call("cast", recipe);
    call.in_x = x;
    call.out_q = new_tensor(recipe->element, x->rows, x->cols);
    return call;
}

qc_call scale_call(const qc_recipe *recipe, const qc_tensor *amax) {
    qc_call call = begin_call("scale", recipe);
    call.in_amax = amax;
    call.out_scale = new_tensor(qc_scale_format(recipe)->name, amax->rows, amax->cols);
    return call;
}

qc_call quantize_call(const qc_recipe *recipe, const qc_tensor *x) {
    qc_call call = begin_call("quantize", recipe);
    call.in_x = x;
    call.out_q = new_tensor(recipe->element, x->rows, x->cols);
    qc_direction first = recipe->direction == QC_COLUMNWISE ? QC_COLUMNWISE : QC_ROWWISE;
    qc_tensor scales = qc_scale_tensor(recipe, first, x->rows, x->cols);
    if (recipe->method == QC_METHOD_GIVEN)
        call.in_scale = filled(scales.rows, scales.cols, 1);
    else
        call.out_scale = shaped_like(scales);
    if (recipe->direction == QC_BOTH_DIRECTIONS) {
        call.out_q_columnwise = shaped_like(*call.out_q);
        call.out_scale_columnwise = shaped_like(qc_scale_tensor(recipe, QC_COLUMNWISE, x->rows, x->cols));
    }
    if (recipe->method == QC_METHOD_DELAYED) {
        call.in_history = filled(1, recipe->history, 0);
        call.in_multiplier = ROW(1);
        call.out_history = shaped_like(*call.in_history);
        call.out_multiplier = shaped_like(*call.in_multiplier);
    }
    return call;
}

qc_call transcode_call(const qc_recipe *recipe, const qc_tensor *q, const qc_tensor *scale) {
    qc_call call = quantize_call(recipe, q);
    call.op = "transcode";
    call.in_x = NULL;
    call.in_q = q;
    call.in_scale = scale;
    return call;
}

qc_call dequantize_call(qc_call quantized, const char *type) {
    return (qc_call){
        .size = sizeof(qc_call),
        .op = "dequantize",
        .recipe = quantized.recipe,
        .in_q = quantized.out_q,
        .in_scale = quantized.out_scale ? quantized.out_scale : quantized.in_scale,
        .in_global_scale = quantized.out_global_scale ? quantized.out_global_scale : quantized.in_global_scale,
        .in_global_divisor = quantized.in_global_divisor,
        .out_x = new_tensor(type, quantized.out_q->rows, quantized.out_q->cols),
    };
}

qc_call swizzle_call(const qc_recipe *recipe, const qc_tensor *scale, int64_t batches) {
    qc_call call = begin_call("swizzle", recipe);
    int64_t down = scale->rows / batches;
    qc_placement placement = recipe->direction == QC_COLUMNWISE ? qc_place(recipe, QC_COLUMNWISE, scale->cols, down)
                                                                : qc_place(recipe, QC_ROWWISE, down, scale->cols);
    call.batches = batches;
    call.in_scale = scale;
    call.out_scale = new_tensor(scale->type, batches, placement.padded_rows * placement.padded_cols);
    return call;
}

qc_call unswizzle_call(qc_call swizzled) {
    qc_call call = swizzled;
    call.op = "unswizzle";
    call.in_scale = swizzled.out_scale;
    call.out_scale = shaped_like(*swizzled.in_scale);
    return call;
}

qc_call gemm_call(const qc_tensor *a, const qc_tensor *b, const char *out) {
    static const qc_gemm plain = {sizeof plain};
    static const qc_arithmetic hopper = {sizeof hopper, "hopper"};
    qc_call call = begin_call("gemm", recipe_named("tensor"));
    call.gemm = &plain;
    call.arithmetic = &hopper;
    call.in_a = a;
    call.in_b = b;
    call.out_d = new_tensor(out, a->rows, b->rows);
    return call;
}

qc_call with_new_outputs(qc_call call) {
    const qc_tensor **outputs[] = OUTPUTS(call);
    for (int i = 0; i < LENGTH(outputs); i++)
        if (*outputs[i])
            *outputs[i] = shaped_like(**outputs[i]);
    return call;
}

qc_call run(qc_call call) {
    qc_error error;
    EXPECT(qc_run(&call, &error) == QC_OK, "%s", error.message);
    return call;
}

qc_call run_fast(qc_call call, qc_isa isa) {
    qc_error error;
    EXPECT(qc_fast_run(&call, isa, &error) == QC_OK, "%s", error.message);
    return call;
}

qc_call quantized(const qc_recipe *recipe, const qc_tensor *x) {
    return run(quantize_call(recipe, x));
}

const qc_tensor *decoded(qc_call quantized) {
    return run(dequantize_call(quantized, "f32")).out_x;
}

void expect_same(const qc_tensor *got, const qc_tensor *want, const char *what) {
    EXPECT(got->rows == want->rows && got->cols == want->cols && got->stride == want->stride,
           "%s: the shapes differ", what);
    if (memcmp(got->data, want->data, bytes_of(want)) == 0)
        return;
    for (int row = 0; row < want->rows; row++)
        for (int col = 0; col < want->cols; col++)
            EXPECT(code_at(got, row, col) == code_at(want, row, col), "%s: %s [%d,%d] is 0x%X, not 0x%X", what,
                   want->type, row, col, code_at(got, row, col), code_at(want, row, col));
    ck_abort_msg("%s: the bytes between the rows differ", what);
}

void expect_same_outputs(qc_call got, qc_call want, const char *what) {
    const qc_tensor **found[] = OUTPUTS(got);
    const qc_tensor **wanted[] = OUTPUTS(want);
    for (int i = 0; i < LENGTH(wanted); i++)
        if (*wanted[i])
            expect_same(*found[i], *wanted[i], what);
}

void expect_codes(const qc_tensor *got, const uint32_t *want, int count, int line) {
    EXPECT(count <= got->rows * got->cols, "line %d: the tensor is too small", line);
    for (int i = 0; i < count; i++) {
        uint32_t code = code_at(got, i / got->cols, i % got->cols);
        EXPECT(code == want[i], "line %d: element %d is 0x%X, not 0x%X", line, i, code, want[i]);
    }
}

void expect_values(const qc_tensor *got, const qc_tensor *want, int line) {
    EXPECT(want->cols <= got->rows * got->cols, "line %d: the tensor is too small", line);
    for (int i = 0; i < want->cols; i++) {
        float value = value_at(got, i / got->cols, i % got->cols);
        EXPECT(to_bits(value) == to_bits(value_at(want, 0, i)), "line %d: element %d is %a, not %a", line, i, value,
               value_at(want, 0, i));
    }
}
