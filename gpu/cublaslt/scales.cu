#include "cublaslt/scales.h"

#include "common/scale_map.cuh"

static __global__ void copy_scales_kernel(ScaleMap map, const float *from, float *to, int64_t row_step,
                                          int64_t col_step) {
    int64_t index = static_cast<int64_t>(blockIdx.x) * blockDim.x + threadIdx.x;
    int64_t r = index / map.cols;
    int64_t c = index % map.cols;
    if (r < map.rows)
        to[r * row_step + c * col_step] = from[map.offset(r, c)];
}

qc_status copy_scales(const qc_recipe *recipe, const void *from, int64_t rows, int64_t cols, float *to,
                      int64_t row_step, int64_t col_step, cudaStream_t stream, qc_error *error) {
    ScaleMap map;
    RETURN_UNLESS_OK(make_scale_map(recipe ? recipe->layout : nullptr, recipe ? recipe->warps : 0,
                                    recipe ? recipe->pad_rows : 0, false, rows, cols, &map, error));
    copy_scales_kernel<<<static_cast<uint32_t>(divide_up(rows * cols, 256)), 256, 0, stream>>>(
        map, static_cast<const float *>(from), to, row_step, col_step);
    return cuda_status(cudaGetLastError(), "copying scales", error);
}
