#include "worker/modules.h"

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

bool names_plugin(const char *name) {
    return strchr(name, '/') || ends_with(name, ".so");
}

/* A module stays loaded until the process ends, since CUDA's runtime has work to do at exit. */
static qc_status load_module(const char *path, qc_status if_unloadable, const qc_backend **api, qc_error *error) {
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!module) {
        set_error(error, "%s", dlerror());
        return if_unloadable;
    }
    if ((*api = dlsym(module, "quantcheck_backend")))
        return QC_OK;
    set_error(error, "%s exports no `quantcheck_backend` that starts with QC_BACKEND_SIZES", path);
    return QC_INVALID;
}

/* They lie beside libquantcheck, whatever the system calls its folder for libraries. */
static qc_status load_own_module(const char *name, const qc_backend **api, qc_error *error) {
    Dl_info library;
    char *folder = folder_of(dladdr(qc_format_at(0), &library) ? library.dli_fname : "");
    char *path = format_string("%squantcheck/%s.so", folder, name);
    set_error(error, "this quantcheck was built without CUDA");
    qc_status status = path_exists(path) ? load_module(path, QC_UNSUPPORTED, api, error) : QC_UNSUPPORTED;
    free(path);
    free(folder);
    return status;
}

static qc_status find_backend(const char *name, const qc_backend **api, qc_error *error) {
    if (names_plugin(name)) {
        char *path = strchr(name, '/') ? must_copy(name) : join_path(".", name);
        qc_status status = load_module(path, QC_INVALID, api, error);
        free(path);
        return status;
    }
    for (size_t i = 0; built_in_backend(i); i++)
        if (strcasecmp(built_in_backend(i)->name, name) == 0) {
            *api = built_in_backend(i);
            return QC_OK;
        }
    for (size_t i = 0; i < COUNT_OF(modules); i++)
        if (strcasecmp(modules[i], name) == 0)
            return load_own_module(modules[i], api, error);
    strings names = backend_names();
    fail_unknown(error, "backend", name, &names);
    set_error(error, "%s (a plug-in goes by its path, such as ./mine.so)", error->message);
    strings_free(&names);
    return QC_INVALID;
}

qc_status open_named_backend(const char *name, int device_index, backend *b, qc_error *error) {
    const qc_backend *api = NULL;
    /* Loading runs a module's own code, which is where -ffast-math sets flush-to-zero. */
    enter_backend(b);
    qc_status status = find_backend(name, &api, error);
    leave_backend(b);
    for (size_t i = 0; i < COUNT_OF(modules); i++)
        b->leaves_float_modes |= strcasecmp(modules[i], name) == 0;
    if (status == QC_OK && (status = backend_open(b, api, device_index, error)) == QC_INVALID && !b->device.size)
        add_context(error, "%s", name);
    return status;
}
