// Moving scales into and out of a layout.
#include "common/scale_map.cuh"
#include "cuda/ops.h"

namespace {
constexpr int SWIZZLE_THREADS = 256;

// One thread for each padded position, in the logical tensor's order so that its side is coalesced.
template <class Element>
__global__ void __launch_bounds__(SWIZZLE_THREADS)
    swizzle_kernel(ScaleMap map, Element *logical, Element *tiled, int64_t total, bool columnwise, bool inverse) {
    int64_t index = static_cast<int64_t>(blockIdx.x) * SWIZZLE_THREADS + threadIdx.x;
    if (index >= total)
        return;
    int64_t batch = index / map.padded_count();
    int64_t within = index - batch * map.padded_count();
    int64_t r = columnwise ? within % map.padded_rows : within / map.padded_cols;
    int64_t c = columnwise ? within / map.padded_rows : within % map.padded_cols;
    Element *place = tiled + batch * map.padded_count() + map.offset(r, c);
    if (r >= map.rows || c >= map.cols) {
        if (!inverse)
            *place = 0;
        return;
    }
    Element *plain = logical + batch * map.rows * map.cols + (columnwise ? c * map.rows + r : r * map.cols + c);
    if (inverse)
        *plain = *place;
    else
        *place = *plain;
}

qc_status permute(const qc_call *call, bool inverse, const Launch *launch, qc_error *error) {
    const qc_recipe *recipe = call->recipe;
    if (!recipe || recipe->size < sizeof *recipe || !recipe->layout || recipe->direction == QC_BOTH_DIRECTIONS)
        return report(QC_INVALID, error, "a swizzle needs a recipe with a layout and one direction");
    const qc_tensor *logical = inverse ? call->out_scale : call->in_scale;
    const qc_tensor *tiled = inverse ? call->in_scale : call->out_scale;
    RETURN_UNLESS_OK(require_tensor(logical, "the logical scales", error));
    Type type = type_named(logical->type);
    RETURN_UNLESS_OK(require_dense(logical, "the logical scales", type, logical->rows, logical->cols, error));
    if (call->batches < 1 || logical->rows % call->batches != 0 || (storage_bits(type) != 8 && type != Type::F32))
        return report(QC_INVALID, error, "the scales must be bytes or f32, in rows that divide into the batches");

    bool columnwise = recipe->direction == QC_COLUMNWISE;
    int64_t batch_rows = logical->rows / call->batches;
    ScaleMap map;
    RETURN_UNLESS_OK(make_scale_map(recipe->layout, recipe->warps, recipe->pad_rows, columnwise,
                                    columnwise ? logical->cols : batch_rows,
                                    columnwise ? batch_rows : logical->cols, &map, error));
    RETURN_UNLESS_OK(require_dense(tiled, "the swizzled scales", type, call->batches, map.padded_count(), error));
    int64_t total = call->batches * map.padded_count();
    if (divide_up(total, SWIZZLE_THREADS) > INT32_MAX)
        return report(QC_UNSUPPORTED, error, "there are too many scales for one launch");
    if (launch->dry || total == 0)
        return QC_OK;

    auto blocks = static_cast<uint32_t>(divide_up(total, SWIZZLE_THREADS));
    auto run = [&](auto element) {
        using Element = decltype(element);
        swizzle_kernel<<<blocks, SWIZZLE_THREADS, 0, launch->stream>>>(map, static_cast<Element *>(logical->data),
                                                                       static_cast<Element *>(tiled->data), total,
                                                                       columnwise, inverse);
    };
    type == Type::F32 ? run(uint32_t()) : run(uint8_t());
    return cuda_status(cudaGetLastError(), "swizzle", error);
}
} // namespace

qc_status op_swizzle(const qc_call *call, Launch *launch, qc_error *error) {
    return permute(call, false, launch, error);
}

qc_status op_unswizzle(const qc_call *call, Launch *launch, qc_error *error) {
    return permute(call, true, launch, error);
}
