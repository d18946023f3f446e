/* Settling a GEMM's arithmetic before it runs. */
#ifndef DECLARE_H
#define DECLARE_H

#include "cases/case.h"
#include "system/json.h"
#include "trial/backend.h"

/* Asks the backend what it will do with `call`, which points into `c`. Keys that the case names bind, and the rest
 * are written into it. The result records them, and the kernel's name. */
qc_status take_declaration(const backend *b, const qc_call *call, test_case *c, json_t *result, qc_error *error);

#endif
