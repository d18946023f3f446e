// What the quantizing kernels are given, and the host functions that launch them.
#pragma once

#include "common/scale_map.cuh"
#include "quant/scaling.cuh"

constexpr int THREADS = 256;
constexpr int DEPTH = 4; // the units that a thread loads before it uses the first

struct Matrix {
    uint8_t *data;
    int64_t stride;
    bool vectorised; // every row starts on a multiple of 16 bytes (8 for FP4)
};

struct Source {
    Matrix matrix;
    Type type;
    const float *scales; // when transcoding: one for each 128 columns
    int64_t scales_per_row;
};

// One axis of a block.
struct Extent {
    int64_t size, count;
    int shift; // log2(size), or -1

    __device__ __forceinline__ int64_t block_of(int64_t position) const {
        return shift >= 0 ? position >> shift : position / size;
    }
};

// The codes and scales of one direction. `height` and `width` lie along the data's own axes.
struct Quantized {
    Matrix codes;
    uint8_t *scales;
    ScaleMap map;
    Extent height, width;
    bool columnwise;
    bool repeated; // each line of a 2-D block has its own copy of the scale
    bool f32_scales;
    int64_t padding_count;
    int64_t per_r, per_c; // the steps of a layout that is linear, or else 0

    // The common layouts are spared the jump into the map's formulas.
    __device__ __forceinline__ int64_t scale_offset(int64_t r, int64_t c) const {
        return __builtin_expect(per_r != 0, 1) ? r * per_r + c * per_c : map.offset(r, c);
    }
};

struct Job {
    int64_t rows, cols;
    Source source;
    Scaling scaling;
    Encoding encoding;
    int64_t block_length;    // along the quantized axis
    bool follows_amax;       // the kernel before is the tensor's amax
    Quantized first, second; // the second has no data unless both directions are asked for
};

// A kernel that may overlap the one before it calls this before it touches an operand. After the tensor's amax the
// source is known to be ready, and load_tensor_amax does the waiting.
__device__ __forceinline__ void await_operands(const Job &job) {
    if (!job.follows_amax)
        await_previous_kernel();
    let_next_kernel_start();
}

// How a uniform kernel finds its one factor.
struct UniformScale {
    enum {
        ONE,
        GIVEN,
        AMAX,
        MULTIPLIER
    } from;
    const float *source; // of GIVEN and MULTIPLIER
    int64_t first_row, rows;
    int64_t scale_index;
    uint32_t *amax_out;             // delayed scaling also takes the amax of what it reads
    uint32_t one_bits = 0x3F800000; // opaque to the compiler, so that multiplying by it still makes NaNs positive
};

constexpr size_t AMAX_SLOT_BYTES = AMAX_PARTS * sizeof(uint32_t); // the tensor's amax starts the workspace

// Launches the pass that finds it, and readies the job for the kernel that follows.
qc_status take_tensor_amax(Job *job, void *workspace, cudaStream_t stream, qc_error *error);

// Each returns the status of its last launch.
cudaError_t launch_uniform(const Job &job, const UniformScale &scale, cudaStream_t stream);
cudaError_t launch_row_blocks(const Job &job, cudaStream_t stream);
cudaError_t launch_whole_rows(const Job &job, cudaStream_t stream);
cudaError_t launch_column_blocks(const Job &job, cudaStream_t stream);
cudaError_t launch_square_blocks(const Job &job, cudaStream_t stream);
cudaError_t launch_nvfp4(const Job &job, cudaStream_t stream);
cudaError_t launch_any_blocks(const Job &job, uint32_t *block_workspace, cudaStream_t stream);
cudaError_t launch_scales_alone(const Job &job, cudaStream_t stream);
cudaError_t launch_delayed(const Job &job, const qc_call *call, uint32_t *amax, cudaStream_t stream);
cudaError_t launch_hadamard(const Job &job, const Matrix &out, cudaStream_t stream); // to bf16
cudaError_t launch_dequantize(const Job &job, const Matrix &out, Type out_type, cudaStream_t stream);

constexpr int64_t WHOLE_ROW_LIMIT = 512 * DEPTH * UNIT; // the longest row that a thread block holds in registers

bool suits_nvfp4_kernel(const Job &job);
