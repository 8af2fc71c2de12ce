// The native decoders as kernels, with one block of threads for each team.
#pragma once

#include <cuda_runtime_api.h>

#include "base/types.hpp"
#include "gpu/kernels/decode/load.hpp"
#include "gpu/kernels/decode/stream_table.hpp"

namespace zj::cuda {

/// As `load_kernels`.
cudaError_t load_decoders();

/// `scratch` has at least `decode::scratch_size` bytes.
cudaError_t launch_decode(const DecodeLoad& load, const StreamTable& streams, Bytes scratch,
                          cudaStream_t stream);

}  // namespace zj::cuda
