// Choosing the kernels for a weight format.
#include <cstring>

#include "cuda/ops.h"
#include "formulas/text.h"
#include "weights/storage.cuh"

namespace {
enum class Global {
    NONE,
    TENSOR,
    ROW
};

const struct Known {
    const char *name;
    uint64_t fingerprint; // of its formula, if it has one
    Type element;
    Type scale; // UNKNOWN for that of the values
    bool has_zero_points;
    Global global;
    Fp4Recipe fp4;
} known_recipes[] = {
    {"ct-int4", 0x390156E1089FF652, Type::INT4, Type::UNKNOWN},
    {"ct-int4-asym", 0x7ABC3BEB9133C8EA, Type::INT4, Type::UNKNOWN, true},
    {"gptq", 0, Type::UINT4, Type::UNKNOWN, true},
    {"awq", 0, Type::UINT4, Type::UNKNOWN, true},
    {"deepgemm-fp4", 0xB80FC385C07667EE, Type::E2M1, Type::F32, false, Global::NONE, Fp4Recipe::DEEPGEMM},
    {"te-nvfp4-row", 0x983361BE65C23669, Type::E2M1, Type::E4M3, false, Global::ROW, Fp4Recipe::ROW_SCALED},
    {"te-nvfp4-4over6", 0xC9FCD1C66AD80D5B, Type::E2M1, Type::E4M3, false, Global::TENSOR,
     Fp4Recipe::FOUR_OVER_SIX},
    {"te-nvfp4-4over6-mse", 0xBED63C78C37783F0, Type::E2M1, Type::E4M3, false, Global::TENSOR,
     Fp4Recipe::FOUR_OVER_SIX_MSE},
};

bool has_its_parts(const Weight &w, const Known &known, bool decoding) {
    bool scales_fit = known.scale != Type::UNKNOWN ? w.scales.type == known.scale
                      : decoding                   ? is_wide(w.scales.type)
                                                   : w.scales.type == w.values.type;
    bool has_global = w.global_scales.type != Type::UNKNOWN;
    return w.element == known.element && scales_fit &&
           (w.zero_points.type != Type::UNKNOWN) == known.has_zero_points &&
           has_global == (known.global != Global::NONE) &&
           w.global_per_row == (known.global == Global::ROW && w.rows != 1);
}

// A formula is known by its text, since a caller may give any text any name.
const Known *find_known(const qc_recipe *recipe) {
    uint64_t fingerprint = recipe->formula ? read_formula(recipe->formula).fingerprint : 0;
    for (const Known &known : known_recipes)
        if (recipe->formula ? fingerprint && fingerprint == known.fingerprint
                            : recipe->name && strcmp(known.name, recipe->name) == 0)
            return &known;
    return nullptr;
}

qc_status plan_known(const qc_call *call, bool decoding, Weight *w, const Known **found, qc_error *error) {
    *found = find_known(call->recipe);
    if (!*found)
        return report(QC_UNSUPPORTED, error, "this formula has no GPU code");
    RETURN_UNLESS_OK(require_stated_block(call->recipe, error));
    RETURN_UNLESS_OK(plan_weight(call, decoding, w, error));
    return has_its_parts(*w, **found, decoding)
               ? QC_OK
               : report(QC_INVALID, error, "the element, scales or zero points are not those of %s",
                        (*found)->name);
}
} // namespace

bool is_weight_recipe(const qc_recipe *recipe) {
    return recipe->packing || find_known(recipe);
}

qc_status quantize_weight(const qc_call *call, Launch *launch, qc_error *error) {
    Weight w;
    const Known *known;
    RETURN_UNLESS_OK(plan_known(call, false, &w, &known, error));
    bool is_fp4 = w.element == Type::E2M1;
    if (w.element == Type::UINT4)
        return report(QC_INVALID, error, "%s can only be dequantized", known->name);
    if (w.packing == Packing::GPTQ || w.packing == Packing::AWQ || (is_fp4 && w.groups > 1 && w.width % 2))
        return report(QC_UNSUPPORTED, error, "%s has no GPU code for this packing or block", known->name);
    launch->needed_bytes = (is_fp4 ? w.rows + 1 : w.rows * w.groups) * sizeof(uint32_t);
    if (launch->dry)
        return QC_OK;
    if (w.map.padded_count() > w.rows * w.groups)
        RETURN_UNLESS_CUDA(cudaMemsetAsync(w.scales.data, 0, w.map.padded_count() * storage_bits(w.scales.type) / 8,
                                           launch->stream));
    return cuda_status(is_fp4
                           ? launch_fp4(w, known->fp4, static_cast<uint32_t *>(launch->workspace), launch->stream)
                           : launch_int4(w, static_cast<int32_t *>(launch->workspace), launch->stream),
                       "quantize", error);
}

qc_status dequantize_weight(const qc_call *call, Launch *launch, qc_error *error) {
    Weight w;
    const Known *known;
    RETURN_UNLESS_OK(plan_known(call, true, &w, &known, error));
    return launch->dry ? QC_OK : cuda_status(launch_restore(w, launch->stream), "dequantize", error);
}
