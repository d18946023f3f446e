// A stand-in for the CUDA runtime that runs nothing, and holds each request to the limits in NVIDIA's manuals.
#pragma once

#include <cstdint>
#include <string>

struct PaperGpu {
    int capability, multiprocessors;
    size_t most_shared_bytes; // of a block
    int64_t launches;
    std::string complaint; // the last broken limit
};

extern PaperGpu paper_gpu;
