#include "trial/backend.h"

#include "base/float_modes.h"

void enter_backend(const backend *b) {
    if (b->watch)
        b->watch(true);
    if (!b->leaves_float_modes)
        return_float_modes();
}

void leave_backend(const backend *b) {
    if (!b->leaves_float_modes)
        take_float_modes();
    if (b->watch)
        b->watch(false);
}

static bool read_api(qc_backend *api, const qc_backend *given, qc_error *error) {
    if (given->size < offsetof(qc_backend, run) + sizeof given->run)
        return FAIL(error, "a backend starts with QC_BACKEND_SIZES");
    memcpy(api, given, given->size < sizeof *api ? given->size : sizeof *api);
    bool some_memory = api->allocate || api->release || api->upload || api->download;
    bool all_memory = api->allocate && api->release && api->upload && api->download;
    return (api->name && some_memory == all_memory) ||
           FAIL(error, "a backend needs a name, and all or none of allocate, release, upload and download");
}

qc_status backend_open(backend *b, const qc_backend *api, int device_index, qc_error *error) {
    if (!read_api(&b->api, api, error) ||
        !(b->api.run || b->run_operands || FAIL(error, "a backend needs a run function")))
        return QC_INVALID;
    b->on_host = !b->api.allocate;
    if (b->on_host)
        use_host_memory(&b->api);
    b->device = (qc_device){.size = sizeof(qc_device)};
    set_error(error, "it gave no reason");
    enter_backend(b);
    qc_status status = b->api.open ? b->api.open(device_index, &b->state, &b->device, error) : QC_OK;
    leave_backend(b);
    b->built_in = b->run_operands ? NULL : built_in_code(api, b->state);
    b->leaves_float_modes |= b->built_in != NULL;
    return status;
}

void backend_close(backend *b) {
    if (!b->api.close)
        return;
    enter_backend(b);
    b->api.close(b->state);
    leave_backend(b);
}

static bool is_zero_beyond(const void *object, size_t known, size_t size) {
    for (size_t i = known; object && i < size; i++)
        if (((const uint8_t *)object)[i])
            return false;
    return true;
}

static bool knows_every_field(const qc_backend *api, const qc_call *call, const operands *set) {
    for (size_t i = 0; set && i < set->count; i++)
        if (!is_zero_beyond(&set->items[i].tensor, api->tensor_size, sizeof(qc_tensor)))
            return false;
    return is_zero_beyond(call, api->call_size, sizeof *call) &&
           is_zero_beyond(call->recipe, api->recipe_size, sizeof *call->recipe) &&
           is_zero_beyond(call->gemm, api->gemm_size, sizeof *call->gemm) &&
           is_zero_beyond(call->arithmetic, api->arithmetic_size, sizeof *call->arithmetic);
}

qc_status backend_supports(const backend *b, const qc_call *call, const operands *set, qc_error *reason) {
    const qc_backend *api = &b->api;
    if (!knows_every_field(api, call, set)) {
        set_error(reason, "this case needs a field that is newer than the header that the backend was built with");
        return QC_UNSUPPORTED;
    }
    set_error(reason, "the backend gave no reason");
    return api->supports ? api->supports(b->state, call, reason) : QC_OK;
}

qc_status backend_run(const backend *b, const test_case *c, const operands *staged, qc_error *error) {
    qc_call call = bind_call(c, staged);
    set_error(error, "the backend gave no reason");
    return b->run_operands ? b->run_operands(b, c, staged, error) : b->api.run(b->state, &call, error);
}

bool is_fast_path(const backend *b) {
    return b->built_in && b->built_in->is_fast;
}

/* The CPU code is always judged by its other half. */
oracle oracle_for(const backend *b, const operands *set) {
    return b->built_in ? (oracle){!b->built_in->is_fast, qc_best_isa()} : quickest_oracle(set);
}
