#ifndef QC_ERROR_H
#define QC_ERROR_H

#include <quantcheck/call.h>

/* Writes the message, if there is somewhere to write it. */
void qc_describe(qc_error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

#define REFUSE(error, ...) (qc_describe(error, __VA_ARGS__), (qc_status)QC_INVALID)

/* Returns from the calling function unless the status is QC_OK. */
#define TRY(expression)                                                                                            \
    do {                                                                                                           \
        qc_status tried = (expression);                                                                            \
        if (tried != QC_OK)                                                                                        \
            return tried;                                                                                          \
    } while (0)

#endif
