#include "gemm/feed.cuh"

namespace {
using Encode = decltype(&cuTensorMapEncodeTiled);

// Through the runtime, so that the library loads on a machine with no driver.
Encode find_encoder() {
    void *function = nullptr;
    cudaError_t result =
        cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &function, 12000, cudaEnableDefault);
    return result == cudaSuccess ? reinterpret_cast<Encode>(function) : nullptr;
}
} // namespace

qc_status make_tensor_map(const Factor &factor, int row_bytes, int box_rows, CUtensorMap *map, qc_error *error,
                          bool reads_ahead) {
    static const Encode encode = find_encoder();
    if (!encode)
        return report(QC_FAILED, error, "the driver has no cuTensorMapEncodeTiled");
    const cuuint64_t extents[] = {static_cast<cuuint64_t>(row_bytes), static_cast<cuuint64_t>(factor.rows)};
    const cuuint64_t stride = factor.stride;
    const cuuint32_t box[] = {STAGE_K_BYTES, static_cast<cuuint32_t>(box_rows)};
    const cuuint32_t steps[] = {1, 1};
    CUresult result = encode(map, CU_TENSOR_MAP_DATA_TYPE_UINT8, 2, const_cast<uint8_t *>(factor.data), extents,
                             &stride, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
                             reads_ahead ? CU_TENSOR_MAP_L2_PROMOTION_L2_256B : CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                             CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    return result == CUDA_SUCCESS ? QC_OK : report(QC_FAILED, error, "cuTensorMapEncodeTiled: error %d", result);
}

qc_status make_boxes(const Factor &factor, int row_bytes, int box_rows, int low_rows, Boxes *boxes, qc_error *error,
                     bool reads_ahead) {
    *boxes = {{}, {}, box_rows, low_rows};
    if (factor.rows > low_rows)
        RETURN_UNLESS_OK(make_tensor_map(factor, row_bytes, box_rows, &boxes->whole, error, reads_ahead));
    return low_rows ? make_tensor_map(factor, row_bytes, low_rows, &boxes->low, error, reads_ahead) : QC_OK;
}
