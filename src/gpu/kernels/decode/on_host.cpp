#include "gpu/kernels/decode/on_host.hpp"

#include <cstring>
#include <memory>

#include "gpu/kernels/decode/decoders.hpp"

namespace zj::decode {

Outcome decode_on_host(DeviceCodec codec, ConstBytes input, Bytes output, Scratch scratch) {
  return with_decoder(codec, [&]<class Decoder>(Decoder) {
    // Shared memory starts with whatever was there before.
    const auto memory = std::make_unique_for_overwrite<typename Decoder::Memory>();
    std::memset(static_cast<void*>(memory.get()), 0xA5, sizeof(*memory));
    Team team;
    std::size_t size = 0;
    const Status status = decode_stream<Decoder>(team, *memory, input.data(), input.size(),
                                                 output.data(), output.size(), scratch, size);
    return Outcome{.status = status, .size = size};
  });
}

}  // namespace zj::decode
