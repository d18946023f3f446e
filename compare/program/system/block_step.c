#include "system/block_step.h"

#include <dlfcn.h>
#include <fenv.h>

#include "product/product.h"
#include "system/paths.h"

bool load_block_step(const char *path, qc_block_step *step, qc_error *error) {
    *step = NULL;
    if (!path || !*path)
        return true;
    char *whole = strchr(path, '/') ? must_copy(path) : join_path(".", path);
    /* A library that was built with -ffast-math sets flush-to-zero as it loads. */
    fenv_t ours;
    fegetenv(&ours);
    void *library = dlopen(whole, RTLD_NOW | RTLD_LOCAL);
    fesetenv(&ours);
    free(whole);
    if (!library)
        return FAIL(error, "--step: %s", dlerror());
    *step = (qc_block_step)dlsym(library, "quantcheck_block_step");
    return *step || FAIL(error, "--step: %s exports no `quantcheck_block_step`", path);
}

void lend_block_step(test_case *c, qc_block_step step) {
    char *model = case_value(c, "model");
    if (same(model, QC_OWN_MODEL))
        edit_product(c)->arithmetic.datapath.step = step;
    free(model);
}
