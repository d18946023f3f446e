#include "accuracy/product.h"

#include <quantcheck/fast.h>

#define LANES 32
#define DEFAULT_PROMOTE 128

VECTORISED static double dot(const float *a, const float *b, int64_t count) {
    double lanes[LANES] = {0};
    double sum = 0;
    int64_t done = 0;
    for (; done + LANES <= count; done += LANES)
#pragma omp simd
        for (int lane = 0; lane < LANES; lane++)
            lanes[lane] += (double)a[done + lane] * b[done + lane];
    for (; done < count; done++)
        sum += (double)a[done] * b[done];
    for (int lane = 0; lane < LANES / 4; lane++)
        sum += (lanes[lane] + lanes[lane + LANES / 4]) + (lanes[lane + LANES / 2] + lanes[lane + 3 * LANES / 4]);
    return sum;
}

void multiply_exactly(const tile *of_a, const float *a, const tile *of_b, const float *b, double *out) {
#pragma omp parallel for if (of_a->at.rows * of_b->at.rows * of_a->at.cols > INT64_C(16) * PARALLEL_FROM)
    for (int64_t n = 0; n < of_b->at.rows; n++)
        for (int64_t m = 0; m < of_a->at.rows; m++)
            out[m * of_b->at.rows + n] = dot(a + m * of_a->stride, b + n * of_b->stride, of_a->at.cols);
}

static const qc_model *find_model(const char *name, qc_error *error) {
    for (size_t i = 0; qc_model_at(i); i++)
        if (strcasecmp(qc_model_at(i)->name, name) == 0)
            return qc_model_at(i);
    strings known = {0};
    for (size_t i = 0; qc_model_at(i); i++)
        strings_add(&known, qc_model_at(i)->name);
    strings_add(&known, "none");
    fail_unknown(error, "accumulator", name, &known);
    strings_free(&known);
    return NULL;
}

bool parse_accumulator(const char *words, accumulator *parsed, qc_error *error) {
    strings parts = split(words, ',');
    *parsed = (accumulator){find_model(parts.items[0], error), DEFAULT_PROMOTE};
    bool valid =
        parts.count == 1 || (parts.count == 2 && strncasecmp(parts.items[1], "promote=", strlen("promote=")) == 0 &&
                             parse_integer(parts.items[1] + strlen("promote="), 0, INT32_MAX, &parsed->promote));
    strings_free(&parts);
    return parsed->model &&
           (valid || FAIL(error, "an accumulator is MODEL or MODEL,promote=N, not '%.100s'", words));
}

char *accumulator_name(const accumulator *sum) {
    return sum->promote == DEFAULT_PROMOTE ? must_copy(sum->model->name)
                                           : format_string("%s,promote=%" PRId64, sum->model->name, sum->promote);
}

/* The scaling whose activations have this recipe's scales. QC_SCALING_NONE if there is none. */
static qc_scaling scaling_of(const qc_recipe *tokens) {
    if (tokens->formula)
        return QC_SCALING_NONE;
    for (qc_scaling scaling = QC_SCALING_TENSOR; qc_scaling_traits_of(scaling); scaling++) {
        if (!qc_scaling_traits_of(scaling)->scales_a)
            continue;
        qc_recipe wanted = qc_gemm_side_recipe(tokens, scaling, 0);
        if (tokens->direction == QC_ROWWISE && tokens->block_rows == wanted.block_rows &&
            tokens->block_cols == wanted.block_cols && qc_scale_format(tokens) == qc_scale_format(&wanted))
            return scaling;
    }
    return QC_SCALING_NONE;
}

static qc_tensor rows_of(qc_tensor whole, int64_t first, int64_t count) {
    whole.data = (char *)whole.data + first * whole.stride;
    whole.rows = count;
    return whole;
}

static qc_arithmetic arithmetic_for(const accumulator *sum, qc_scaling scaling) {
    qc_arithmetic order = {sizeof order, sum->model->name};
    if (!qc_scaling_traits_of(scaling)->is_microscaled)
        order.promote = scaling == QC_SCALING_BLOCK128 ? DEFAULT_PROMOTE : sum->promote;
    else if (!sum->model->fp4.length)
        order.scale_at = QC_SCALE_INPUTS;
    return order;
}

qc_status multiply_on_model(const accumulator *sum, const tile *of_a, const coded_tile *a, const tile *of_b,
                            const coded_tile *b, double *out, qc_error *error) {
    qc_gemm gemm = {sizeof gemm, scaling_of(&a->recipe)};
    if (gemm.scaling == QC_SCALING_NONE)
        return QC_UNSUPPORTED;
    qc_arithmetic order = arithmetic_for(sum, gemm.scaling);
    int64_t m = of_a->at.rows;
    int64_t n = of_b->at.rows;
    float alpha = a->global * b->global;
    float *sums = must_allocate((size_t)(m * n), sizeof *sums);
    qc_tensor second_level = qc_dense_tensor(qc_format_find("f32"), &alpha, 1, 1);
    qc_tensor codes_a = rows_of(a->codes, 0, m);
    qc_tensor scales_a = rows_of(a->scales, 0, gemm.scaling == QC_SCALING_TENSOR ? 1 : m);
    /* block128 has one scale for many rows of weights, so each row of the weights' scales gets a call. */
    int64_t rows_at_once = gemm.scaling == QC_SCALING_BLOCK128 ? b->recipe.block_rows : n;
    qc_status status = QC_OK;
    for (int64_t first = 0; status == QC_OK && first < n; first += rows_at_once) {
        qc_tensor codes_b = rows_of(b->codes, first, min_i64(rows_at_once, n - first));
        qc_tensor scales_b =
            rows_of(b->scales, first / rows_at_once,
                    gemm.scaling == QC_SCALING_TENSOR || gemm.scaling == QC_SCALING_BLOCK128 ? 1 : n);
        qc_tensor d = {sizeof d, "f32", sums + first, m, codes_b.rows, n * (int64_t)sizeof *sums};
        qc_call call = {
            sizeof call,
            "gemm",
            &a->recipe,
            .gemm = &gemm,
            .arithmetic = &order,
            .in_a = &codes_a,
            .in_b = &codes_b,
            .in_scale_a = &scales_a,
            .in_scale_b = &scales_b,
            .in_alpha = gemm.scaling == QC_SCALING_NVFP4 ? &second_level : NULL,
            .out_d = &d,
        };
        status = qc_fast_run(&call, qc_best_isa(), error);
    }
    for (int64_t i = 0; i < m * n; i++)
        out[i] = sums[i];
    free(sums);
    return status;
}
