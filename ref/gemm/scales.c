/* The scales that each scaling gives to A and B. */
#include <quantcheck/gemm.h>
#include <quantcheck/traits.h>

qc_recipe qc_gemm_side_recipe(const qc_recipe *recipe, qc_scaling scaling, int side) {
    const qc_scaling_traits *traits = qc_scaling_traits_of(scaling);
    qc_recipe made = *qc_recipe_find(side == 0 && traits->recipe_of_a ? traits->recipe_of_a : traits->recipe);
    made.global = QC_GLOBAL_NONE;
    if (traits->integer_weights && recipe->block_cols > 0)
        made.block_cols = recipe->block_cols;
    if (traits->square_b && side == 1)
        made.block_rows = made.block_cols;
    else if (traits->has_blocks) {
        made.layout = recipe->layout;
        made.own_layout = recipe->own_layout;
        made.warps = recipe->warps;
        made.pad_rows = recipe->pad_rows;
    }
    return made;
}

qc_tensor qc_gemm_scale_tensor(const qc_recipe *recipe, qc_scaling scaling, int side, int64_t rows, int64_t k) {
    const qc_scaling_traits *traits = qc_scaling_traits_of(scaling);
    if (!(side ? traits->scales_b : traits->scales_a))
        return (qc_tensor){0};
    qc_recipe quantizer = qc_gemm_side_recipe(recipe, scaling, side);
    return qc_scale_tensor(&quantizer, QC_ROWWISE, rows, k);
}
