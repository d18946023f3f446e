// The GEMMs that a call stands for: one, or one for each group that has outputs.
#pragma once

#include <vector>

#include "cublaslt/matmul.h"

// Also refuses what cuBLASLt has no way to express. With no data in the call, the pointers are aligned stand-ins.
qc_status list_products(const qc_call *call, std::vector<Operands> *products, qc_error *error);

bool is_grouped(const qc_call *call);
bool is_swiglu(const qc_call *call);
