#include "trial/backend.h"

#include <dlfcn.h>
#include <quantcheck/format.h>
#include <strings.h>

#include "system/paths.h"

/* The modules of a build with CUDA. */
static const char *const modules[] = {"cuda", "cublaslt"};

strings backend_names(void) {
    strings names = {0};
    for (size_t i = 0; i < COUNT_OF(modules); i++)
        strings_add(&names, modules[i]);
    for (size_t i = 0; built_in_backend(i); i++)
        strings_add(&names, built_in_backend(i)->name);
    return names;
}

/* A module stays loaded until the process ends, since CUDA's runtime has work to do at exit. */
static qc_status load_module(const char *path, qc_status if_unloadable, qc_backend *api, qc_error *error) {
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!module) {
        set_error(error, "%s", dlerror());
        return if_unloadable;
    }
    const qc_backend *exported = dlsym(module, "quantcheck_backend");
    if (!exported || exported->size < offsetof(qc_backend, run) + sizeof exported->run) {
        set_error(error, "%s exports no `quantcheck_backend` that starts with QC_BACKEND_SIZES", path);
        return QC_INVALID;
    }
    memcpy(api, exported, (size_t)min_i64((int64_t)exported->size, sizeof *api));
    bool some_memory = api->allocate || api->release || api->upload || api->download;
    bool all_memory = api->allocate && api->release && api->upload && api->download;
    if (api->name && api->run && some_memory == all_memory)
        return QC_OK;
    set_error(error, "%s needs a name, a run function, and all or none of allocate, release, upload and download",
              path);
    return QC_INVALID;
}

/* They lie beside libquantcheck, whatever the system calls its folder for libraries. */
static qc_status load_own_module(const char *name, qc_backend *api, qc_error *error) {
    Dl_info library;
    char *folder = folder_of(dladdr(qc_format_at(0), &library) ? library.dli_fname : "");
    char *path = format_string("%squantcheck/%s.so", folder, name);
    set_error(error, "this quantcheck was built without CUDA");
    qc_status status = path_exists(path) ? load_module(path, QC_UNSUPPORTED, api, error) : QC_UNSUPPORTED;
    free(path);
    free(folder);
    return status;
}

static qc_status find_backend(const char *name, backend *found, qc_error *error) {
    if (strchr(name, '/') || ends_with(name, ".so")) {
        char *path = strchr(name, '/') ? must_copy(name) : join_path(".", name);
        qc_status status = load_module(path, QC_INVALID, &found->api, error);
        free(path);
        return status;
    }
    for (size_t i = 0; built_in_backend(i); i++)
        if (strcasecmp(built_in_backend(i)->name, name) == 0) {
            *found = (backend){*built_in_backend(i), .built_in = true, .is_fast_path = i > 0};
            return QC_OK;
        }
    for (size_t i = 0; i < COUNT_OF(modules); i++)
        if (strcasecmp(modules[i], name) == 0)
            return load_own_module(modules[i], &found->api, error);
    strings names = backend_names();
    fail_unknown(error, "backend", name, &names);
    set_error(error, "%s (a plug-in goes by its path, such as ./mine.so)", error->message);
    strings_free(&names);
    return QC_INVALID;
}

qc_status backend_open(const char *name, int device_index, backend *opened, qc_error *error) {
    *opened = (backend){0};
    qc_status status = find_backend(name, opened, error);
    if (status != QC_OK)
        return status;
    opened->on_host = !opened->api.allocate;
    if (opened->on_host)
        use_host_memory(&opened->api);
    opened->device = (qc_device){.size = sizeof(qc_device)};
    set_error(error, "it gave no reason");
    return opened->api.open ? opened->api.open(device_index, &opened->state, &opened->device, error) : QC_OK;
}

void backend_close(backend *open) {
    if (open->api.close)
        open->api.close(open->state);
}

static bool is_zero_beyond(const void *object, size_t known, size_t size) {
    for (size_t i = known; object && i < size; i++)
        if (((const uint8_t *)object)[i])
            return false;
    return true;
}

static bool knows_every_field(const qc_backend *api, const qc_call *call) {
    // clang-format off
    const qc_tensor *tensors[] = {
        call->in_x, call->in_amax, call->in_q, call->in_scale, call->in_global_scale, call->in_global_divisor,
        call->in_history, call->in_multiplier, call->out_x, call->out_q, call->out_scale, call->out_q_columnwise,
        call->out_scale_columnwise, call->out_global_scale, call->out_history, call->out_multiplier, call->in_a,
        call->in_b, call->in_c, call->in_scale_a, call->in_scale_b, call->in_alpha, call->in_bias, call->in_residual,
        call->in_groups, call->out_d};
    // clang-format on
    for (size_t i = 0; i < COUNT_OF(tensors); i++)
        if (!is_zero_beyond(tensors[i], api->tensor_size, sizeof(qc_tensor)))
            return false;
    return is_zero_beyond(call, api->call_size, sizeof *call) &&
           is_zero_beyond(call->recipe, api->recipe_size, sizeof *call->recipe) &&
           is_zero_beyond(call->gemm, api->gemm_size, sizeof *call->gemm) &&
           is_zero_beyond(call->arithmetic, api->arithmetic_size, sizeof *call->arithmetic);
}

qc_status backend_supports(const backend *open, const qc_call *call, qc_error *reason) {
    const qc_backend *api = &open->api;
    if (!knows_every_field(api, call)) {
        set_error(reason, "this case needs a field that is newer than the header that the backend was built with");
        return QC_UNSUPPORTED;
    }
    set_error(reason, "the backend gave no reason");
    return api->supports ? api->supports(open->state, call, reason) : QC_OK;
}

qc_status backend_time(const backend *open, const qc_call *const *calls, size_t count, double *seconds,
                       size_t samples, qc_error *error) {
    if (open->api.time)
        return open->api.time(open->state, calls, count, seconds, samples, error);
    qc_status status = QC_OK;
    for (size_t sample = 0; sample < samples && status == QC_OK; sample++) {
        double start = seconds_now();
        for (size_t i = 0; i < count && status == QC_OK; i++)
            status = open->api.run(open->state, calls[i], error);
        seconds[sample] = seconds_now() - start;
    }
    return status;
}
