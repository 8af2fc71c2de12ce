#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/types.hpp"
#include "codec/codec.hpp"
#include "format/metadata.hpp"

namespace zj {

/// What reads leave to placement, besides the chain's `order`. Each element needs only itself for
/// this, so any part of a chunk can be placed alone.
struct Placement {
  /// Of an element as placement takes it.
  std::uint64_t item_size = 0;
  /// As `CodecChain::swap_unit`. It is 1 where there are filters, which then reverse the bytes.
  std::uint32_t swap_unit = 1;
  FilterSteps filters;
};

/// What tools need to know of a codec, as in `zj_codec_traits`.
struct CodecTraits {
  std::string name;
  CodecKind kind;
  std::uint32_t flags = 0;
  /// Set if it makes a chunk one stream.
  std::optional<StreamCodec> stream;
};

inline constexpr std::size_t kMaxCodecs = 32;
inline constexpr int kMaxShardNesting = 8;

class Sharding;
struct CodecEntry;

/// An array's codecs, or those of a shard's inner chunks, validated once. Immutable and safe to use
/// from many threads. Errors state the cause and leave the key to the caller.
class CodecChain {
 public:
  /// Throws `unsupported` for a codec that the hook lacks too, naming it, and `metadata` for an
  /// invalid chain.
  explicit CodecChain(const ArrayMetadata& array);
  /// A chain inside a shard. `fill_value` is one element of the stage's data type.
  CodecChain(const std::vector<Extension>& codecs, Stage stage, ConstBytes fill_value);

  /// The transposes that only element-wise filters precede, as one permutation: dimension k of a
  /// decoded chunk is dimension `order()[k]` of the chunk that the chain was given. Placement
  /// undoes it.
  [[nodiscard]] const std::vector<int>& order() const { return order_; }
  /// If above 1, each run of this many decoded bytes is still reversed. Placement undoes it.
  [[nodiscard]] std::uint32_t swap_unit() const { return swap_unit_; }

  /// Set where only transposes come before `sharding_indexed` and nothing after it, so that inner
  /// chunks can be read one by one.
  [[nodiscard]] const Sharding* sharding() const { return sharding_; }
  [[nodiscard]] const Placement& placement() const { return placement_; }
  /// Does what `unpack` does. There is none if only the host can.
  [[nodiscard]] const std::optional<DecodeProgram>& decode_program() const { return program_; }
  /// For an encodable chain: does what `encode` does. There is none if only the host can.
  [[nodiscard]] std::optional<EncodeProgram> encode_program() const;
  /// Whether it has no more than a byte order, a shuffle, a compressor and checksums.
  [[nodiscard]] bool takes_any_values() const;

  /// In words, for a chain without `sharding`. Empty if it has a decode program.
  [[nodiscard]] std::string why_host_only() const;
  /// For a chain with a decode program: verifies the checksums and returns what they cover.
  [[nodiscard]] ConstBytes verify(ConstBytes stored) const;

  /// Decodes a whole chunk, of any chain, into `out`: exactly its elements, in C order of `shape`,
  /// subject to `swap_unit`. `shape` is the chunk's shape after the permutation `order`.
  void decode(ConstBytes stored, ShapeView shape, Bytes out, StringHeap& strings) const {
    decode_from(0, stored, shape, out, strings);
  }
  /// Likewise, but only as far as the elements that `placement` takes.
  void unpack(ConstBytes stored, ShapeView shape, Bytes out, StringHeap& strings) const {
    decode_from(placed_, stored, shape, out, strings);
  }

  /// Throws `unsupported` or `metadata`, naming the codec, unless every codec here and in any shard
  /// can encode as it is configured. What only encoders need never keeps a chain from decoding.
  void require_encodable() const;
  /// Whether a codec of this chain, outside any shard, changes values that it then decodes as they
  /// are, as `bitround` does. `sharding` then describes decoding only.
  [[nodiscard]] bool rounds() const;
  /// For an encodable chain with an encode program.
  [[nodiscard]] Compression compression() const;
  /// Encodes a whole chunk, of any encodable chain. `elements` are in C order of `shape`, as for
  /// `decode`, but in native byte order. The result may lie in them. A value that a codec cannot
  /// store is an `invalid_argument`, which is either thrown or the result's `misfit`.
  [[nodiscard]] Encoded encode(Bytes elements, ShapeView shape) const;
  /// For a chain with an encode program: adds the checksums that `verify` takes off.
  [[nodiscard]] Encoded add_checksums(ConstBytes compressed) const;
  /// How many bytes that adds.
  [[nodiscard]] std::uint64_t checksum_size() const;

  /// A JSON list of the codecs in v3 form, in encoding order, whichever version the array has.
  [[nodiscard]] const std::string& description() const { return description_; }

  /// Of each codec, with those of a shard's inner chunks before the shard's own.
  [[nodiscard]] const std::vector<CodecTraits>& traits() const { return traits_; }

  /// The stored size of a chunk whose shape is `shape` after the permutation `order`.
  [[nodiscard]] ByteCount encoded_size(ShapeView shape) const;

 private:
  /// These return the codec's kind, or nothing if they have left the chain as it was. They take
  /// from `later` the codecs that the hook applies with this one.
  std::optional<CodecKind> append_native(const Extension& codec, std::span<const Extension>& later,
                                         Stage& stage, ConstBytes fill_value);
  std::optional<CodecKind> append_hooked(const Extension& codec, std::span<const Extension>& later,
                                         Stage& stage);
  void append_registered(const Extension& codec, const CodecEntry& entry, Stage& stage);
  /// Makes the last codec the array-to-bytes one, if there is none yet and it can be.
  void end_array(Stage& stage);
  void append_transpose(const Json& configuration, Stage& stage);
  void append_bytes(const Json& configuration, Stage& stage);
  void append_sharding(const Json& configuration, const Stage& stage, ConstBytes fill_value);
  void add_step(std::shared_ptr<const Codec> step);
  /// Leaves the last of `steps_` to placement, if it can be.
  void try_to_place(std::span<const FilterStep> filter);
  [[nodiscard]] std::optional<DecodeProgram> find_program() const;
  void decode_from(std::size_t first, ConstBytes stored, ShapeView shape, Bytes out,
                   StringHeap& strings) const;

  std::size_t element_size_;
  std::vector<int> order_;
  /// `Stage::granule` after the permutation `order_`.
  Shape granule_;
  std::uint32_t swap_unit_ = 1;
  /// In encoding order. Codecs that decode to what they are given are left out.
  std::vector<std::shared_ptr<const Codec>> steps_;
  /// How many of the first `steps_` are left to placement.
  std::size_t placed_ = 0;
  Placement placement_;
  /// `steps_`, the codecs that only round, and the reversal that `swap_unit_` stands for.
  std::vector<std::shared_ptr<const Codec>> encoders_;
  std::vector<std::string> encoder_names_;
  /// The names of the steps that only the host decodes, joined by commas.
  std::string host_only_;
  bool sharded_ = false;
  const Sharding* sharding_ = nullptr;
  std::optional<DecodeProgram> program_;
  std::string description_;
  std::vector<CodecTraits> traits_;
};

/// The `sharding_indexed` codec. Its shapes are in the permuted space of the chain that holds it.
class Sharding final : public Codec {
 public:
  Sharding(const Json& configuration, const Stage& stage, std::vector<std::uint8_t> fill_value);

  [[nodiscard]] const Shape& chunk_shape() const { return chunk_shape_; }
  [[nodiscard]] const CodecChain& inner() const { return inner_; }

  /// Where the index lies in a shard of `shard_size` bytes that has `grid` inner chunks per
  /// dimension. Throws `corrupt_chunk` if the shard is too short to hold it.
  [[nodiscard]] ByteRange index_range(ShapeView grid, std::uint64_t shard_size) const;

  /// One entry per inner chunk, in C order, each checked to lie inside the shard or `kAbsent`.
  [[nodiscard]] std::vector<ByteRange> decode_index(ConstBytes stored, ShapeView grid,
                                                    std::uint64_t shard_size) const;

  /// `entries` are as `decode_index` gives them. The result owns its bytes.
  [[nodiscard]] Encoded encode_index(std::span<const ByteRange> entries, ShapeView grid) const;
  [[nodiscard]] std::uint64_t index_size(ShapeView grid) const;
  [[nodiscard]] bool index_at_end() const { return index_at_end_; }

  static constexpr ByteRange kAbsent{.offset = UINT64_MAX, .size = UINT64_MAX};

  [[nodiscard]] ByteCount encoded_size(ByteCount decoded, ShapeView shape) const override;
  ConstBytes decode(ConstBytes encoded, Output& out) const override;
  /// Leaves out the inner chunks that equal the fill value bit for bit.
  [[nodiscard]] Encoded encode(ConstBytes decoded, ShapeView shape) const override;
  void require_encodable(ByteCount decoded) const override;

 private:
  [[nodiscard]] Shape grid_of(ShapeView shard_shape) const;

  /// `Stage::order` where this codec stands.
  std::vector<int> order_;
  DataType data_type_;
  std::vector<std::uint8_t> fill_value_;
  Shape chunk_shape_;
  bool index_at_end_;
  CodecChain inner_;
  CodecChain index_;
};

}  // namespace zj
