/* Text that is written piece by piece into a caller's buffer, and counted past its end. */
#ifndef QC_FORMULA_WRITER_H
#define QC_FORMULA_WRITER_H

#include <quantcheck/formula.h>

typedef struct qc_writer {
    char *text;
    size_t capacity, length;
} qc_writer;

static inline qc_writer qc_writer_into(char *text, size_t capacity) {
    if (capacity)
        *text = '\0';
    return (qc_writer){text, capacity, 0};
}

void qc_write(qc_writer *writer, const char *format, ...) __attribute__((format(printf, 2, 3)));
void qc_write_number(qc_writer *out, float number);
void qc_write_extent(qc_writer *out, qc_extent extent);

#endif
