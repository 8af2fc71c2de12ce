// What the targets for chunks share: chains, and a comparison of the two ways to decode a chunk.
#pragma once

#include "codec/chain.hpp"
#include "codec/framing/blosc_frame.hpp"
#include "target.hpp"

namespace zj::fuzz {

inline constexpr std::uint8_t kChunkFill = 0xEE;

/// For chunks of uint8. `codecs` are the items of a v3 list.
CodecChain chain_of(std::string_view codecs, const Shape& granule);

/// The chunk's `size` bytes as the host decodes them, or nothing if it finds them corrupt.
std::optional<Data> decode_on_host(const CodecChain& chain, ConstBytes stored, ShapeView shape,
                                   std::size_t size);

/// Decodes a chunk of `size` bytes on the host, and as a GPU would: by its framing, here with the
/// reference libraries. Whatever the second way accepts must be what the first gives. Returns that.
std::optional<Data> decode_both_ways(const CodecChain& chain, ConstBytes stored, std::size_t size);

/// A Blosc block likewise. `expected` is what the host made of it.
void check_block_framing(const BloscHeader& header, ConstBytes stored, std::size_t size,
                         const std::optional<Data>& expected);

}  // namespace zj::fuzz
