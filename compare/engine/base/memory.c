/* Allocation, and how much of it this process may hope for. */
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/base.h"

#define DATA_ALIGNMENT 256
#define HUGE_PAGE (INT64_C(2) << 20)

void *must_resize(void *memory, size_t count, size_t size) {
    void *resized = reallocarray(memory, count ? count : 1, size);
    if (!resized) {
        fputs("quantcheck: out of memory\n", stderr);
        _Exit(EXIT_BAD_USAGE);
    }
    return resized;
}

void *must_allocate(size_t count, size_t size) {
    return memset(must_resize(NULL, count, size), 0, count * size);
}

char *must_copy(const char *string) {
    size_t size = strlen(string) + 1;
    return memcpy(must_resize(NULL, size, 1), string, size);
}

static int64_t least_limit;

/* A container or a Slurm job sets its limit on this process's control group, or on one above it. */
static void obey_group(const char *root, char *group, const char *name) {
    for (char *end = group + strcspn(group, "\n"); end; end = strrchr(group, '/')) {
        *end = '\0';
        char path[PATH_MAX];
        char digits[32] = "";
        snprintf(path, sizeof path, "%s%s/%s", root, group, name);
        FILE *file = fopen(path, "re");
        if (file && fgets(digits, sizeof digits, file) && strtoll(digits, NULL, 10) > 0)
            least_limit = min_i64(least_limit, strtoll(digits, NULL, 10));
        if (file)
            fclose(file);
    }
}

static void find_machine_limit(void) {
    least_limit = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    FILE *groups = fopen("/proc/self/cgroup", "re");
    for (char line[PATH_MAX]; groups && fgets(line, sizeof line, groups);) {
        char *controller = strstr(line, ":memory:");
        if (controller)
            obey_group("/sys/fs/cgroup/memory", controller + strlen(":memory:"), "memory.limit_in_bytes");
        else if (starts_with(line, "0::"))
            obey_group("/sys/fs/cgroup", line + strlen("0::"), "memory.max");
    }
    if (groups)
        fclose(groups);
}

static void find_limit(void) {
    find_machine_limit();
    static const unsigned resources[] = {RLIMIT_AS, RLIMIT_DATA, RLIMIT_RSS};
    struct rlimit limit;
    for (size_t i = 0; i < COUNT_OF(resources); i++)
        if (getrlimit(resources[i], &limit) == 0 && limit.rlim_cur < (rlim_t)least_limit)
            least_limit = (int64_t)limit.rlim_cur;
}

int64_t memory_limit(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_limit);
    return least_limit;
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
    if (bytes < 0 || bytes > memory_limit() ||
        posix_memalign(&memory, large ? HUGE_PAGE : DATA_ALIGNMENT, (size_t)max_i64(bytes, 1)) != 0) {
        set_error(error, "not enough memory for %" PRId64 " bytes", bytes);
        return NULL;
    }
    if (large)
        madvise(memory, (size_t)bytes, MADV_HUGEPAGE); /* a refusal costs only speed */
    return memory;
}
