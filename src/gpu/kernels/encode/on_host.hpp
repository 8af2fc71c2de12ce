// The GPU's encoders, run on the host one thread after another. They are slow there, and for tests.
#pragma once

#include "base/types.hpp"
#include "gpu/kernels/decode/stream_table.hpp"
#include "gpu/kernels/encode/options.hpp"

namespace zj::encode {

/// Gives the same bytes as a GPU.
void encode_on_host(const Options& options, const StreamLoad& load, const EncodeTable& streams,
                    Bytes scratch);

}  // namespace zj::encode
