// The op "ceiling", which benchmarks time beside a kernel: it reads in_x, writes out_q, and computes nothing.
// `batches`, from 0 to 2, picks how much each thread moves. The harness keeps the fastest.
#pragma once

#include "common/status.h"

bool is_ceiling(const qc_call *call);
qc_status launch_ceiling(const qc_call *call, cudaStream_t stream, qc_error *error);
