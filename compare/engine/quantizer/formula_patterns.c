/* The patterns `ties` and `steps`, fitted to a formula. Both evaluate it, and then scale values of in.x by what is
 * missing. The elements are about proportional to those values: behind SiLU to its second half, and behind RMSNorm
 * while the others stay. */
#include <math.h>

#include "inputs/pattern.h"
#include "inputs/random.h"
#include "quantizer/formula.h"

#define TIE_ROUNDS 3

/* Larger tensors repeat what these show. */
#define MOST_EDGE_ELEMENTS (INT64_C(1) << 22)

/* Scales a value, and moves it by some last places. Zeros, and values that would leave the range, stay. */
static void scale_value(const operand *x, int64_t row, int64_t col, double gain, int places) {
    double value = qc_decode(x->format, qc_load(&x->tensor, x->format, row, col)) * gain;
    if (!(fabs(value) < qc_format_largest(x->format)))
        return;
    uint32_t code = qc_encode(x->format, (float)value, QC_ROUND_NEAREST_EVEN, QC_OVERFLOW_SATURATE, 0);
    uint32_t magnitude = code & ((1U << (qc_format_bits(x->format) - 1)) - 1);
    if (magnitude > 1 && magnitude < qc_format_largest_code(x->format))
        qc_store(&x->tensor, x->format, row, col, code + (uint32_t)places);
}

static int64_t block_number(const test_case *c, int64_t row, int64_t col) {
    int64_t height = c->recipe.block_rows;
    int64_t width = c->recipe.block_cols;
    return (height == QC_WHOLE_AXIS ? 0 : row / height) *
               (width == QC_WHOLE_AXIS ? 1 : ceil_div(case_cols(c), width)) +
           (width == QC_WHOLE_AXIS ? 0 : col / width);
}

/* Under a power of two, dividing and multiplying by the reciprocal agree. Small odd factors keep ties exact. */
void spread_scales(const test_case *c, const operands *set) {
    const operand *x = main_input(c, set);
    uint32_t seed = data_seed(c, "scales");
#pragma omp parallel for if (x->tensor.rows * x->tensor.cols > PARALLEL_FROM / 32)
    for (int64_t row = 0; row < x->tensor.rows; row++)
        for (int64_t col = 0; col < x->tensor.cols; col++) {
            int64_t block = block_number(c, row, col);
            uint32_t random = random_at(seed, (uint64_t)block);
            double gain = block % 4 == 0   ? 7 / 16.0
                          : block % 4 == 1 ? 0.5 + unit_interval(random) / 2
                                           : (1 + 2 * (random % 8)) / 16.0;
            scale_value(x, row, col, gain, 0);
        }
}

/* The column of in.x that an element follows most simply. */
static int64_t steering_column(const test_case *c, const qc_formula *formula, int64_t col, int64_t cols) {
    for (int i = 0; i < formula->node_count && cols < case_cols(c); i++)
        if (formula->nodes[i].function == QC_FN_EVEN_COLUMNS || formula->nodes[i].function == QC_FN_ODD_COLUMNS)
            return (col + 1) * (case_cols(c) / cols) - 1;
    return case_cols(c) - cols + col;
}

/* The nearest value at which the rounding changes its result. */
static double nearest_tie(const qc_node *rounding, float value) {
    qc_node directed[2] = {*rounding, *rounding};
    bool converts = rounding->function == QC_FN_CONVERT;
    directed[0].rounding = QC_ROUND_DOWN;
    directed[1].rounding = QC_ROUND_UP;
    double below = converts ? qc_apply_node(&directed[0], NULL, value, 0, 0) : floorf(value);
    double above = converts ? qc_apply_node(&directed[1], NULL, value, 0, 0) : ceilf(value);
    float quarter = qc_apply_node(rounding, NULL, (float)(below + (above - below) / 4), 0, 0);
    bool splits_halfway = quarter != qc_apply_node(rounding, NULL, (float)(above - (above - below) / 4), 0, 0);
    return splits_halfway ? (below + above) / 2 : value - below < above - value ? below : above;
}

void move_to_ties(const test_case *c, const operands *set, const qc_formula *formula) {
    int index = find_rounding(formula);
    const operand *x = main_input(c, set);
    int64_t cols = codes_per_row(c, formula);
    uint32_t seed = data_seed(c, "places");
    /* The largest elements set the scales, so they stay. */
    float limit = largest_element(formula) * 0.9F;
    for (int round = 1; index >= 0 && round <= TIE_ROUNDS; round++) {
        float *values = evaluate_node(c, set, formula, unclamped(formula, formula->nodes[index].arguments[0]));
        int64_t rows = values ? x->tensor.rows : 0;
#pragma omp parallel for if (rows * cols > PARALLEL_FROM / 32)
        for (int64_t row = 0; row < rows; row++)
            for (int64_t col = 0; col < cols; col++) {
                static const int places[] = {0, 0, 0, 0, 0, 0, 1, -1};
                float value = values[row * cols + col];
                if (value != 0 && fabsf(value) < limit)
                    scale_value(x, row, steering_column(c, formula, col, cols),
                                nearest_tie(&formula->nodes[index], value) / value,
                                round == TIE_ROUNDS ? places[random_at(seed, (uint64_t)(row * cols + col)) % 8]
                                                    : 0);
            }
        free(values);
    }
}

/* A choice between a value that a block's data decide and one that they do not, as in max(amax(in.x), 1e-10). */
typedef struct edge {
    int moving, fixed;
} edge;

static int find_edges(const qc_formula *formula, edge *edges) {
    bool moves[QC_FORMULA_MAX_NODES];
    int halvings = formula->nodes[qc_formula_symbol(formula, "out.q")->node].halvings;
    int count = 0;
    for (int i = 0; i < formula->node_count; i++) {
        const qc_node *node = &formula->nodes[i];
        const qc_function_traits *traits = qc_function_traits_of(node->function);
        moves[i] = traits->kind == QC_KIND_REDUCTION;
        for (int k = 0; k < traits->arity; k++)
            moves[i] |= moves[node->arguments[k]];
        bool chooses = traits->kind == QC_KIND_COMPARISON || is_clamp(node->function);
        bool suits_elements =
            node->grain.cols == QC_WHOLE_AXIS || (node->grain.cols > 1 && node->halvings == halvings);
        for (int k = 1; chooses && suits_elements && k < traits->arity; k++) {
            int first = node->arguments[0];
            int other = node->arguments[k];
            if (moves[first] != moves[other])
                edges[count++] = moves[first] ? (edge){first, other} : (edge){other, first};
        }
    }
    return count;
}

void move_to_edges(const test_case *c, const operands *set, const qc_formula *formula) {
    edge edges[2 * QC_FORMULA_MAX_NODES];
    int count = find_edges(formula, edges);
    const operand *x = main_input(c, set);
    qc_call call = bind_call(c, set);
    qc_evaluation *evaluation = NULL;
    if (count == 0 || case_rows(c) * case_cols(c) > MOST_EDGE_ELEMENTS)
        return;
    int64_t cols = codes_per_row(c, formula);
    double *gains = allocate_data(case_rows(c) * cols * (int64_t)sizeof *gains, &(qc_error){0});
    if (gains)
        qc_begin_evaluation(formula, &call, &evaluation, NULL);
    uint32_t seed = data_seed(c, "edges");
    for (int pass = 0; evaluation && pass < 2; pass++)
        for (int64_t i = 0; i < case_rows(c) * cols; i++) {
            uint32_t random = random_at(seed, (uint64_t)block_number(c, i / cols, i % cols));
            const edge *chosen = &edges[(random >> 8) % (uint32_t)count];
            if (random % 2)
                continue;
            if (pass == 0)
                gains[i] = (double)qc_value_at(evaluation, chosen->fixed, i / cols, i % cols) /
                           qc_value_at(evaluation, chosen->moving, i / cols, i % cols);
            else
                scale_value(x, i / cols, steering_column(c, formula, i % cols, cols), gains[i],
                            (int)(random >> 4 & 15) % 3 - 1);
        }
    qc_end_evaluation(evaluation);
    free(gains);
}
