/* Allocation, and how much of it a call may hope for. */
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>

#include "base/scope.h"

#define DATA_ALIGNMENT 256
#define HUGE_PAGE (INT64_C(2) << 20)

void *must_resize(void *memory, size_t count, size_t size) {
    forget_allocation(memory);
    void *resized = reallocarray(memory, count ? count : 1, size);
    if (resized && note_allocation(resized))
        return resized;
    free(resized ? resized : memory);
    abandon_scope();
}

void *must_allocate(size_t count, size_t size) {
    return memset(must_resize(NULL, count, size), 0, count * size);
}

char *must_copy(const char *string) {
    size_t size = strlen(string) + 1;
    return memcpy(must_resize(NULL, size, 1), string, size);
}

int64_t machine_memory_limit(void) {
    struct sysinfo machine;
    int64_t least = sysinfo(&machine) == 0 ? (int64_t)machine.totalram * machine.mem_unit : INT64_MAX;
    static const unsigned resources[] = {RLIMIT_AS, RLIMIT_DATA, RLIMIT_RSS};
    struct rlimit limit;
    for (size_t i = 0; i < COUNT_OF(resources); i++)
        if (getrlimit(resources[i], &limit) == 0 && limit.rlim_cur < (rlim_t)least)
            least = (int64_t)limit.rlim_cur;
    return least;
}

int64_t memory_limit(void) {
    return scope_memory_limit() > 0 ? scope_memory_limit() : machine_memory_limit();
}

bool fits_in_memory(const char *what, double bytes, qc_error *error) {
    double limit = (double)memory_limit();
    return bytes <= limit || FAIL(error, "%s would take about %.1f GB of memory, and this process may use %.1f GB",
                                  what, bytes * 1e-9, limit * 1e-9);
}

void *allocate_data(int64_t bytes, qc_error *error) {
    void *memory = NULL;
    /* Faulting a large tensor in by small pages takes longer than quantizing it. */
    bool large = bytes >= 4 * HUGE_PAGE;
    if (bytes < 0 || (large && bytes > memory_limit()) ||
        posix_memalign(&memory, large ? HUGE_PAGE : DATA_ALIGNMENT, (size_t)max_i64(bytes, 1)) != 0 ||
        !note_allocation(memory)) {
        free(memory);
        note_shortage();
        set_error(error, "not enough memory for %" PRId64 " bytes", bytes);
        return NULL;
    }
    if (large)
        madvise(memory, (size_t)bytes, MADV_HUGEPAGE); /* a refusal costs only speed */
    return memory;
}
