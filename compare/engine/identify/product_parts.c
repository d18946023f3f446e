#include "identify/product_parts.h"

#define RUN 1024

product_parts list_parts(const qc_call *call) {
    product_parts parts = {.grouped = same(call->op, "grouped-gemm")};
    size_t groups = 0;
    qc_group walker = {0};
    while (parts.grouped && qc_next_group(call, &walker))
        groups++;
    parts.items = must_allocate(groups + 1, sizeof *parts.items);
    if (!parts.grouped) {
        parts.items[0].call = *call;
        parts.count = call->in_a->rows > 0 && call->in_b->rows > 0;
        return parts;
    }
    /* A group points into itself, so each takes the walk's state from the last and is then filled in place. */
    for (qc_group *group = parts.items; qc_next_group(call, group);)
        if (group->call.in_a->rows > 0 && group->call.in_b->rows > 0) {
            group[1] = group[0];
            group++;
            parts.count++;
        }
    return parts;
}

const qc_tensor *product_output(const qc_call *call) {
    return call->out_d ? call->out_d : call->out_q;
}

bool sums_integers(const qc_call *call) {
    return qc_encoding_traits_of(qc_format_find(call->in_a->type)->encoding)->is_integer;
}

double count_part_products(const product_parts *parts) {
    double products = 0;
    for (size_t i = 0; i < parts->count; i++) {
        const qc_call *call = &parts->items[i].call;
        products += (double)call->in_a->rows * (double)call->in_b->rows * (double)call->in_a->cols;
    }
    return products;
}

bool scale_sums(const qc_call *call, int64_t row, int64_t col, int64_t count, float *sums) {
    qc_gemm gemm = *call->gemm;
    gemm.epilogue = QC_EPILOGUE_NONE;
    gemm.in_place = 0;
    /* The output gives only its type and shape. */
    qc_tensor output = qc_dense_tensor(qc_format_find("f32"), sums, call->in_a->rows, call->in_b->rows);
    qc_call bare = *call;
    bare.gemm = &gemm;
    bare.in_bias = bare.in_residual = bare.in_scale_d = bare.out_q = bare.out_scale = NULL;
    bare.out_d = &output;
    uint32_t codes[RUN];
    for (int64_t first = 0; first < count; first += RUN) {
        int64_t length = min_i64(RUN, count - first);
        if (qc_finish_sums(&bare, row, col + first, length, sums + first, codes, NULL) != QC_OK)
            return false;
        memcpy(sums + first, codes, (size_t)length * sizeof *sums);
    }
    return true;
}

bool compute_scaled_sums(const qc_call *call, int64_t first_row, int64_t rows, float *sums, qc_error *error) {
    if (qc_fast_sums(call, first_row, rows, sums, error) != QC_OK)
        return false;
    int64_t n = call->in_b->rows;
    int refused = 0;
#pragma omp parallel for reduction(| : refused) if (rows * n > PARALLEL_FROM / 16)
    for (int64_t i = 0; i < rows; i++)
        refused |= !scale_sums(call, first_row + i, 0, n, sums + i * n);
    return !refused || FAIL(error, "the reference refused to scale these sums");
}
