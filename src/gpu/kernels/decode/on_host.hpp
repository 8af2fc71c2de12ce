// The GPU's decoders, run on the host one thread after another. They are slow there, and for tests.
#pragma once

#include <cstddef>

#include "base/types.hpp"
#include "gpu/kernels/decode/stream.hpp"

namespace zj::decode {

struct Outcome {
  Status status;
  std::size_t size;
};

Outcome decode_on_host(DeviceCodec codec, ConstBytes input, Bytes output, Scratch scratch);

}  // namespace zj::decode
