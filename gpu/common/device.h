// The part of a backend that any CUDA library needs: a device, a stream, memory and timing.
#pragma once

#include <quantcheck/backend.h>

#include "common/status.h"

struct Device {
    cudaStream_t stream;
    void *workspace;
    size_t workspace_bytes;
    int major, minor;
    char *staging;       // page-locked, for small copies
    size_t staged_bytes; // of it, which copies in the stream may still be reading
};

using Enqueue = qc_status (*)(void *state, const qc_call *call, qc_error *error);

// A backend's state starts with its Device, so the functions below serve as qc_backend's as they are.
qc_status device_open(int index, Device *device, qc_device *description, qc_error *error);
void device_close(Device *device);
qc_status device_reserve_workspace(Device *device, size_t bytes, qc_error *error);

qc_status device_allocate(void *state, size_t bytes, void **memory, qc_error *error);
void device_release(void *state, void *memory);
qc_status device_upload(void *state, void *to, const void *from, size_t bytes, qc_error *error);
qc_status device_download(void *state, void *to, const void *from, size_t bytes, qc_error *error);
qc_status device_fill(void *state, void *to, uint8_t byte, size_t bytes, qc_error *error);
qc_status device_pin(void *state, void *host, size_t bytes, int pinned, qc_error *error);

// Captures the calls in a graph, and times its replays with events.
qc_status device_time(void *state, Enqueue enqueue, const qc_call *const *calls, size_t count, double *seconds,
                      size_t samples, qc_error *error);
