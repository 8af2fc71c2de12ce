// A GPU made of host memory, so that tests without one run the real waves and kernel arithmetic.
// Only a build with tests holds it.
#pragma once

#include "gpu/cuda/gpu.hpp"

namespace zj {

/// Whether ZARRJET_EMULATE_GPU is 1.
bool emulation_requested();

/// With `like_nvcomp`, the formats' own libraries decode, and it has nvCOMP's needs.
OpenGpu open_emulated_gpu(bool like_nvcomp = false);

}  // namespace zj
