/* A formula's passes over the tensor, on all threads. */
#include <stdlib.h>

#include "environment.h"
#include "fast/chunks.h"
#include "fast/formula/tile.h"
#include "fast/ops.h"

#define TILE_ELEMENTS 2048
#define MAX_COLS (1 << 24)

static bool covers(const qc_binding *binding) {
    const qc_formula *formula = binding->formula;
    for (int i = 0; i < formula->node_count; i++)
        if (formula->nodes[i].function == QC_FN_SUM && fast_is_tall(&formula->nodes[i]))
            return false; /* its order is serial */
    for (int i = 0; i < formula->symbol_count; i++)
        if (binding->operands[i].laid_out && qc_format_storage_bits(binding->operands[i].format) < 8)
            return false; /* threads would share bytes */
    return binding->cols <= MAX_COLS;
}

bool fast_covers_formula(const qc_call *call) {
    qc_formula formula;
    qc_binding binding;
    return qc_bind_call(call, &formula, &binding, NULL) != QC_OK || covers(&binding);
}

static qc_status prepare_nodes(fast_formula *work, qc_error *error) {
    const qc_binding *binding = &work->binding;
    for (int i = 0; i < work->formula.node_count; i++) {
        const qc_node *node = &work->formula.nodes[i];
        qc_grid grid = qc_grid_of(node->grain, binding->rows, binding->cols >> node->halvings);
        if (fast_is_tall(node) && !(work->tall[i] = calloc((size_t)(grid.down * grid.across) + 1, sizeof(float))))
            return qc_no_memory(error);
        if (node->function == QC_FN_CONVERT &&
            !(work->conversions[i] = fast_prepare_conversion(*node, binding->input_type)))
            return qc_no_memory(error);
    }
    return QC_OK;
}

qc_status fast_open_formula(const fast_kernels *kernels, const qc_call *call, fast_formula **opened,
                            qc_error *error) {
    fast_formula *work = *opened = calloc(1, sizeof *work);
    if (!work)
        return qc_no_memory(error);
    work->kernels = kernels;
    TRY(qc_bind_call(call, &work->formula, &work->binding, error));
    TRY(qc_check_counts(&work->binding, error));
    for (int i = 0; i < work->formula.symbol_count; i++) {
        const qc_bound_operand *output = &work->binding.operands[i];
        if (work->formula.symbols[i].role != QC_SYMBOL_OUTPUT)
            continue;
        qc_node exact = {QC_FN_CONVERT, .format = output->format, .overflow = QC_OVERFLOW_NONFINITE};
        if (!(work->storing[i] = fast_prepare_conversion(exact, NULL)))
            return qc_no_memory(error);
        if (output->laid_out)
            TRY(fast_tabulate_offsets(&output->placement, &work->offsets[i], error));
    }
    return prepare_nodes(work, error);
}

void fast_close_formula(fast_formula *work) {
    for (int i = 0; work && i < QC_FORMULA_MAX_NODES; i++) {
        free(work->tall[i]);
        free(work->conversions[i]);
    }
    for (int i = 0; work && i < QC_FORMULA_MAX_SYMBOLS; i++) {
        free(work->storing[i]);
        fast_free_offsets(&work->offsets[i]);
    }
    free(work);
}

/* One thread's share of a row of tall blocks. */
typedef struct partial {
    const fast_formula *work;
    int node, across;
    int64_t index; /* of the row of blocks, or -1 */
    float *values;
} partial;

static void hand_in(partial *share) {
    if (share->index < 0)
        return;
    float *results = share->work->tall[share->node] + share->index * share->across;
    qc_function function = share->work->formula.nodes[share->node].function;
#pragma omp critical(quantcheck_tall_reduction)
    share->work->kernels->formula->pointwise(function, results, share->values, NULL, share->across, results);
}

static void fold_tile(const fast_tile *tile, partial *share) {
    const qc_node *node = &tile->work->formula.nodes[share->node];
    const float *values = fast_register(tile, tile->plan->count - 1);
    for (int64_t row = tile->first_row; row < tile->first_row + tile->rows; row++, values += share->across) {
        int64_t index = node->grain.rows == QC_WHOLE_AXIS ? 0 : row / node->grain.rows;
        if (!qc_row_counts(&tile->work->binding, row))
            continue;
        if (index == share->index) {
            tile->work->kernels->formula->pointwise(node->function, share->values, values, NULL, share->across,
                                                    share->values);
        } else {
            hand_in(share);
            share->index = index;
            memcpy(share->values, values, (size_t)share->across * sizeof *values);
        }
    }
}

/* Runs the plan on every tile. `tall_node` is the reduction that it ends in, or -1. */
static qc_status run_pass(const fast_formula *work, int tall_node, qc_error *error) {
    int64_t rows = work->binding.rows;
    int tile_rows = (int)min_i64(max_i64(TILE_ELEMENTS / work->binding.cols, 1), rows);
    int across = tall_node < 0 ? 1 : work->plan.steps[work->plan.count - 1].across;
    bool had_memory = true;
#pragma omp parallel if (rows * work->binding.cols > PARALLEL_FROM && rows > tile_rows) reduction(&& : had_memory)
    {
        fenv_t callers = enter_ieee_mode();
        fast_tile tile;
        partial share = {work, tall_node, across, -1, calloc((size_t)across, sizeof(float))};
        had_memory = fast_open_tile(work, &work->plan, tile_rows, &tile) && share.values;
#pragma omp for schedule(static)
        for (int64_t first = 0; first < rows; first += tile_rows) {
            tile.first_row = first;
            tile.rows = (int)min_i64(tile_rows, rows - first);
            if (had_memory)
                fast_run_tile(&tile);
            if (had_memory && tall_node >= 0)
                fold_tile(&tile, &share);
        }
        hand_in(&share);
        free(share.values);
        free(tile.registers);
        leave_ieee_mode(&callers);
    }
    return had_memory ? QC_OK : qc_no_memory(error);
}

qc_status fast_run_formula(fast_formula *work, qc_error *error) {
    const qc_binding *binding = &work->binding;
    for (int i = 0; i < work->formula.node_count; i++) {
        const qc_node *node = &work->formula.nodes[i];
        if (!work->tall[i])
            continue;
        qc_grid grid = qc_grid_of(node->grain, binding->rows, binding->cols >> node->halvings);
        for (int64_t j = 0; j < grid.down * grid.across; j++)
            work->tall[i][j] = qc_reduction_start(node->function);
        fast_plan_reduction(work->kernels, binding, i, &work->plan);
        TRY(run_pass(work, i, error));
    }
    for (int i = 0; i < work->formula.symbol_count; i++)
        if (work->formula.symbols[i].role == QC_SYMBOL_OUTPUT)
            qc_clear_padding(&binding->operands[i]);
    fast_plan_outputs(work->kernels, binding, &work->plan);
    return run_pass(work, -1, error);
}

qc_status fast_quantize_by_formula(const fast_kernels *kernels, const qc_call *call, qc_error *error) {
    fast_formula *work;
    qc_status status = fast_open_formula(kernels, call, &work, error);
    if (status == QC_OK && (work->binding.rows == 0 || work->binding.cols == 0 || !covers(&work->binding)))
        status = qc_run_formula_call(call, error);
    else if (status == QC_OK)
        status = fast_run_formula(work, error);
    fast_close_formula(work);
    return status;
}
