// The host's half of every case of the full level, on GPUs that exist only on paper. It needs no GPU.
// An argument gives the text of another sweep.
#include <quantcheck/cuda.h>
#include <quantcheck/engine.h>

#include <cstdio>
#include <deque>
#include <vector>

#include "paper_gpu.h"

namespace {
const PaperGpu gpus[] = {{90, 132, 227 << 10}, {90, 114, 227 << 10}, {89, 58, 99 << 10}, {120, 170, 99 << 10}};
// Nothing is mapped at its multiples, so the host must not read an operand.
constexpr uintptr_t ADDRESS_STEP = UINT64_C(1) << 40;
constexpr uintptr_t MISALIGNMENTS[] = {0, 4};

std::vector<const qc_tensor **> tensor_fields(qc_call &c) {
    return {&c.in_x,
            &c.in_amax,
            &c.in_q,
            &c.in_scale,
            &c.in_global_scale,
            &c.in_global_divisor,
            &c.in_history,
            &c.in_multiplier,
            &c.out_x,
            &c.out_q,
            &c.out_scale,
            &c.out_q_columnwise,
            &c.out_scale_columnwise,
            &c.out_global_scale,
            &c.out_history,
            &c.out_multiplier,
            &c.in_a,
            &c.in_b,
            &c.in_c,
            &c.in_scale_a,
            &c.in_scale_b,
            &c.in_alpha,
            &c.in_bias,
            &c.in_residual,
            &c.in_groups,
            &c.out_d,
            &c.in_y,
            &c.in_zero_point,
            &c.out_zero_point,
            &c.in_counts,
            &c.in_scale_d,
            &c.in_zero_point_a,
            &c.in_zero_point_b,
            &c.in_row_groups,
            &c.out_global_scale_columnwise};
}

// The case's call, with an address for each operand.
struct PlacedCall {
    qc_call call;
    std::deque<qc_tensor> tensors;
    std::vector<qc_operand> further;

    PlacedCall(const qc_call &unplaced, uintptr_t misalignment)
        : call(unplaced), further(call.operands, call.operands + call.operand_count) {
        auto place = [&](const qc_tensor *&tensor) {
            qc_tensor &placed = tensors.emplace_back(*tensor);
            placed.data = reinterpret_cast<void *>((1 + tensors.size()) * ADDRESS_STEP + misalignment);
            tensor = &placed;
        };
        for (const qc_tensor **field : tensor_fields(call))
            if (*field)
                place(*field);
        for (qc_operand &operand : further)
            place(operand.tensor);
        call.operands = further.empty() ? nullptr : further.data();
    }
};

// Empty if the call is refused as unsupported, or is launched within the limits.
std::string find_fault(const qc_call &call, int64_t *launched) {
    qc_error error = {};
    size_t bytes = 0;
    qc_status status = qc_cuda_workspace_bytes(&call, &bytes, &error);
    if (status == QC_UNSUPPORTED)
        return "";
    if (status != QC_OK ||
        qc_cuda_launch(&call, reinterpret_cast<void *>(ADDRESS_STEP), bytes, nullptr, &error) != QC_OK)
        return std::string("it fails: ") + error.message;
    *launched += paper_gpu.launches > 0;
    return paper_gpu.complaint;
}

// Gives the number of faults, and counts the launched calls for each GPU.
int try_case(const char *id, int64_t *launched) {
    qc_case *c = nullptr;
    qc_call call;
    qc_error error = {};
    int faults =
        qc_case_open(id, nullptr, 0, nullptr, &c, &error) != QC_OK || qc_case_call(c, &call, &error) != QC_OK;
    if (faults)
        printf("%s: %s\n", id, error.message);
    for (size_t gpu = 0; gpu < std::size(gpus) && !faults; gpu++)
        for (uintptr_t misalignment : MISALIGNMENTS) {
            paper_gpu = gpus[gpu];
            std::string fault = find_fault(PlacedCall(call, misalignment).call, &launched[gpu]);
            if (!fault.empty())
                printf("%s on sm_%d, %zu bytes off: %s\n", id, paper_gpu.capability, misalignment, fault.c_str());
            faults += !fault.empty();
        }
    qc_case_close(c);
    return faults;
}
} // namespace

int main(int count, char **arguments) {
    qc_lines ids = {};
    qc_error error = {};
    if (qc_sweep(count > 1 ? arguments[1] : "include full", nullptr, &ids, &error) != QC_OK) {
        puts(error.message);
        return 2;
    }
    int faults = 0;
    int64_t launched[std::size(gpus)] = {};
    for (size_t i = 0; i < ids.count; i++)
        faults += try_case(ids.items[i], launched);
    int64_t tried = ids.count * std::size(MISALIGNMENTS);
    for (size_t gpu = 0; gpu < std::size(gpus); gpu++) {
        printf("sm_%d launches %ld of %ld calls\n", gpus[gpu].capability, launched[gpu], tried);
        faults += launched[gpu] < tried * 3 / 4; // refusing is no way to pass
    }
    qc_lines_free(&ids);
    return faults != 0;
}
