/* A formula, or a Hadamard transform, works on a copy of the tile. Some rows above the copy hold the amax of the
 * whole matrix, so that the quantizer finds it there. */
#include "accuracy/round_trip.h"

#include <quantcheck/fast.h>
#include <quantcheck/formula.h>

#include "cases/elements.h"

#define MOST_TENSORS (QC_FORMULA_MAX_OUTPUTS + 2)

typedef struct copy {
    qc_recipe recipe;
    int64_t top; /* the row where the tile starts */
    qc_tensor tensors[MOST_TENSORS];
    size_t count;
} copy;

/* A formula's T. The values of any other matrix are f32. */
static const qc_format *own_type(const matrix *of) {
    return of->format && (of->format->uses & QC_USE_INPUT) ? of->format : qc_format_find("f32");
}

static qc_tensor *add_tensor(copy *to, qc_tensor shape, qc_error *error) {
    shape.data = calloc((size_t)shape.rows + 1, (size_t)shape.stride + 1);
    if (!shape.data) {
        set_error(error, "not enough memory for a copy of a tile");
        return NULL;
    }
    to->tensors[to->count] = shape;
    return &to->tensors[to->count++]; // NOLINT(clang-analyzer-unix.Malloc): free_copy frees it
}

static void free_copy(copy *done) {
    while (done->count)
        free(done->tensors[--done->count].data);
}

static qc_tensor *copy_values(const tile *t, const qc_format *type, int64_t rows, float above, copy *to,
                              qc_error *error) {
    qc_tensor *x = add_tensor(to, qc_dense_tensor(type, NULL, to->top + rows, t->at.cols), error);
    if (x && to->top)
        qc_store(x, type, 0, 0, nearest_code(type, above));
    for (int64_t row = 0; x && row < t->at.rows; row++)
        narrow_values(t->values + row * t->stride, t->at.cols, type, (char *)x->data + (to->top + row) * x->stride);
    return x;
}

static bool run(const qc_call *call, qc_error *error) {
    return qc_fast_run(call, qc_best_isa(), error) == QC_OK;
}

static const qc_tensor *decode(copy *work, const qc_call *forth, qc_error *error) {
    qc_call back = {sizeof back,
                    "dequantize",
                    &work->recipe,
                    .in_q = qc_call_operand(forth, "out.q"),
                    .in_scale = qc_call_operand(forth, "out.scale"),
                    .in_zero_point = qc_call_operand(forth, "out.zero_point"),
                    .in_global_scale = qc_call_operand(forth, "out.global_scale")};
    back.out_x =
        add_tensor(work, qc_dense_tensor(qc_format_find("f32"), NULL, back.in_q->rows, back.in_q->cols), error);
    return back.out_x && run(&back, error) ? back.out_x : NULL;
}

static const char *row_at(const qc_tensor *tensor, int64_t row) {
    return (const char *)tensor->data + row * tensor->stride;
}

static bool by_formula(tile *t, copy *work, const coded_tile *coded, qc_error *error) {
    qc_formula formula;
    qc_operand outputs[QC_FORMULA_MAX_OUTPUTS];
    qc_call call = {sizeof call, "quantize", &work->recipe, .operands = outputs};
    if (qc_parse_formula(work->recipe.formula, 1, &formula, error) != QC_OK)
        return false;
    work->top = needs_of(&work->recipe).tensor_amax ? max_i64(work->recipe.block_rows, 1) : 0;
    if (!(call.in_x = copy_values(t, own_type(t->grid->of), t->at.rows, t->grid->amax, work, error)))
        return false;
    for (const qc_symbol *symbol = formula.symbols; symbol < formula.symbols + formula.symbol_count; symbol++) {
        if (symbol->role != QC_SYMBOL_OUTPUT)
            continue;
        const qc_tensor *tensor = add_tensor(work, qc_formula_tensor(&formula, symbol, NULL, call.in_x), error);
        if (!tensor)
            return false;
        outputs[call.operand_count++] = (qc_operand){symbol->name, tensor};
    }
    const qc_tensor *restored = run(&call, error) ? decode(work, &call, error) : NULL;
    for (int64_t row = 0; restored && row < t->at.rows; row++) {
        memcpy(t->restored + row * t->stride, row_at(restored, work->top + row), (size_t)restored->stride);
        memcpy(t->codes + row * coded->codes.stride, row_at(qc_call_operand(&call, "out.q"), work->top + row),
               (size_t)coded->codes.stride);
    }
    return restored != NULL;
}

/* Zeros fill the last 16 rows, so that no part of the transform is lost. A lone value v is transformed to v / 4. */
static bool quantize_transformed(const tile *t, copy *work, qc_call *call, qc_error *error) {
    const qc_recipe *recipe = &work->recipe;
    const qc_format *f32 = qc_format_find("f32");
    *call = (qc_call){sizeof *call, "quantize", recipe};
    call->in_x =
        copy_values(t, f32, round_up(t->at.rows, QC_HADAMARD_LENGTH), 4 * t->grid->transformed_amax, work, error);
    if (!call->in_x)
        return false;
    int64_t rows = call->in_x->rows;
    call->out_q = add_tensor(work, qc_dense_tensor(qc_format_find(recipe->element), NULL, rows, t->at.cols), error);
    call->out_scale = add_tensor(work, qc_scale_tensor(recipe, QC_COLUMNWISE, rows, t->at.cols), error);
    if (recipe->global == QC_GLOBAL_DYNAMIC &&
        !(call->out_global_scale = add_tensor(work, qc_dense_tensor(f32, NULL, 1, 1), error)))
        return false;
    return call->out_q && call->out_scale && run(call, error);
}

static bool through_transform(tile *t, copy *work, const coded_tile *coded, qc_error *error) {
    qc_call call;
    work->top = t->grid->unit_rows;
    const qc_tensor *restored = quantize_transformed(t, work, &call, error) ? decode(work, &call, error) : NULL;
    for (int64_t row = 0; restored && row < t->at.rows; row++) {
        float *line = memset(t->restored + row * t->stride, 0, (size_t)restored->stride);
        int i = (int)(row % QC_HADAMARD_LENGTH);
        for (int j = 0; j < QC_HADAMARD_LENGTH; j++) {
            const float *transformed = (const float *)row_at(restored, work->top + row - i + j);
            float weight = qc_hadamard_weight(i, j);
            for (int64_t col = 0; col < t->at.cols; col++)
                line[col] += weight * transformed[col];
        }
    }
    /* No code belongs to one element, so none counts as clipped. */
    memset(t->codes, 0, (size_t)(coded->codes.rows * coded->codes.stride));
    return restored != NULL;
}

bool round_trip_tile(tile *t, const qc_recipe *recipe, coded_tile *coded, qc_error *error) {
    if (!recipe->formula && !needs_of(recipe).transform)
        return quantize_tile(t, recipe, 1, coded, error) && restore_tile(t, coded, error);
    copy work = {*recipe};
    work.recipe.packing = NULL;
    work.recipe.seed += (uint64_t)(t->at.row * t->grid->of->cols + t->at.col);
    *coded = (coded_tile){work.recipe,
                          qc_dense_tensor(qc_format_find(recipe->element), t->codes, t->at.rows, t->at.cols)};
    coded->recipe.full_range |= recipe->formula != NULL;
    bool made = (recipe->formula ? by_formula : through_transform)(t, &work, coded, error);
    free_copy(&work);
    return made;
}

/* Where the amax maps to 1, it is the scale. */
bool find_transformed_amax(const tile *t, float *amax, qc_error *error) {
    copy work = {{sizeof(qc_recipe), .element = "e4m3", .method = QC_METHOD_QUOTIENT, .limit = 1,
                  .direction = QC_COLUMNWISE, .hadamard = 1}};
    qc_call call;
    bool found = quantize_transformed(t, &work, &call, error);
    if (found)
        memcpy(amax, call.out_scale->data, sizeof *amax);
    free_copy(&work);
    return found;
}

double stored_bits(const qc_recipe *recipe, const matrix *of) {
    return bits_per_element(recipe, own_type(of)->name, of->rows, of->cols);
}
