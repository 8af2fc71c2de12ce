// nvCOMP's container, which KvikIO's `nvcomp_LZ4` and `nvcomp_Snappy` stored: a header, a table,
// and a bare stream for each piece of the chunk.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "base/types.hpp"
#include "codec/streams.hpp"

namespace zj {

struct NvcompContainer {
  /// `lz4` or `snappy`.
  StreamCodec codec;
  std::uint64_t decoded_size;
  std::uint64_t piece_size;
  /// One for each piece, in decoded order. They lie inside the bytes that were parsed.
  std::vector<ByteRange> streams;

  /// Where a piece lies in the decoded chunk.
  [[nodiscard]] ByteRange piece(std::size_t index) const {
    const std::uint64_t offset = index * piece_size;
    return {.offset = offset, .size = std::min(piece_size, decoded_size - offset)};
  }
};

/// Throws `corrupt_chunk`.
NvcompContainer parse_nvcomp_container(ConstBytes stored);

}  // namespace zj
