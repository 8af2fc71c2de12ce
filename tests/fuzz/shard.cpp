// An input is a byte that chooses the codec's configuration, and a shard of 2 x 3 inner chunks.

#include <algorithm>

#include "chunks.hpp"

namespace zj::fuzz {
namespace {

enum ShardOption : std::uint8_t {
  index_first = 1,
  big_endian = 2,
  transposed_index = 4,
  checksummed = 8,
  compressed = 16,
  nested = 32,
  shard_configurations = 64,
};

constexpr std::array<std::int64_t, 2> kShardShape{4, 6};
constexpr std::array<std::int64_t, 2> kShardGrid{2, 3};
constexpr std::size_t kShardBytes = 24;
constexpr std::size_t kInnerChunks = 6;

std::string sharding_codec(unsigned options, std::string_view chunk_shape) {
  const auto has = [&](ShardOption option) { return (options & option) != 0; };
  const std::string inner = has(nested)       ? sharding_codec(options - nested, "[1, 2]")
                            : has(compressed) ? R"("bytes", "lz4")"
                                              : R"("bytes")";
  return formatted(
      R"({{"name": "sharding_indexed", "configuration": {{"chunk_shape": {}, "codecs": [{}],
          "index_location": "{}",
          "index_codecs": [{}{{"name": "bytes", "configuration": {{"endian": "{}"}}}}{}]}}}})",
      chunk_shape, inner, has(index_first) ? "start" : "end",
      has(transposed_index) ? R"({"name": "transpose", "configuration": {"order": [2, 0, 1]}},)"
                            : "",
      has(big_endian) ? "big" : "little", has(checksummed) ? R"(, "crc32c")" : "");
}

const CodecChain& shard_chain(unsigned options) {
  static std::array<std::optional<CodecChain>, shard_configurations> chains;
  auto& chain = chains.at(options);
  if (!chain) chain = chain_of(sharding_codec(options, "[2, 2]"), {kShardShape[0], kShardShape[1]});
  return *chain;
}

/// By the specification, and without the library.
std::vector<ByteRange> read_index(ConstBytes index, unsigned options) {
  const auto number = [&](std::size_t chunk, std::size_t field) {
    const std::size_t at =
        (options & transposed_index) != 0 ? (field * kInnerChunks) + chunk : (2 * chunk) + field;
    return (options & big_endian) != 0 ? load_be<std::uint64_t>(&index[8 * at])
                                       : load_le<std::uint64_t>(&index[8 * at]);
  };
  std::vector<ByteRange> entries(kInnerChunks);
  for (std::size_t i = 0; i < kInnerChunks; ++i) entries[i] = {number(i, 0), number(i, 1)};
  return entries;
}

std::optional<Data> decode_inner_chunks(const Sharding& sharding, ConstBytes shard,
                                        std::span<const ByteRange> entries) {
  Data values(kShardBytes);
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const auto chunk =
        entries[i] == Sharding::kAbsent
            ? Data(4, kChunkFill)
            : decode_on_host(sharding.inner(), shard.subspan(entries[i].offset, entries[i].size),
                             sharding.chunk_shape(), 4);
    if (!chunk) return std::nullopt;
    for (std::size_t k = 0; k < 4; ++k) {
      values[(((i / 3 * 2) + (k / 2)) * 6) + (i % 3 * 2) + (k % 2)] = (*chunk)[k];
    }
  }
  return values;
}

bool run_shard(ConstBytes input) {
  if (input.empty()) return false;
  const unsigned options = input[0] % shard_configurations;
  const ConstBytes shard = input.subspan(1);
  const CodecChain& chain = shard_chain(options);
  const Sharding& sharding = *chain.sharding();
  const auto whole = decode_on_host(chain, shard, kShardShape, kShardBytes);
  const auto range = attempt({ErrorCode::corrupt_chunk},
                             [&] { return sharding.index_range(kShardGrid, shard.size()); });
  require(range ? inside(*range, shard.size()) : !whole, "the index lies in the shard");
  if (!range) return false;

  const ConstBytes index = shard.subspan(range->offset, range->size);
  const auto entries = attempt({ErrorCode::corrupt_chunk}, [&] {
    return sharding.decode_index(index, kShardGrid, shard.size());
  });
  const auto expected = read_index(index, options);
  const bool valid = std::ranges::all_of(expected, [&](ByteRange entry) {
    return entry == Sharding::kAbsent || inside(entry, shard.size());
  });
  const bool intact = std::ranges::equal(sharding.encode_index(expected, kShardGrid).bytes, index);
  require(intact || (options & checksummed) != 0, "an index encodes to the bytes it came from");
  require(entries.has_value() == (valid && intact), "exactly the valid indexes are accepted");
  require(!entries || entries == expected, "the entries are those stored");
  require(whole == (entries ? decode_inner_chunks(sharding, shard, *entries) : std::nullopt),
          "a shard decodes as its inner chunks do");
  return whole.has_value();
}

std::vector<Data> shard_seeds() {
  std::vector<Data> seeds;
  for (std::uint8_t options = 0; options < shard_configurations; ++options) {
    Data values = sample_values(kShardBytes);
    for (const std::size_t at : {0, 1, 6, 7, 8, 9}) values[at] = kChunkFill;
    const Encoded shard = shard_chain(options).encode(values, kShardShape);
    Data& seed = seeds.emplace_back(1, options);
    seed.insert(seed.end(), shard.bytes.begin(), shard.bytes.end());
  }
  return seeds;
}

/// Gives one number of the index a value near a limit, and keeps the checksum right.
std::optional<Data> mutate_index(ConstBytes input, std::mt19937& random) {
  if (input.empty()) return std::nullopt;
  const unsigned options = input[0] % shard_configurations;
  const Sharding& sharding = *shard_chain(options).sharding();
  Data changed(input.begin(), input.end());
  const Bytes shard = Bytes(changed).subspan(1);
  if (shard.size() < sharding.index_size(kShardGrid)) return std::nullopt;
  const Bytes index = shard.subspan(sharding.index_range(kShardGrid, shard.size()).offset);
  auto entries = read_index(index, options);
  ByteRange& entry = entries[random() % entries.size()];
  const auto [number, other] = random() % 2 == 0 ? std::pair(&entry.offset, entry.size)
                                                 : std::pair(&entry.size, entry.offset);
  const std::array<std::uint64_t, 6> limits{0,         *number,  shard.size(), shard.size() - other,
                                            0 - other, INT64_MAX};
  *number = limits.at(random() % limits.size()) + (random() % 3) - 1;
  std::ranges::copy(sharding.encode_index(entries, kShardGrid).bytes, index.begin());
  return changed;
}

std::vector<std::string> shard_words() {
  return number_words(8,
                      {0, 4, 16 * kInnerChunks, UINT32_MAX, INT64_MAX, UINT64_MAX - 1, UINT64_MAX});
}

}  // namespace

Target shard_target() { return {"shard", run_shard, shard_seeds, shard_words, mutate_index}; }

}  // namespace zj::fuzz
