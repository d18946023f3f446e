#include "base/base.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define DATA_ALIGNMENT 256
#define PIECE (INT64_C(1) << 16)

/* A message is one line, whatever names it quotes. */
static void flatten(char *message) {
    for (; *message; message++)
        if ((unsigned char)*message < ' ')
            *message = ' ';
}

void set_error(qc_error *error, const char *format, ...) {
    qc_error made;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(made.message, sizeof made.message, format, arguments);
    va_end(arguments);
    flatten(made.message);
    *error = made;
}

void add_context(qc_error *error, const char *format, ...) {
    char context[sizeof error->message / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    set_error(error, "%s: %s", context, error->message);
}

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

int64_t memory_limit(void) {
    int64_t bytes = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur < (rlim_t)bytes)
        return (int64_t)limit.rlim_cur;
    return bytes;
}

void *allocate_data(int64_t bytes, qc_error *error) {
    void *memory = NULL;
    if (bytes < 0 || bytes > memory_limit() ||
        posix_memalign(&memory, DATA_ALIGNMENT, (size_t)larger(bytes, 1)) != 0) {
        set_error(error, "not enough memory for %" PRId64 " bytes", bytes);
        return NULL;
    }
    return memory;
}

void parallel_copy(void *to, const void *from, int64_t bytes) {
#pragma omp parallel for if (bytes > PARALLEL_FROM)
    for (int64_t at = 0; at < bytes; at += PIECE)
        memcpy((char *)to + at, (const char *)from + at, (size_t)smaller(PIECE, bytes - at));
}

void parallel_fill(void *to, uint8_t byte, int64_t bytes) {
#pragma omp parallel for if (bytes > PARALLEL_FROM)
    for (int64_t at = 0; at < bytes; at += PIECE)
        memset((char *)to + at, byte, (size_t)smaller(PIECE, bytes - at));
}

bool parallel_equal(const void *a, const void *b, int64_t bytes) {
    int differs = 0;
#pragma omp parallel for reduction(| : differs) if (bytes > PARALLEL_FROM)
    for (int64_t at = 0; at < bytes; at += PIECE)
        differs |= memcmp((const char *)a + at, (const char *)b + at, (size_t)smaller(PIECE, bytes - at)) != 0;
    return !differs;
}

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

void sort_doubles(double *values, size_t count) {
    qsort(values, count, sizeof *values, compare_doubles);
}

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}
