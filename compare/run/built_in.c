/* The backends that run on the CPU, and host memory in the place of a device's. */
#include <omp.h>
#include <quantcheck/fast.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "run/backend.h"

/* Rows gigabytes apart need their addresses but not the memory between them. */
#define SPARSE_FROM (INT64_C(1) << 30)
#define HEADER_BYTES 256

static qc_status open_with(qc_isa isa, void **state, qc_device *device, qc_error *error) {
    static qc_isa choices[] = {QC_ISA_PORTABLE, QC_ISA_AVX2, QC_ISA_AVX512};
    if (isa > qc_best_isa()) {
        set_error(error, "this processor has no %s", qc_isa_name(isa));
        return QC_UNSUPPORTED;
    }
    *state = &choices[isa];
    int threads = omp_get_max_threads();
    snprintf(device->name, sizeof device->name, "CPU (%s, %d thread%s)", qc_isa_name(isa), threads,
             threads == 1 ? "" : "s");
    device->cache_bytes = larger(sysconf(_SC_LEVEL3_CACHE_SIZE), 0);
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
    return qc_fast_run(call, *(const qc_isa *)state, error);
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

static qc_status host_allocate(void *state, size_t bytes, void **memory, qc_error *error) {
    (void)state;
    size_t total = bytes + HEADER_BYTES;
    void *block = total < SPARSE_FROM ? allocate_data((int64_t)total, error)
                                      : mmap(NULL, total, PROT_READ | PROT_WRITE,
                                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (!block || block == MAP_FAILED) {
        set_error(error, "the host has no room for %zu more bytes", bytes);
        return QC_UNSUPPORTED;
    }
    *(size_t *)block = total;
    *memory = (char *)block + HEADER_BYTES;
    return QC_OK;
}

static void host_release(void *state, void *memory) {
    (void)state;
    size_t *block = (size_t *)((char *)memory - HEADER_BYTES);
    if (*block < SPARSE_FROM)
        free(block);
    else
        munmap(block, *block);
}

static qc_status host_copy(void *state, void *to, const void *from, size_t bytes, qc_error *error) {
    (void)state, (void)error;
    parallel_copy(to, from, (int64_t)bytes);
    return QC_OK;
}

static qc_status host_fill(void *state, void *to, uint8_t byte, size_t bytes, qc_error *error) {
    (void)state, (void)error;
    parallel_fill(to, byte, (int64_t)bytes);
    return QC_OK;
}

void use_host_memory(qc_backend *api) {
    api->allocate = host_allocate;
    api->release = host_release;
    api->upload = api->download = host_copy;
    api->fill = host_fill;
    api->pin = NULL;
}
