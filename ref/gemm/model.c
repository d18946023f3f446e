#include <quantcheck/gemm.h>

#include "bits.h"

#define BLOCK(length, fraction_bits, result_bits, lowest_exponent)                                                 \
    { length, fraction_bits, result_bits, lowest_exponent, 1 }
#define NONE                                                                                                       \
    { 0 }
#define UNBOUNDED (-600) /* below the exponent of any scaled product */
#define ANY_BLOCK BLOCK(32, 25, 23, UNBOUNDED)

// clang-format off
static const qc_model models[] = {
    {"volta", QC_MODEL_TENSOR_CORE, NONE, BLOCK(4, 23, 23, -131), NONE, "captures from a V100"},
    {"ampere", QC_MODEL_TENSOR_CORE, NONE, BLOCK(8, 24, 23, -132), NONE, "captures from an A100"},
    {"ada", QC_MODEL_TENSOR_CORE, BLOCK(16, 13, 13, -132), BLOCK(8, 24, 23, -132), NONE, "captures from an Ada GPU"},
    {"hopper", QC_MODEL_TENSOR_CORE, BLOCK(32, 13, 13, -133), BLOCK(16, 25, 23, -133), NONE,
     "captures from an H100 and an H200"},
    {"blackwell", QC_MODEL_TENSOR_CORE, BLOCK(32, 25, 23, -133), BLOCK(16, 25, 23, -133), {64, 35, 23, -139, 16},
     "captures from a B200 for 16-bit inputs; papers alone for FP8, MX and NVFP4"},
    {"hopper-mma-sync", QC_MODEL_MMA_SYNC, BLOCK(16, 25, 23, -133), BLOCK(16, 25, 23, -133), NONE,
     "captures from an H100"},
    {"blackwell-mma-sync", QC_MODEL_MMA_SYNC, BLOCK(16, 25, 23, -133), BLOCK(16, 25, 23, -133), NONE,
     "captures from a B200"},
    {"fma", QC_MODEL_FMA, NONE, NONE, NONE, "a definition"},
    {"exact", QC_MODEL_EXACT, NONE, NONE, NONE, "a definition"},
    {"hopper-mma-chain", QC_MODEL_MMA_CHAIN, BLOCK(16, 25, 23, -133), BLOCK(16, 25, 23, -133), NONE,
     "a capture of a Triton kernel on Hopper"},
    {"cdna2", QC_MODEL_CDNA2, NONE, BLOCK(16, 23, 23, -126), NONE, "a simulator, not hardware", .drops_subnormals = 1},
    {"cdna3", QC_MODEL_CDNA3, BLOCK(16, 24, 23, UNBOUNDED), BLOCK(8, 24, 23, UNBOUNDED), NONE,
     "a simulator, not hardware"},
};

static const qc_model templates[] = {
    {QC_CUSTOM_MODEL, QC_MODEL_TENSOR_CORE, ANY_BLOCK, ANY_BLOCK, ANY_BLOCK, "your keys"},
    {QC_OWN_MODEL, QC_MODEL_OWN, ANY_BLOCK, ANY_BLOCK, ANY_BLOCK, "your C function"},
};
// clang-format on

const qc_model *qc_model_at(size_t index) {
    return index < COUNT_OF(models) ? &models[index] : NULL;
}

const qc_model *qc_model_find(const char *name) {
    for (size_t i = 0; name && i < COUNT_OF(models); i++)
        if (strcmp(models[i].name, name) == 0)
            return &models[i];
    for (size_t i = 0; name && i < COUNT_OF(templates); i++)
        if (strcmp(templates[i].name, name) == 0)
            return &templates[i];
    return NULL;
}
