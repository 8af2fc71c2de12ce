// A GPU made of host memory, so that tests without one run the real waves and kernel arithmetic.
// Only a build with tests holds it.
#pragma once

#include "gpu/cuda/gpu.hpp"

namespace zj {

/// Whether ZARRJET_EMULATE_GPU is 1.
bool emulation_requested();

/// How many elements the placement kernels of all emulated GPUs have written.
std::uint64_t emulated_placements();

/// Where nvCOMP is to be used, the formats' own libraries stand for it, and it has nvCOMP's needs.
OpenGpu open_emulated_gpu(NvcompUse use = {});

}  // namespace zj
