/* The backends that run on the CPU. */
#include <omp.h>
#include <quantcheck/fast.h>
#include <stdio.h>
#include <unistd.h>

#include "trial/backend.h"

static qc_status open_with(qc_isa isa, void **state, qc_device *device, qc_error *error) {
    static const oracle choices[] = {{true, QC_ISA_PORTABLE}, {true, QC_ISA_AVX2}, {true, QC_ISA_AVX512}};
    if (isa > qc_best_isa()) {
        set_error(error, "this processor has no %s", qc_isa_name(isa));
        return QC_UNSUPPORTED;
    }
    *state = (void *)&choices[isa];
    int threads = omp_get_max_threads();
    snprintf(device->name, sizeof device->name, "CPU (%s, %d thread%s)", qc_isa_name(isa), threads,
             threads == 1 ? "" : "s");
    device->cache_bytes = max_i64(sysconf(_SC_LEVEL3_CACHE_SIZE), 0);
    return QC_OK;
}

#define OPENER(name, isa)                                                                                          \
    static qc_status name(int index, void **state, qc_device *device, qc_error *error) {                           \
        (void)index;                                                                                               \
        return open_with(isa, state, device, error);                                                               \
    }

OPENER(open_best, qc_best_isa())
OPENER(open_portable, QC_ISA_PORTABLE)
OPENER(open_avx2, QC_ISA_AVX2)
OPENER(open_avx512, QC_ISA_AVX512)

static qc_status run_fast(void *state, const qc_call *call, qc_error *error) {
    return qc_fast_run(call, ((const oracle *)state)->isa, error);
}

static qc_status run_scalar(void *state, const qc_call *call, qc_error *error) {
    (void)state;
    return qc_run(call, error);
}

const qc_backend *built_in_backend(size_t index) {
    static const qc_backend backends[] = {
        {QC_BACKEND_SIZES, "reference", "the scalar reference", 1, .run = run_scalar},
        {QC_BACKEND_SIZES, "cpu", "OpenMP, with the best vector instructions here", 1, open_best, .run = run_fast},
        {QC_BACKEND_SIZES, "cpu-portable", "OpenMP, in portable C", 1, open_portable, .run = run_fast},
        {QC_BACKEND_SIZES, "cpu-avx2", "OpenMP and AVX2", 1, open_avx2, .run = run_fast},
        {QC_BACKEND_SIZES, "cpu-avx512", "OpenMP and AVX-512", 1, open_avx512, .run = run_fast},
    };
    return index < COUNT_OF(backends) ? &backends[index] : NULL;
}

const oracle *built_in_code(const qc_backend *api, const void *state) {
    static const oracle scalar = {false};
    return api->run == run_scalar ? &scalar : api->run == run_fast ? state : NULL;
}
