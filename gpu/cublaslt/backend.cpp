// The `cublaslt` backend. Groups run as one call each, dealt over several streams that join the caller's.
#include <cstring>
#include <new>
#include <utility>

#include "common/ceiling.h"
#include "common/device.h"
#include "common/types.h"
#include "cublaslt/order.h"
#include "cublaslt/products.h"
#include "cublaslt/scales.h"
#include "cublaslt/swiglu.h"

namespace {
constexpr int STREAMS = 4;

struct State {
    Device device; // its workspace holds copies of scales, then the sums before a SwiGLU
    Library library;
    uint8_t *workspaces; // one for each stream, then the constants
    cudaStream_t streams[STREAMS];
    cudaEvent_t forked, joined[STREAMS];
};

// Teardown has nobody to report to.
void close_backend(void *opaque) {
    auto *state = static_cast<State *>(opaque);
    for (int i = 0; i < STREAMS; i++) {
        if (state->streams[i])
            (void)cudaStreamDestroy(state->streams[i]);
        if (state->joined[i])
            (void)cudaEventDestroy(state->joined[i]);
    }
    if (state->forked)
        (void)cudaEventDestroy(state->forked);
    if (state->library.handle)
        (void)cublasLtDestroy(state->library.handle);
    (void)cudaFree(state->workspaces);
    device_close(&state->device);
    delete state;
}

qc_status prepare_state(int index, State *state, qc_device *description, qc_error *error) {
    RETURN_UNLESS_OK(device_open(index, &state->device, description, error));
    RETURN_UNLESS_CUBLAS(cublasLtCreate(&state->library.handle));
    RETURN_UNLESS_CUDA(
        cudaDeviceGetAttribute(&state->library.multiprocessors, cudaDevAttrMultiProcessorCount, index));
    const float constants[] = {0, 1};
    RETURN_UNLESS_CUDA(cudaMalloc(&state->workspaces, STREAMS * MATMUL_WORKSPACE_BYTES + sizeof constants));
    void *constants_at = state->workspaces + STREAMS * MATMUL_WORKSPACE_BYTES;
    RETURN_UNLESS_OK(device_upload(state, constants_at, constants, sizeof constants, error));
    state->library.zero_and_one = static_cast<const float *>(constants_at);
    RETURN_UNLESS_CUDA(cudaEventCreateWithFlags(&state->forked, cudaEventDisableTiming));
    for (int i = 0; i < STREAMS; i++) {
        RETURN_UNLESS_CUDA(cudaStreamCreateWithFlags(&state->streams[i], cudaStreamNonBlocking));
        RETURN_UNLESS_CUDA(cudaEventCreateWithFlags(&state->joined[i], cudaEventDisableTiming));
    }
    size_t version = cublasLtGetVersion();
    size_t used = strlen(description->libraries);
    snprintf(description->libraries + used, sizeof description->libraries - used, ", cuBLASLt %zu.%zu.%zu",
             version / 10000, version / 100 % 100, version % 100);
    return QC_OK;
}

qc_status open_backend(int index, void **opaque, qc_device *description, qc_error *error) {
    auto *state = new (std::nothrow) State();
    if (!state)
        return report(QC_FAILED, error, "out of memory");
    qc_status status = prepare_state(index, state, description, error);
    if (status != QC_OK)
        close_backend(state);
    else
        *opaque = state;
    return status;
}

qc_status supports(void *, const qc_call *call, qc_error *reason) {
    std::vector<Operands> products;
    return is_ceiling(call) ? QC_OK : list_products(call, &products, reason);
}

bool same_order(const qc_arithmetic &a, const qc_arithmetic &b) {
    return a.promote == b.promote && a.split == b.split && a.lanes == b.lanes && a.alpha == b.alpha &&
           a.addends == b.addends && a.fused == b.fused && a.unexplained == b.unexplained;
}

qc_status declare(void *opaque, const qc_call *call, qc_declaration *declaration, qc_error *error) {
    auto *state = static_cast<State *>(opaque);
    int capability = state->device.major * 10 + state->device.minor;
    std::vector<Operands> products;
    RETURN_UNLESS_OK(list_products(call, &products, error));
    qc_arithmetic order = arithmetic_of({}, call, 0, capability);
    bool first = true;
    for (const Operands &product : products) {
        if (product.k == 0)
            continue;
        Matmul matmul;
        Algorithm algorithm;
        RETURN_UNLESS_OK(matmul.prepare(state->library, call, product, is_grouped(call), error));
        RETURN_UNLESS_OK(matmul.describe(&algorithm, error));
        qc_arithmetic own = arithmetic_of(algorithm, call, product.k, capability);
        if (first) {
            order = own;
            snprintf(declaration->kernel, sizeof declaration->kernel,
                     "algo %d, tile %d, stages %d, split-K %d, reduction %d, option %d", algorithm.id,
                     algorithm.tile, algorithm.stages, algorithm.splits, algorithm.reduction, algorithm.option);
        }
        order.unexplained |= !same_order(order, own);
        order.narrow_partials |= own.narrow_partials;
        first = false;
    }
    *declaration->arithmetic = order;
    declaration->needs_zero_padding = 1; // cuBLASLt's manual asks for it
    return QC_OK;
}

int64_t b_scale_rows(const qc_call *call) {
    return call->gemm->scaling == QC_SCALING_BLOCK128 ? divide_up(call->in_b->rows, 128)
                                                      : pad_to(call->in_b->rows, 4);
}

size_t scale_copy_bytes(const qc_call *call) {
    if (call->gemm->scaling == QC_SCALING_NONE)
        return 0;
    if (is_grouped(call))
        return 32 * call->in_groups->rows;
    int64_t k_blocks = pad_to(divide_up(call->in_a->cols, 128), 4);
    return has_chain_scales(call->gemm->scaling) ? 4 * k_blocks * (pad_to(call->in_a->rows, 4) + b_scale_rows(call))
                                                 : 0;
}

size_t workspace_bytes(const qc_call *call) {
    if (is_ceiling(call))
        return 0;
    return scale_copy_bytes(call) + (is_swiglu(call) ? sizeof(float) * call->in_a->rows * call->in_b->rows : 0);
}

// cuBLASLt wants the scales of 1x128 blocks with their rows fastest.
qc_status arrange_row_blocks(State *state, const qc_recipe *recipe, int64_t rows, int64_t k_blocks, float *copy,
                             const void **scales, qc_error *error) {
    if (recipe->layout && strcmp(recipe->layout, "deepgemm-mn") == 0 && recipe->pad_rows <= 4)
        return QC_OK;
    const void *given = std::exchange(*scales, copy);
    return copy_scales(recipe, given, rows, k_blocks, copy, 1, pad_to(rows, 4), state->device.stream, error);
}

// And those of square blocks with K fastest, in multiples of four.
qc_status arrange_block_scales(State *state, const qc_call *call, Operands *product, qc_error *error) {
    auto *copies = static_cast<float *>(state->device.workspace);
    int64_t k_blocks = divide_up(product->k, 128);
    RETURN_UNLESS_OK(
        arrange_row_blocks(state, call->recipe, product->m, k_blocks, copies, &product->scale_a, error));
    copies += pad_to(product->m, 4) * k_blocks;
    if (call->gemm->scaling == QC_SCALING_BLOCK1X128)
        return arrange_row_blocks(state, call->recipe, product->n, k_blocks, copies, &product->scale_b, error);
    if (k_blocks % 4 != 0) {
        RETURN_UNLESS_OK(copy_scales(nullptr, product->scale_b, divide_up(product->n, 128), k_blocks, copies,
                                     pad_to(k_blocks, 4), 1, state->device.stream, error));
        product->scale_b = copies;
    }
    return QC_OK;
}

// Each per-tensor scale needs a slot of 16 bytes.
qc_status spread_group_scales(State *state, const qc_call *call, std::vector<Operands> *products, qc_error *error) {
    int64_t groups = call->in_groups->rows;
    auto *slots = static_cast<float *>(state->device.workspace);
    RETURN_UNLESS_OK(
        copy_scales(nullptr, call->in_scale_a->data, groups, 1, slots, 8, 1, state->device.stream, error));
    RETURN_UNLESS_OK(
        copy_scales(nullptr, call->in_scale_b->data, groups, 1, slots + 4, 8, 1, state->device.stream, error));
    for (Operands &product : *products) {
        int64_t group =
            static_cast<const float *>(product.scale_a) - static_cast<const float *>(call->in_scale_a->data);
        product.scale_a = slots + 8 * group;
        product.scale_b = slots + 8 * group + 4;
    }
    return QC_OK;
}

qc_status enqueue_product(State *state, const qc_call *call, const Operands &product, int slot, cudaStream_t stream,
                          qc_error *error) {
    size_t width = is_swiglu(call) ? sizeof(float) : storage_bits(type_named(call->out_d->type)) / 8;
    if (product.k == 0)
        return cuda_status(
            cudaMemset2DAsync(product.d, product.d_stride * width, 0, product.n * width, product.m, stream),
            "zeroing", error);
    Matmul matmul;
    RETURN_UNLESS_OK(matmul.prepare(state->library, call, product, is_grouped(call), error));
    return matmul.enqueue(state->library, product, state->workspaces + slot * MATMUL_WORKSPACE_BYTES, stream,
                          error);
}

qc_status enqueue_groups(State *state, const qc_call *call, const std::vector<Operands> &products,
                         qc_error *error) {
    RETURN_UNLESS_CUDA(cudaEventRecord(state->forked, state->device.stream));
    for (cudaStream_t stream : state->streams)
        RETURN_UNLESS_CUDA(cudaStreamWaitEvent(stream, state->forked));
    qc_status status = QC_OK;
    for (size_t i = 0; i < products.size() && status == QC_OK; i++)
        status = enqueue_product(state, call, products[i], i % STREAMS, state->streams[i % STREAMS], error);
    for (int i = 0; i < STREAMS; i++) {
        RETURN_UNLESS_CUDA(cudaEventRecord(state->joined[i], state->streams[i]));
        RETURN_UNLESS_CUDA(cudaStreamWaitEvent(state->device.stream, state->joined[i]));
    }
    return status;
}

qc_status enqueue(void *opaque, const qc_call *call, qc_error *error) {
    auto *state = static_cast<State *>(opaque);
    if (is_ceiling(call))
        return launch_ceiling(call, state->device.stream, error);
    std::vector<Operands> products;
    RETURN_UNLESS_OK(list_products(call, &products, error));
    if (products.empty())
        return QC_OK;
    if (is_grouped(call)) {
        if (call->gemm->scaling == QC_SCALING_TENSOR)
            RETURN_UNLESS_OK(spread_group_scales(state, call, &products, error));
        return enqueue_groups(state, call, products, error);
    }
    if (has_chain_scales(call->gemm->scaling) && products[0].k > 0)
        RETURN_UNLESS_OK(arrange_block_scales(state, call, &products[0], error));
    if (is_swiglu(call))
        products[0].d = static_cast<uint8_t *>(state->device.workspace) + scale_copy_bytes(call);
    RETURN_UNLESS_OK(enqueue_product(state, call, products[0], 0, state->device.stream, error));
    return is_swiglu(call) ? launch_swiglu(static_cast<float *>(products[0].d), call, state->device.stream, error)
                           : QC_OK;
}

qc_status run(void *opaque, const qc_call *call, qc_error *error) {
    auto *state = static_cast<State *>(opaque);
    RETURN_UNLESS_OK(device_reserve_workspace(&state->device, workspace_bytes(call), error));
    RETURN_UNLESS_OK(enqueue(state, call, error));
    return cuda_status(cudaStreamSynchronize(state->device.stream), "running cuBLASLt", error);
}

qc_status time_calls(void *opaque, const qc_call *const *calls, size_t count, double *seconds, size_t samples,
                     qc_error *error) {
    for (size_t i = 0; i < count; i++)
        RETURN_UNLESS_OK(
            device_reserve_workspace(&static_cast<State *>(opaque)->device, workspace_bytes(calls[i]), error));
    return device_time(opaque, enqueue, calls, count, seconds, samples, error);
}
} // namespace

const qc_backend quantcheck_backend = {
    QC_BACKEND_SIZES,
    .name = "cublaslt",
    .summary = "NVIDIA's cuBLASLt",
    .open = open_backend,
    .close = close_backend,
    .supports = supports,
    .declare = declare,
    .run = run,
    .allocate = device_allocate,
    .release = device_release,
    .upload = device_upload,
    .download = device_download,
    .fill = device_fill,
    .pin = device_pin,
    .time = time_calls,
};
