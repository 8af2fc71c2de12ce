#pragma once

#include "gpu/kernels/decode/blosclz.hpp"
#include "gpu/kernels/decode/deflate.hpp"
#include "gpu/kernels/decode/lz4.hpp"
#include "gpu/kernels/decode/snappy.hpp"
#include "gpu/kernels/decode/zstd.hpp"

namespace zj::decode {

/// Calls `visit` with the decoder of a codec. Each has the `Memory` that a team shares, and
/// `decode`.
auto with_decoder(DeviceCodec codec, auto visit) {
  switch (codec) {
    case DeviceCodec::lz4:
      return visit(Lz4{});
    case DeviceCodec::snappy:
      return visit(Snappy{});
    case DeviceCodec::deflate:
      return visit(Deflate{});
    case DeviceCodec::blosclz:
      return visit(Blosclz{});
    case DeviceCodec::zstd:
      break;
  }
  return visit(Zstd{});
}

/// `size` is meaningful only after a success.
template <class Decoder>
ZJ_TEAM Status decode_stream(Team& team, typename Decoder::Memory& memory, const std::uint8_t* from,
                             std::size_t input_size, std::uint8_t* to, std::size_t capacity,
                             Scratch scratch, std::size_t& size) {
  if (input_size > kLargestStream) return Status::too_long;
  const Input input{.data = from, .size = static_cast<std::uint32_t>(input_size)};
  Output output{
      .data = to,
      .capacity = static_cast<std::uint32_t>(least<std::size_t>(capacity, kLargestStream))};
  const Status status = Decoder::decode(team, memory, input, output, scratch);
  size = output.size;
  return status;
}

}  // namespace zj::decode
