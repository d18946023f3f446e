/* Host memory in the place of a device's. */
#include <sys/mman.h>

#include "trial/backend.h"

/* Rows gigabytes apart need their addresses but not the memory between them. */
#define SPARSE_FROM (INT64_C(1) << 30)
#define HEADER_BYTES 256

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
