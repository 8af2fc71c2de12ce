#include "wave/parcel_builder.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace zj {
namespace {

constexpr std::uint64_t kWorkAlignment = 16;
/// Joining frames of unknown sizes costs the square of their number.
constexpr std::size_t kMostJoined = 4096;

}  // namespace

Address ParcelBuilder::uploaded(ConstBytes bytes) const {
  return {static_cast<std::uint64_t>(bytes.data() - upload_.data())};
}

Address ParcelBuilder::take_work(std::uint64_t size) {
  const Address address{parcel_.work_size | Parcel::kInWork};
  parcel_.work_size += round_up(size, kWorkAlignment);
  return address;
}

void ParcelBuilder::add_decoded(const Leaf& leaf, const Unit& unit, std::span<const Share> shares,
                                std::uint64_t offset) {
  const Address part{offset};
  tiler_.place(tiler_.add_block({&part, 1}, unit.decoded, leaf.item_size), leaf, shares);
}

bool ParcelBuilder::add_stored(const Leaf& leaf, const Unit& unit, std::span<const Share> shares,
                               std::uint64_t offset) {
  const auto undo = [this, streams = parcel_.streams.size(), sequences = parcel_.sequences.size(),
                     work_size = parcel_.work_size,
                     tiles =
                         std::array{parcel_.tiles[kRealign].size(), parcel_.tiles[kFlatten].size(),
                                    parcel_.tiles[kPlace].size()}] {
    parcel_.streams.resize(streams);
    parcel_.sequences.resize(sequences);
    parcel_.work_size = work_size;
    for (std::size_t i = 0; i < kTilePasses; ++i) parcel_.tiles.at(i).resize(tiles.at(i));
    return false;
  };
  const ConstBytes stored = upload_.subspan(offset, unit.stored.size);
  if (unit.kind == UnitKind::chunk) return add_chunk(leaf, shares, stored) || undo();
  const auto block = add_blosc_block(leaf.blosc, stored, unit.decoded, leaf.item_size);
  if (!block) return undo();
  tiler_.place(*block, leaf, shares);
  parcel_.decoded_on_device += unit.decoded.size;
  return true;
}

bool ParcelBuilder::add_chunk(const Leaf& leaf, std::span<const Share> shares, ConstBytes stored) {
  const ConstBytes payload = leaf.chain->verify(stored);
  const std::uint64_t size = leaf.decoded_size;
  std::optional<Address> decoded;
  switch (leaf.chain->layout().value_or(Layout{}).compressor) {
    case Compressor::none:
      if (payload.size() == size) decoded = uploaded(payload);
      break;
    case Compressor::blosc:
      return add_blosc_chunk(leaf, shares, payload);
    case Compressor::zstd:
      decoded = add_stream(StreamCodec::zstd, payload, size);
      break;
    case Compressor::gzip:
      decoded = add_stream(StreamCodec::gzip, payload, size);
      break;
    case Compressor::zlib:
      decoded = add_stream(StreamCodec::zlib, payload, size);
      break;
    case Compressor::lz4:
      decoded = add_frame(DeviceCodec::lz4, payload,
                          parse_lz4_frame(payload.data(), payload.size()), size);
      break;
  }
  return decoded && place_chunk(leaf, shares, *decoded);
}

bool ParcelBuilder::place_chunk(const Leaf& leaf, std::span<const Share> shares, Address decoded) {
  const std::uint32_t typesize = leaf.chain->layout().value_or(Layout{}).shuffle;
  if (leaf.decoded_size % typesize != 0) return false;
  const auto block =
      tiler_.add_block({&decoded, 1}, {.offset = 0, .size = leaf.decoded_size}, leaf.item_size,
                       typesize > 1 ? Shuffle::byte : Shuffle::none, typesize);
  tiler_.place(block, leaf, shares);
  parcel_.decoded_on_device += leaf.decoded_size;
  return true;
}

bool ParcelBuilder::add_blosc_chunk(const Leaf& leaf, std::span<const Share> shares,
                                    ConstBytes stored) {
  const BloscHeader header = parse_blosc_header(stored, stored.size());
  check_blosc_size(header, leaf.decoded_size);
  if (header.memcpyed()) {
    return place_chunk(leaf, shares, uploaded(stored.subspan(kBloscHeaderSize)));
  }
  const std::vector<ByteRange> table = parse_blosc_table(header, stored);
  const auto bytes_of = [&](ByteRange range) { return stored.subspan(range.offset, range.size); };

  if (leaf.chain->layout().value_or(Layout{}).shuffle == 1 &&
      header.block_size % leaf.item_size == 0) {
    const Units touched = block_units(leaf, 0, header.block_size, table);
    std::uint64_t decoded = 0;
    for (const Unit& unit : touched.units) {
      const auto block =
          add_blosc_block(header, bytes_of(unit.stored), unit.decoded, leaf.item_size);
      if (!block) return false;
      tiler_.place(*block, leaf, shares_of(touched, unit));
      decoded += unit.decoded.size;
    }
    parcel_.decoded_on_device += decoded;
    return true;
  }
  // An element's bytes lie in several blocks.
  const Address chunk = take_work(leaf.decoded_size);
  for (std::uint32_t i = 0; i < table.size(); ++i) {
    const ByteRange decoded{.offset = std::uint64_t{i} * header.block_size,
                            .size = header.size_of(i)};
    const auto block = add_blosc_block(header, bytes_of(table[i]), decoded, 1);
    if (!block) return false;
    tiler_.copy(kFlatten, *block, chunk);
  }
  return place_chunk(leaf, shares, chunk);
}

std::optional<std::size_t> ParcelBuilder::add_blosc_block(const BloscHeader& header,
                                                          ConstBytes stored, ByteRange decoded,
                                                          std::uint64_t item_size) {
  const auto size = static_cast<std::uint32_t>(decoded.size);
  const std::uint32_t count = header.stream_count(size);
  std::array<StreamSpan, kMaxSplits> spans{};
  if (!split_blosc_block(stored.data(), stored.size(), count, spans.data())) return std::nullopt;

  std::array<Address, kMaxSplits> parts{};
  for (std::uint32_t i = 0; i < count; ++i) {
    const ConstBytes stream = stored.subspan(spans.at(i).offset, spans.at(i).size);
    const auto part = stream.size() == size / count
                          ? uploaded(stream)  // stored raw, and placed from where it lands
                          : add_stream(header.codec(), stream, size / count);
    if (!part) return std::nullopt;
    parts.at(i) = *part;
  }
  return tiler_.add_block(std::span(parts).first(count), decoded, item_size, header.shuffle(size),
                          header.typesize);
}

std::optional<Address> ParcelBuilder::add_stream(StreamCodec codec, ConstBytes stored,
                                                 std::uint64_t size) {
  const std::uint8_t* data = stored.data();
  switch (codec) {
    case StreamCodec::lz4:
      return add_frame(DeviceCodec::lz4, stored,
                       {.stream = {.offset = 0, .size = stored.size()}, .size = stored.size()},
                       size);
    case StreamCodec::snappy:
      return add_frame(DeviceCodec::snappy, stored, parse_snappy_frame(data, stored.size()), size);
    case StreamCodec::zlib:
      return add_frame(DeviceCodec::deflate, stored, parse_zlib_frame(data, stored.size()), size);
    case StreamCodec::gzip:
      return add_frame(DeviceCodec::deflate, stored, parse_gzip_frame(data, stored.size()), size);
    case StreamCodec::zstd:
      return add_zstd_frames(stored, size);
    case StreamCodec::blosclz:
      break;
  }
  return std::nullopt;
}

std::optional<Address> ParcelBuilder::add_frame(DeviceCodec codec, ConstBytes stored,
                                                const Frame& frame, std::uint64_t size) {
  if (frame.size == 0 || (frame.sized && frame.decoded_size != size)) return std::nullopt;
  const Address output = take_work(size);
  push_stream(codec, stored.subspan(frame.stream.offset, frame.stream.size), frame, output, size);
  return output;
}

std::optional<Address> ParcelBuilder::add_zstd_frames(ConstBytes stored, std::uint64_t size) {
  frames_.clear();
  std::uint64_t known = 0;
  std::uint64_t bound = 0;
  std::size_t unsized = 0;
  while (!stored.empty()) {
    const Frame frame = parse_zstd_frame(stored.data(), stored.size());
    if (frame.size == 0) return std::nullopt;
    if (frame.decoded_size > 0) frames_.emplace_back(stored.first(frame.size), frame);
    (frame.sized ? known : bound) += frame.decoded_size;
    unsized += frame.sized ? 0 : 1;
    stored = stored.subspan(frame.size);
  }
  if (known > size || known + bound < size) return std::nullopt;
  if (unsized > 0 && known == size) return std::nullopt;

  const Address output = take_work(size);
  if (unsized <= 1) {
    Address at = output;
    for (const auto& [stream, frame] : frames_) {
      const std::uint64_t capacity = frame.sized ? frame.decoded_size : size - known;
      push_stream(DeviceCodec::zstd, stream, frame, at, capacity);
      at.value += capacity;
    }
    return output;
  }
  if (frames_.size() > kMostJoined) return std::nullopt;
  parcel_.sequences.push_back({.first_stream = parcel_.streams.size(),
                               .count = frames_.size(),
                               .joined = output,
                               .size = size});
  std::uint64_t room = 0;
  for (const auto& [stream, frame] : frames_) {
    const std::uint64_t capacity = std::min(frame.decoded_size, size);
    push_stream(DeviceCodec::zstd, stream, frame, take_work(capacity), capacity);
    room += capacity;
  }
  // Tiny blocks make a loose bound, which could claim far more memory than was planned.
  if (room > (2 * size) + (2 * kMiB)) return std::nullopt;
  return output;
}

void ParcelBuilder::push_stream(DeviceCodec codec, ConstBytes stream, const Frame& frame,
                                Address output, std::uint64_t capacity) {
  Address input = uploaded(stream);
  if (input.value % device_.input_alignment(codec) != 0) {
    const auto block = tiler_.add_block({&input, 1}, {.offset = 0, .size = stream.size()}, 1);
    input = take_work(stream.size());
    tiler_.copy(kRealign, block, input);
  }
  parcel_.streams.push_back({.codec = codec,
                             .checksum = frame.checksum,
                             .digest = frame.digest,
                             .input = input,
                             .input_size = stream.size(),
                             .output = output,
                             .capacity = capacity});
}

Parcel ParcelBuilder::finish(std::uint64_t load) && {
  parcel_.upload_size = upload_.size();
  parcel_.load = load;
  const auto bytes = [](const auto& table) { return std::span(table).size_bytes(); };
  parcel_.footprint = parcel_.work_size + (2 * bytes(parcel_.streams)) + bytes(parcel_.parts) +
                      bytes(parcel_.blocks) + bytes(parcel_.dims) + bytes(parcel_.picks) +
                      bytes(parcel_.targets);
  for (const auto& tiles : parcel_.tiles) parcel_.footprint += bytes(tiles);
  std::array<DecodeLoad, kDeviceCodecs> loads{};
  parcel_.count_streams(loads);
  for (std::size_t codec = 0; codec < kDeviceCodecs; ++codec) {
    if (loads.at(codec).count == 0) continue;
    parcel_.footprint += device_.scratch_size(static_cast<DeviceCodec>(codec), loads.at(codec));
  }
  return std::move(parcel_);
}

}  // namespace zj
