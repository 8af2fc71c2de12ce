// The native encoders as kernels, with one block of threads for each team.
#pragma once

#include <cuda_runtime_api.h>

#include <functional>

#include "base/types.hpp"
#include "gpu/kernels/decode/stream_table.hpp"
#include "gpu/kernels/encode/options.hpp"

namespace zj::cuda {

/// As `load_kernels`.
cudaError_t load_encoders();

/// `load` sums the table's input sizes, and `scratch` has at least `encode::scratch_size` bytes.
cudaError_t launch_encode(const encode::Options& options, const StreamLoad& load,
                          const EncodeTable& streams, Bytes scratch, cudaStream_t stream);
/// Likewise, and tells the name of each pass once it is in the stream, so that it can be timed.
cudaError_t launch_encode(const encode::Options& options, const StreamLoad& load,
                          const EncodeTable& streams, Bytes scratch, cudaStream_t stream,
                          const std::function<void(const char*)>& launched);

}  // namespace zj::cuda
