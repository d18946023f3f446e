#include "accuracy/needs.h"

#include <quantcheck/decoding.h>
#include <quantcheck/formula.h>

static void add_reduction(const qc_formula *formula, const qc_node *node, recipe_needs *found) {
    bool is_amax_of_input = (node->function == QC_FN_AMAX || node->function == QC_FN_AMAX_NAN) &&
                            formula->nodes[node->arguments[0]].function == QC_FN_INPUT;
    qc_extent grain = node->grain;
    if (grain.rows == QC_WHOLE_AXIS && grain.cols == QC_WHOLE_AXIS && is_amax_of_input)
        found->tensor_amax = true;
    else if (grain.rows == 1 && grain.cols == QC_WHOLE_AXIS)
        found->whole_rows = true;
    else if (grain.rows == QC_WHOLE_AXIS || grain.cols == QC_WHOLE_AXIS || grain.rows != formula->block.rows ||
             grain.cols != formula->block.cols)
        found->obstacle = "its reductions may cover its block or a row, and the tensor only as amax(in.x)";
}

static recipe_needs needs_of_formula(const qc_recipe *recipe) {
    qc_formula formula;
    qc_decoding parts;
    if (qc_parse_formula(recipe->formula, 1, &formula, NULL) != QC_OK ||
        qc_plan_decoding(recipe, "f32", 1, 1, &parts, NULL) != QC_OK || !recipe->element ||
        qc_format_bits(qc_format_find(recipe->element)) > 8)
        return (recipe_needs){.obstacle = "its out.q holds no narrow code for each element"};
    recipe_needs found = {0};
    for (const qc_node *node = formula.nodes; node < formula.nodes + formula.node_count; node++) {
        if (node->halvings || node->function == QC_FN_ROW_SUM)
            return (recipe_needs){.obstacle = "it is fused, so its codes do not stand for the tensor's values"};
        if (node->function == QC_FN_INPUT && node->symbol != 0)
            return (recipe_needs){.obstacle = "it needs operands that a tensor alone does not give"};
        found.whole_rows |= node->function == QC_FN_COLS;
        if (qc_function_traits_of(node->function)->kind == QC_KIND_REDUCTION)
            add_reduction(&formula, node, &found);
    }
    return found;
}

recipe_needs needs_of(const qc_recipe *recipe) {
    if (recipe->formula)
        return needs_of_formula(recipe);
    recipe_needs found = {.transform = recipe->hadamard && recipe->direction != QC_ROWWISE};
    if (found.transform && (recipe->block_rows == QC_WHOLE_AXIS) != (recipe->block_cols == QC_WHOLE_AXIS))
        found.obstacle = "under the Hadamard transform, a block cannot span one whole axis";
    return found;
}
