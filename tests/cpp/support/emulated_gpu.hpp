// A GPU made of host memory, so that tests without one run the real waves and kernel arithmetic.
// Only a build with tests holds it.
#pragma once

#include "cuda/gpu.hpp"

namespace zj {

/// Whether ZARRJET_EMULATE_GPU is 1.
bool emulation_requested();

OpenGpu open_emulated_gpu();

}  // namespace zj
