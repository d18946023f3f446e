/* What every part of the harness uses: errors, allocation and sizes. */
#ifndef BASE_H
#define BASE_H

#include <bits.h>
#include <inttypes.h>
#include <quantcheck/call.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

#ifdef __x86_64__
#define VECTORISED __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define VECTORISED
#endif

/* Below this many bytes or elements, waking the threads costs more than they save. */
#define PARALLEL_FROM (1 << 18)

void set_error(qc_error *error, const char *format, ...) PRINTF_LIKE(2);

/* Puts "context: " before the message that is already there. */
void add_context(qc_error *error, const char *format, ...) PRINTF_LIKE(2);

/* For `return FAIL(error, ...)` in functions that return whether they succeeded. */
#define FAIL(error, ...) (set_error(error, __VA_ARGS__), false)
#define FAIL_WITHIN(error, ...) (add_context(error, __VA_ARGS__), false)

/* For bookkeeping, whose size no input controls much. When memory runs out, these abandon the scope. */
void *must_allocate(size_t count, size_t size) __attribute__((returns_nonnull));
void *must_resize(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
char *must_copy(const char *string) __attribute__((returns_nonnull));

/* For tensors. Aligned, not zeroed, and NULL with a message when memory runs out. */
void *allocate_data(int64_t bytes, qc_error *error);

/* The least of the machine's memory and `ulimit -v`, `-d` and `-m`. */
int64_t machine_memory_limit(void);

/* The scope's, or else the machine's. */
int64_t memory_limit(void);
bool fits_in_memory(const char *what, double bytes, qc_error *error);

void parallel_copy(void *to, const void *from, int64_t bytes);
void parallel_fill(void *to, uint8_t byte, int64_t bytes);
bool parallel_equal(const void *a, const void *b, int64_t bytes);

void sort_doubles(double *values, size_t count);

double seconds_now(void);

static inline bool same(const char *a, const char *b) {
    return a && b && strcmp(a, b) == 0;
}

static inline bool starts_with(const char *string, const char *prefix) {
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

static inline bool ends_with(const char *string, const char *suffix) {
    return strlen(string) >= strlen(suffix) && same(string + strlen(string) - strlen(suffix), suffix);
}

static inline bool ends_with_any_case(const char *string, const char *suffix) {
    return strlen(string) >= strlen(suffix) && strcasecmp(string + strlen(string) - strlen(suffix), suffix) == 0;
}

#endif
