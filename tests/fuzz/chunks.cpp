#include "chunks.hpp"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include <algorithm>

#include "../decoders/reference.hpp"
#include "plan/framing.hpp"

namespace zj::fuzz {
namespace {

bool digest_matches(const Frame& frame, ConstBytes stream, Data values) {
  if (frame.checksum == DigestKind::none) return true;
  if (frame.checksum == DigestKind::xxh64) {
    const auto size = ZSTD_decompress(values.data(), values.size(), stream.data(), stream.size());
    return ZSTD_isError(size) == 0 && frame.digest == load_le<std::uint32_t>(stream.last(4).data());
  }
  return frame.digest == (frame.checksum == DigestKind::crc32
                              ? crc32_z(0, values.data(), values.size())
                              : adler32_z(1, values.data(), values.size()));
}

std::optional<Data> decode_piece(const Framing& framing, const Framing::Piece& piece,
                                 ConstBytes stored, std::size_t size) {
  if (piece.count == 0) {
    require(inside({piece.offset, size}, stored.size()), "raw bytes lie in the unit");
    const ConstBytes raw = stored.subspan(piece.offset, size);
    return Data(raw.begin(), raw.end());
  }
  require(piece.first_stream + piece.count <= framing.streams.size(), "a piece's streams exist");
  const auto streams = std::span(framing.streams).subspan(piece.first_stream, piece.count);
  std::uint64_t claimed = 0;
  for (const auto& [codec, frame] : streams) {
    require(inside({frame.stream.offset, frame.stream.size}, stored.size()),
            "a stream lies in the unit");
    claimed += frame.decoded_size;
  }
  require(piece.joined ? claimed <= 2 * (size + kMiB) : claimed == size,
          "streams claim the memory that was planned");
  Data joined;
  for (const auto& [codec, frame] : streams) {
    const ConstBytes stream = stored.subspan(frame.stream.offset, frame.stream.size);
    const auto values = test::reference_decode(codec, stream, frame.decoded_size);
    if (!values || !digest_matches(frame, stream, *values)) return std::nullopt;
    if (!piece.joined && values->size() != frame.decoded_size) return std::nullopt;
    joined.insert(joined.end(), values->begin(), values->end());
  }
  return joined.size() == size ? std::optional(joined) : std::nullopt;
}

/// By the definitions, one bit at a time. What is left after the last element is not shuffled.
Data unshuffled(const Data& planes, Shuffle shuffle, std::size_t typesize) {
  Data values = planes;
  const std::size_t count = shuffle == Shuffle::none ? 0 : planes.size() / typesize;
  for (std::size_t at = 0; at < count * typesize; ++at) {
    const std::size_t plane = at % typesize * count;
    const std::size_t element = at / typesize;
    values[at] = shuffle == Shuffle::byte ? planes[plane + element] : 0;
    for (std::size_t bit = 0; bit < 8 && shuffle == Shuffle::bit; ++bit) {
      values[at] |= ((planes[plane + (((bit * count) + element) / 8)] >> (element % 8)) & 1U)
                    << bit;
    }
  }
  return values;
}

std::optional<Data> decode_by_framing(const Framing& framing, ConstBytes stored, std::size_t size) {
  Data values;
  bool decoded = true;
  std::uint64_t end = 0;
  for (const Framing::Block& block : framing.blocks) {
    require(block.decoded.offset == std::exchange(end, block.decoded.end()), "blocks adjoin");
    require(block.decoded.size % block.count == 0, "pieces divide their block");
    require(block.first_piece + block.count <= framing.pieces.size(), "a block's pieces exist");
    Data planes;
    for (const auto& piece : std::span(framing.pieces).subspan(block.first_piece, block.count)) {
      const auto part = decode_piece(framing, piece, stored, block.decoded.size / block.count);
      decoded &= part.has_value();
      if (part) planes.insert(planes.end(), part->begin(), part->end());
    }
    if (!decoded) continue;
    const Data plain = unshuffled(planes, block.shuffle, block.typesize);
    values.insert(values.end(), plain.begin(), plain.end());
  }
  require(end == size, "blocks cover the unit");
  return decoded ? std::optional(values) : std::nullopt;
}

void check_framing(const Leaf& leaf, const Unit& unit, ConstBytes stored,
                   const std::optional<Data>& expected) {
  const auto check = [&](std::span<const ProbeResult> results) {
    Framing framing;
    const auto found = attempt({ErrorCode::corrupt_chunk},
                               [&] { return find_framing(leaf, unit, stored, framing, results); });
    if (found != true) return false;
    const auto values = decode_by_framing(framing, stored, unit.decoded.size);
    require(!values || expected, "the host accepts what the framing does");
    require(!values || values == expected, "the host and the framing give the same values");
    return true;
  };
  const bool by_host = check({});
  auto probe = probe_for(leaf, unit);
  if (!probe) return;
  std::vector<ProbeResult> results(probe->count);
  probe->data = stored.data();
  probe->results = results.data();
  run_probe(*probe);
  require(!check(results) || by_host, "a probe finds no framing that the host does not");
}

}  // namespace

CodecChain chain_of(std::string_view codecs, const Shape& granule) {
  const Json object = Json::parse(formatted(R"({{"codecs": [{}]}})", codecs));
  return {parse_codecs(object, "codecs"),
          {.data_type = numeric_type(Kind::unsigned_integer, 1), .granule = granule},
          {&kChunkFill, 1}};
}

std::optional<Data> decode_on_host(const CodecChain& chain, ConstBytes stored, ShapeView shape,
                                   std::size_t size) {
  return attempt({ErrorCode::corrupt_chunk}, [&] {
    Data values(size);
    StringHeap strings;
    chain.decode(stored, shape, values, strings);
    return values;
  });
}

std::optional<Data> decode_both_ways(const CodecChain& chain, ConstBytes stored, std::size_t size) {
  auto values = decode_on_host(chain, stored, Shape{static_cast<std::int64_t>(size)}, size);
  check_framing({.chain = &chain, .item_size = 1, .decoded_size = size},
                {.kind = UnitKind::chunk, .stored = {0, stored.size()}, .decoded = {0, size}},
                stored, values);
  return values;
}

void check_block_framing(const BloscHeader& header, ConstBytes stored, std::size_t size,
                         const std::optional<Data>& expected) {
  check_framing({.item_size = 1, .decoded_size = header.decoded_size, .blosc = header},
                {.kind = UnitKind::block, .stored = {0, stored.size()}, .decoded = {0, size}},
                stored, expected);
}

}  // namespace zj::fuzz
