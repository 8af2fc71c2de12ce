#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/types.hpp"
#include "format/metadata.hpp"

namespace zj {

enum class Compressor : std::uint8_t { none, blosc, zstd, lz4, gzip, zlib };

/// A chain of the form: transposes, `bytes`, at most one shuffle filter, at most one compressor,
/// any checksums. Its streams can be found and decoded without running the chain.
struct Layout {
  Compressor compressor = Compressor::none;
  /// The element size of a shuffle filter over the whole chunk; 1 where there is none.
  std::uint32_t shuffle = 1;
  bool checksummed = false;
};

/// Owns the bytes that decoded `StringRef`s point into.
using StringHeap = std::vector<std::shared_ptr<const void>>;

class Sharding;

/// An array's codecs, or those of a shard's inner chunks, validated once. Immutable and safe to use
/// from many threads. Errors state the cause and leave the key to the caller.
class CodecChain {
 public:
  /// Throws `unsupported` for an unknown codec, naming it, and `metadata` for an invalid chain.
  explicit CodecChain(const ArrayMetadata& array);

  /// The leading transposes as one permutation: dimension k of a decoded chunk is dimension
  /// `order()[k]` of the chunk that the chain was given. Placement undoes it.
  [[nodiscard]] const std::vector<int>& order() const;
  /// If above 1, each run of this many decoded bytes is still reversed. Placement undoes it.
  [[nodiscard]] std::uint32_t swap_unit() const;

  /// Set where only transposes come before `sharding_indexed` and nothing after it, so that inner
  /// chunks can be read one by one.
  [[nodiscard]] const Sharding* sharding() const;
  [[nodiscard]] const std::optional<Layout>& layout() const;

  /// For a chain with a layout: verifies the checksums and returns what they cover.
  [[nodiscard]] ConstBytes verify(ConstBytes stored) const;

  /// Decodes a whole chunk, of any chain, into `out`: exactly its elements, in C order of `shape`,
  /// subject to `swap_unit`. `shape` is the chunk's shape after the permutation `order`.
  void decode(ConstBytes stored, ShapeView shape, Bytes out, StringHeap& strings) const;

  /// A JSON list of the codecs in v3 form, in encoding order, whichever version the array has.
  [[nodiscard]] const std::string& description() const;
};

/// The `sharding_indexed` codec. Its shapes are in the permuted space of the chain that holds it.
class Sharding {
 public:
  [[nodiscard]] const Shape& chunk_shape() const;
  [[nodiscard]] const CodecChain& inner() const;

  /// Where the index lies in a shard of `shard_size` bytes that has `grid` inner chunks per
  /// dimension. Throws `corrupt_chunk` if the shard is too short to hold it.
  [[nodiscard]] ByteRange index_range(ShapeView grid, std::uint64_t shard_size) const;

  /// One entry per inner chunk, in C order, each checked to lie inside the shard or `kAbsent`.
  [[nodiscard]] std::vector<ByteRange> decode_index(ConstBytes stored, ShapeView grid,
                                                    std::uint64_t shard_size) const;

  static constexpr ByteRange kAbsent{.offset = UINT64_MAX, .size = UINT64_MAX};
};

}  // namespace zj
