// Turning failures into a qc_status and its message.
#pragma once

#include <cstdarg>
#include <cstdio>
#include <cuda_runtime.h>
#include <quantcheck/call.h>

__attribute__((format(printf, 3, 4))) inline qc_status report(qc_status status, qc_error *error, const char *format,
                                                              ...) {
    if (error) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(error->message, sizeof error->message, format, arguments);
        va_end(arguments);
    }
    return status;
}

inline qc_status cuda_status(cudaError_t result, const char *what, qc_error *error) {
    return result == cudaSuccess ? QC_OK : report(QC_FAILED, error, "%s: %s", what, cudaGetErrorString(result));
}

// A struct that is missing or has no size is left to the op that needs it.
template <class Struct>
qc_status refuse_newer_fields(const Struct *object, const char *name, qc_error *error) {
    if (object && object->size >= sizeof *object)
        for (uint64_t word : object->reserved)
            if (word)
                return report(QC_UNSUPPORTED, error,
                              "%s sets a field that is newer than this library, or was not zeroed", name);
    return QC_OK;
}

#define RETURN_UNLESS_OK(expression)                                                                               \
    do {                                                                                                           \
        qc_status returned_status = (expression);                                                                  \
        if (returned_status != QC_OK)                                                                              \
            return returned_status;                                                                                \
    } while (0)

// Needs `error` in scope.
#define RETURN_UNLESS_CUDA(expression) RETURN_UNLESS_OK(cuda_status((expression), #expression, error))
