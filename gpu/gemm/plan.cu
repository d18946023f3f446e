#include "gemm/plan.cuh"

#include <algorithm>
#include <cstring>
#include <string>
#include <type_traits>

namespace {
// Fixed, so that a shape gets the same order, and the same bits, on every Hopper.
constexpr int NOMINAL_SMS = 132;
constexpr int SMS_IN_LARGE_CLUSTERS = 112; // clusters of four and more cannot fill every GPC
constexpr int LEAST_STAGES_IN_SPLIT = 4;

const Variant variants[] = {
    {"gemv4", Family::GEMV, 4},
    {"gemv8", Family::GEMV, 8},
    {"gemv16", Family::GEMV, 16},
    {"tile16", Family::NARROW, 16},
    {"tile32", Family::NARROW, 32},
    {"tile64", Family::NARROW, 64},
    {"flat64", Family::WIDE, 64, 64, true},
    {"flat112", Family::WIDE, 112, 64, true},
    {"flat128", Family::WIDE, 128, 64, true},
    {"wide112", Family::WIDE, 112, 128, true},
    {"wide128", Family::WIDE, 128, 128},
    {"wide192", Family::WIDE, 192, 128, true},
    {"wide224", Family::WIDE, 224, 128, true},
    {"wide256", Family::WIDE, 256, 128},
    {"grouped", Family::GROUPED, 256, 128},
    {"plain", Family::PLAIN, 0},
};

const Variant dot = {"dot", Family::DOT};

const Variant *variant_named(const char *name) {
    for (const Variant &variant : variants)
        if (strncmp(variant.name, name, sizeof qc_gemm::variant) == 0)
            return &variant;
    return nullptr;
}

const char *why_no_wgmma(const Job &job, int64_t promote, int capability) {
    Type a = job.a.multiplied;
    Type b = job.b.multiplied;
    bool fp8 = is_fp8(a) && is_fp8(b);
    if (capability != HOPPER)
        return "needs Hopper's wgmma";
    if (!fp8 && !job.is_integer && !(a == b && is_wide(a)))
        return "multiplies e4m3 and e5m2, int8, bf16, f16, or MX and NVFP4 elements as bf16";
    if (promote != 0 && !(fp8 && promote == STAGE_K_BYTES))
        return "takes promote=0, or 128 for FP8";
    return !job.grouped && job.whole.k == 0 ? "needs K above 0" : nullptr;
}

const char *why_not_tile(const Variant &wide, const Job &job) {
    if (wide.linear_only && (!is_linear(job) || job.scaling == QC_SCALING_BLOCK1X128))
        return "takes a 16-bit output, no epilogue but a bias, no zero points and no block1x128";
    if (wide.size > 128 && job.scales_chains && is_extended(job))
        return "takes no block1x128, and no block128 with an FP8 output";
    return nullptr;
}

// NULL if the variant can serve the job.
const char *why_not(const Variant &variant, const Job &job, const qc_call *call, int capability) {
    int64_t promote = call->arithmetic->promote;
    bool swiglu = job.epilogue == QC_EPILOGUE_SWIGLU;
    if (variant.family == Family::PLAIN)
        return nullptr;
    if (job.grouped != (variant.family == Family::GROUPED))
        return job.grouped ? "takes no groups" : "takes only groups";
    if (job.grouped && !job.experts.count && job.is_integer)
        return "takes no list of sizes with int8";
    if (variant.family == Family::WIDE && why_not_tile(variant, job))
        return why_not_tile(variant, job);
    if (call->gemm->sm_margin && (variant.family == Family::GEMV || variant.family == Family::NARROW))
        return "cannot leave multiprocessors free";
    if (variant.family == Family::GEMV) {
        if (job.whole.a.rows != 1 || job.whole.k % 16 || job.whole.k == 0)
            return "needs M = 1, and K a positive multiple of 16";
        if (job.a.type != Type::E4M3 || job.b.type != Type::E4M3 || job.b.scale_type != Type::UNKNOWN || swiglu ||
            is_extended(job))
            return "takes e4m3, with no block scales, no SwiGLU and no FP8 output";
        return promote == 0 || promote == 128 ? nullptr : "takes promote=0 or 128";
    }
    if (variant.family == Family::NARROW && divide_up(job.whole.a.rows, variant.size) > UINT16_MAX)
        return "takes at most 65535 tiles along M";
    return why_no_wgmma(job, promote, capability);
}

int stage_elements(const Job &job) {
    return 8 * STAGE_K_BYTES / storage_bits(job.a.multiplied);
}

int64_t narrow_tiles(const Variant &variant, const Job &job, int b_rows) {
    return divide_up(job.whole.b.rows, b_rows) * divide_up(job.whole.a.rows, variant.size);
}

// Taller tiles read A less often, where there are enough of them.
int narrow_b_rows(const Variant &variant, const Job &job) {
    return job.epilogue == QC_EPILOGUE_SWIGLU || narrow_tiles(variant, job, 64) > NOMINAL_SMS ? 128 : 64;
}

// Cuts K until there are thread blocks enough to keep the memory busy. The runs meet within a cluster.
int64_t choose_split(const Variant &variant, const Job &job, const qc_arithmetic &asked) {
    int most = job.epilogue == QC_EPILOGUE_SWIGLU ? MOST_CLUSTER / 2 : MOST_CLUSTER;
    int step = stage_elements(job);
    if (!job.is_integer && (asked.model || asked.split))
        return asked.split > 0 && asked.split % step == 0 && asked.split <= INT32_MAX &&
                       divide_up(job.whole.k, asked.split) <= most
                   ? asked.split
                   : 0;
    int64_t tiles = narrow_tiles(variant, job, narrow_b_rows(variant, job));
    int64_t stages = divide_up(job.whole.k, step);
    int runs = 1;
    int parts = MOST_CLUSTER / most;
    while (2 * runs <= most && 2 * runs * tiles <= (runs * parts > 1 ? SMS_IN_LARGE_CLUSTERS : NOMINAL_SMS) &&
           stages >= 2 * runs * LEAST_STAGES_IN_SPLIT)
        runs *= 2;
    return runs > 1 ? divide_up(stages, runs) * step : 0;
}

qc_arithmetic order_of(const Variant &variant, const Job &job, const qc_arithmetic &asked) {
    qc_arithmetic order = {sizeof order, "hopper"};
    order.promote = asked.promote;
    order.scale_at = job.b.has_inner_scales ? QC_SCALE_INPUTS : asked.scale_at;
    if (job.is_integer) {
        order.model = asked.model ? asked.model : "exact"; // every model has the same sum
    } else if (variant.family == Family::NARROW) {
        order.split = choose_split(variant, job, asked);
    } else if (variant.family == Family::GEMV) {
        order.model = "fma";
        order.split = 16;
        order.lanes = 32;
        order.reduce = QC_REDUCE_TREE;
    } else if (variant.family == Family::PLAIN) {
        order.model = "fma";
        if (asked.model && asked.scale_at == QC_SCALE_PRODUCTS)
            order.scale_at = QC_SCALE_PRODUCTS;
    }
    return order;
}

bool has_own_datapath(const qc_arithmetic &asked) {
    const qc_datapath nvidias = {};
    static_assert(std::has_unique_object_representations_v<qc_datapath>);
    return memcmp(&asked.datapath, &nvidias, sizeof nvidias) != 0;
}

// A call that names a model fixes the whole order. Without one, only the fields that are not zero bind.
bool satisfies(const qc_arithmetic &order, const qc_arithmetic &asked, const Job &job) {
    auto agree = [&](int64_t ours, int64_t theirs) { return ours == theirs || (!asked.model && theirs == 0); };
    bool fp8 = is_fp8(job.a.multiplied);
    auto is_own = [&](int given, int for_fp8, int for_wide) {
        return given == 0 || (strcmp(order.model, "hopper") == 0 && given == (fp8 ? for_fp8 : for_wide));
    };
    return (!asked.model || strcmp(asked.model, order.model) == 0) && is_own(asked.block_length, 32, 16) &&
           is_own(asked.fraction_bits, 13, 25) && is_own(asked.result_bits, 13, 23) &&
           agree(order.scale_at, asked.scale_at) && agree(order.split, asked.split) &&
           agree(order.lanes, asked.lanes) && agree(order.reduce, asked.reduce) && !asked.alpha && !asked.addends &&
           !asked.fused && !asked.chain_scale && !asked.narrow_partials && !has_own_datapath(asked);
}

// In clocks, roughly. A stage takes as long as its products or its loads, and each tile ends with its stores.
double wide_time(const Variant &variant, const Job &job, int64_t sm_margin) {
    const Product &p = job.whole;
    int matrices = std::max(job.experts.count, 1);
    int rows = p.a.rows / matrices;
    int64_t tiles = matrices * divide_up(rows, variant.rows) * divide_up(p.b.rows / matrices, variant.size);
    double products = variant.rows * variant.size / 32.0;
    double loads = 2.2 * (std::min(rows, variant.rows) + variant.size);
    double stages = divide_up(p.k, stage_elements(job));
    double waves = divide_up(tiles, std::max<int64_t>(NOMINAL_SMS - sm_margin, 1));
    return waves * (stages * std::max(products, loads) + products + 500);
}

const Variant *fastest_wide(const qc_call *call, const Job &job, int most_rows) {
    const Variant *best = nullptr;
    for (const Variant &variant : variants)
        if (variant.family == Family::WIDE && variant.rows <= most_rows && !why_not_tile(variant, job) &&
            (!best ||
             wide_time(variant, job, call->gemm->sm_margin) < wide_time(*best, job, call->gemm->sm_margin)))
            best = &variant;
    return best;
}

// Where the tiles are few, a narrow kernel decides whether K is split. That fixes the bits, and so never changes.
const char *fastest_tile(const qc_call *call, const Job &job) {
    int64_t m = job.whole.a.rows;
    const Variant *narrow = variant_named(m <= 16 ? "tile16" : m <= 32 ? "tile32" : "tile64");
    const Variant *wide = fastest_wide(call, job, 128);
    bool has_few_tiles = m <= 64 || divide_up(m, 128) * divide_up(job.whole.b.rows, 128) <= NOMINAL_SMS / 3;
    bool fills_one_wave = m <= 32 && narrow_b_rows(*narrow, job) == 64;
    if (has_few_tiles && !call->gemm->sm_margin &&
        (fills_one_wave || !fastest_wide(call, job, 64) || choose_split(*narrow, job, *call->arithmetic)))
        return narrow->name;
    return wide->name;
}

// Experts go through the wide kernels. Only the masked form bounds their rows.
const Variant *tile_for_experts(const qc_call *call, const Job &job) {
    const Variant *flat =
        call->in_counts && job.whole.a.rows / job.experts.count <= 64 ? fastest_wide(call, job, 64) : nullptr;
    return flat ? flat : variant_named(why_not_tile(*variant_named("wide256"), job) ? "wide128" : "wide256");
}

qc_status try_variant(const Variant &variant, const qc_call *call, const Job &job, int capability, Plan *plan,
                      qc_error *error) {
    if (const char *reason = why_not(variant, job, call, capability))
        return report(QC_UNSUPPORTED, error, "the variant %s %s", variant.name, reason);
    *plan = {&variant, order_of(variant, job, *call->arithmetic),
             static_cast<int>(std::min<int64_t>(call->gemm->sm_margin, INT32_MAX))};
    const Variant *tile = job.experts.count ? tile_for_experts(call, job) : &variant;
    plan->rows = tile->rows;
    plan->b_rows = tile->size;
    if (variant.family == Family::NARROW) {
        plan->b_rows = narrow_b_rows(variant, job);
        plan->split = choose_split(variant, job, *call->arithmetic);
    }
    if (!satisfies(plan->order, *call->arithmetic, job))
        return report(QC_UNSUPPORTED, error, "the variant %s does not have the arithmetic that the call names",
                      variant.name);
    return QC_OK;
}

qc_status refuse_name(const char *name, qc_error *error) {
    std::string known;
    for (const Variant &variant : variants)
        known += std::string(known.empty() ? "" : ", ") + variant.name;
    return report(QC_UNSUPPORTED, error, "there is no variant '%.63s'; there are %s", name, known.c_str());
}
} // namespace

qc_status make_plan(const qc_call *call, const Job &job, int capability, Plan *plan, qc_error *error) {
    int64_t promote = call->arithmetic->promote;
    if (promote < 0 || (job.scales_chains && (promote == 0 || SCALE_BLOCK % promote)))
        return report(QC_INVALID, error, "promote cannot be negative, and under block128 it must divide 128");
    if (job.is_integer && (promote || call->arithmetic->split))
        return report(QC_INVALID, error, "a sum of integers is exact in any order, so it has no promote or split");
    if (promote % 16 || promote > INT32_MAX)
        return report(QC_UNSUPPORTED, error, "the kernels promote at multiples of 16, below 2^31");
    if (job.is_dot)
        return try_variant(dot, call, job, capability, plan, error);
    if (call->gemm->variant[0]) {
        const Variant *forced = variant_named(call->gemm->variant);
        return forced ? try_variant(*forced, call, job, capability, plan, error)
                      : refuse_name(call->gemm->variant, error);
    }
    // The largest blocks that fill the GPU in one wave. With more waves, the smallest leave the shortest tail.
    int n = job.whole.n;
    const char *gemv = n < 2048 || n > 8192 ? "gemv4" : n < 4096 ? "gemv8" : "gemv16";
    for (const char *name : {gemv, fastest_tile(call, job), "wide256", "wide128", "tile64", "grouped", "plain"})
        if (try_variant(*variant_named(name), call, job, capability, plan, nullptr) == QC_OK)
            return QC_OK;
    return report(QC_UNSUPPORTED, error, "no kernel has the model and the order that the call names");
}
