/* The amax history of delayed scaling. */
#include <float.h>

#include "scaling.h"

float qc_begin_history(const qc_call *call) {
    memmove(call->out_history->data, call->in_history->data, (size_t)call->recipe->history * sizeof(float));
    return qc_load_f32(call->in_multiplier, 0);
}

float qc_advance_history(const qc_scaler *scaler, const qc_tensor *history, float amax, float multiplier) {
    const qc_recipe *recipe = scaler->recipe;
    if (amax == 0 && recipe->hold_at_zero)
        return multiplier;
    float chosen = amax;
    for (int64_t i = 1; i < recipe->history; i++) {
        float older = qc_load_f32(history, i);
        if (!recipe->most_recent)
            chosen = qc_fold_amax(recipe, chosen, older);
        qc_store_f32(history, i - 1, older);
    }
    qc_store_f32(history, recipe->history - 1, amax);
    qc_store_f32(history, 0, 0);

    chosen = at_least(chosen, recipe->amax_floor);
    if (!isfinite(chosen) || chosen == 0)
        return multiplier;
    return at_most(divide(recipe->scale_order, ldexpf(scaler->limit, -recipe->margin), chosen), FLT_MAX);
}
