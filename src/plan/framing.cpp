#include "plan/framing.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "codec/kvikio/nvcomp_container.hpp"

namespace zj {
namespace {

/// Joining frames of unknown sizes costs the square of their number.
constexpr std::size_t kMostJoined = 4096;
/// The tables for smaller pieces of a container could claim more memory than was planned.
constexpr std::uint64_t kSmallestPiece = 4 * kKiB;

/// Of a stream in a Blosc block or in a container.
Wrapper inner_wrapper(StreamCodec codec) {
  switch (codec) {
    case StreamCodec::snappy:
      return Wrapper::snappy;
    case StreamCodec::deflate:
      return Wrapper::zlib;
    case StreamCodec::zstd:
      return Wrapper::zstd;
    default:
      return Wrapper::none;
  }
}

/// A chunk as its compressor gives it.
struct Unpacked {
  std::uint64_t size;
  std::uint64_t item_size;
  std::uint32_t shuffle;
};

class Finder {
 public:
  Finder(ConstBytes unit, Framing& framing, std::span<const ProbeResult> results)
      : unit_(unit), framing_(framing), results_(results) {}

  bool add_chunk(const Leaf& leaf) {
    const auto& program = leaf.chain->decode_program();
    if (!program) return false;
    const ConstBytes payload = leaf.chain->verify(unit_);
    const Compressor& compressor = program->compressor;
    const Unpacked chunk{
        .size = program->unpacked_size(leaf.decoded_size),
        .item_size = program->passes.empty() ? leaf.item_size : program->passes.front().in_size,
        .shuffle = program->shuffle};
    if (compressor.framing == Compressor::blosc) return add_blosc_chunk(chunk, payload);
    if (compressor.framing == Compressor::nvcomp_container) return add_container(chunk, payload);
    const bool found = compressor.framing == Compressor::stream
                           ? add_stream(compressor.codec, compressor.wrapper, payload, chunk.size)
                           : payload.size() == chunk.size && add_raw(payload);
    return found && add_whole(chunk.size, chunk.shuffle);
  }

  bool add_blosc_block(const BloscHeader& header, ConstBytes stored, ByteRange decoded) {
    const auto size = static_cast<std::uint32_t>(decoded.size);
    const std::uint32_t count = header.stream_count(size);
    std::array<StreamSpan, kMaxSplits> spans{};
    if (!split(stored, std::span(spans).first(count))) return false;
    framing_.blocks.push_back({.decoded = decoded,
                               .first_piece = framing_.pieces.size(),
                               .count = count,
                               .shuffle = header.shuffle(size),
                               .typesize = header.typesize});
    return std::ranges::all_of(std::span(spans).first(count), [&](StreamSpan span) {
      const ConstBytes stream = stored.subspan(span.offset, span.size);
      return span.size == size / count ? add_raw(stream)
                                       : add_piece(header.codec(), stream, size / count);
    });
  }

 private:
  [[nodiscard]] std::uint64_t offset_of(ConstBytes bytes) const {
    return bytes.data() - unit_.data();
  }

  // Without results, these two are all that reads a stream's bytes.

  [[nodiscard]] bool split(ConstBytes block, std::span<StreamSpan> spans) const {
    if (results_.empty()) {
      return split_blosc_block(block.data(), block.size(), spans.size(), spans.data());
    }
    std::ranges::transform(results_, spans.begin(), &ProbeResult::span);
    return spans.front().size > 0;
  }

  [[nodiscard]] Frame parse(Wrapper wrapper, ConstBytes stored) const {
    if (results_.empty()) return parse_frame(wrapper, stored.data(), stored.size());
    const auto found = std::ranges::find(results_, offset_of(stored),
                                         [](const ProbeResult& each) { return each.span.offset; });
    return found != results_.end() ? found->frame : Frame{};
  }

  /// Makes the one piece found so far the whole chunk.
  bool add_whole(std::uint64_t size, std::uint32_t shuffle) {
    framing_.blocks.push_back({.decoded = {.offset = 0, .size = size},
                               .first_piece = 0,
                               .count = 1,
                               .shuffle = shuffle > 1 ? Shuffle::byte : Shuffle::none,
                               .typesize = shuffle});
    return true;
  }

  bool add_blosc_chunk(const Unpacked& chunk, ConstBytes stored) {
    const BloscHeader header = parse_blosc_header(stored, stored.size());
    check_blosc_size(header, chunk.size);
    if (header.memcpyed()) {
      return add_raw(stored.subspan(kBloscHeaderSize)) && add_whole(chunk.size, chunk.shuffle);
    }
    if (chunk.shuffle > 1 || header.block_size % chunk.item_size != 0)
      framing_.flattened_shuffle = chunk.shuffle;
    const std::vector<ByteRange> table = parse_blosc_table(header, stored);
    for (std::uint32_t i = 0; i < table.size(); ++i) {
      if (!add_blosc_block(
              header, stored.subspan(table[i].offset, table[i].size),
              {.offset = std::uint64_t{i} * header.block_size, .size = header.size_of(i)})) {
        return false;
      }
    }
    return true;
  }

  bool add_container(const Unpacked& chunk, ConstBytes stored) {
    const NvcompContainer container = parse_nvcomp_container(stored);
    if (container.decoded_size != chunk.size || container.piece_size < kSmallestPiece) {
      return false;
    }
    if (chunk.shuffle > 1 || container.piece_size % chunk.item_size != 0) {
      framing_.flattened_shuffle = chunk.shuffle;
    }
    for (std::size_t i = 0; i < container.streams.size(); ++i) {
      const ByteRange stream = container.streams[i];
      const ByteRange decoded = container.piece(i);
      framing_.blocks.push_back({.decoded = decoded,
                                 .first_piece = i,
                                 .count = 1,
                                 .shuffle = Shuffle::none,
                                 .typesize = 1});
      if (!add_piece(container.codec, stored.subspan(stream.offset, stream.size), decoded.size)) {
        return false;
      }
    }
    return true;
  }

  bool add_raw(ConstBytes bytes) {
    framing_.pieces.push_back({.offset = offset_of(bytes)});
    return true;
  }

  bool add_piece(StreamCodec codec, ConstBytes stored, std::uint64_t size) {
    return add_stream(codec, inner_wrapper(codec), stored, size);
  }

  bool add_stream(StreamCodec codec, Wrapper wrapper, ConstBytes stored, std::uint64_t size) {
    if (wrapper == Wrapper::zstd) return add_zstd_frames(stored, size);
    Frame frame = parse(wrapper, stored);
    if (frame.size == 0 || (frame.sized && frame.decoded_size != size)) return false;
    frame.stream.offset += offset_of(stored);
    frame.decoded_size = size;
    framing_.pieces.push_back({.first_stream = framing_.streams.size(), .count = 1});
    framing_.streams.push_back({.codec = codec, .frame = frame});
    return true;
  }

  bool add_zstd_frames(ConstBytes stored, std::uint64_t size) {
    const std::size_t first = framing_.streams.size();
    std::uint64_t known = 0;
    std::uint64_t bound = 0;
    std::size_t unsized = 0;
    while (!stored.empty()) {
      Frame frame = parse(Wrapper::zstd, stored);
      if (frame.size == 0 || (frame.sized && frame.decoded_size > size)) return false;
      frame.stream.offset += offset_of(stored);
      frame.decoded_size = std::min(frame.decoded_size, size);
      if (frame.stream.size > 0) {
        // No decoder is started for an empty frame, so only the host would check it.
        if (frame.decoded_size == 0) return false;
        framing_.streams.push_back({.codec = StreamCodec::zstd, .frame = frame});
      }
      (frame.sized ? known : bound) += frame.decoded_size;
      unsized += frame.sized ? 0 : 1;
      stored = stored.subspan(frame.size);
    }
    if (known + unsized > size || known + bound < size) return false;
    const auto streams = std::span(framing_.streams).subspan(first);
    framing_.pieces.push_back(
        {.first_stream = first, .count = streams.size(), .joined = unsized > 1});
    // Tiny blocks make a loose bound, which could claim far more memory than was planned.
    if (unsized > 1) return streams.size() <= kMostJoined && known + bound <= 2 * (size + kMiB);
    for (auto& stream : streams) {
      if (!stream.frame.sized) stream.frame.decoded_size = size - known;
    }
    return true;
  }

  ConstBytes unit_;
  Framing& framing_;
  std::span<const ProbeResult> results_;
};

}  // namespace

bool find_framing(const Leaf& leaf, const Unit& unit, ConstBytes stored, Framing& framing,
                  std::span<const ProbeResult> results) {
  framing.streams.clear();
  framing.pieces.clear();
  framing.blocks.clear();
  framing.flattened_shuffle = 0;
  Finder finder(stored, framing, results);
  return unit.kind == UnitKind::chunk ? finder.add_chunk(leaf)
                                      : finder.add_blosc_block(leaf.blosc, stored, unit.decoded);
}

std::optional<Probe> probe_for(const Leaf& leaf, const Unit& unit) {
  if (unit.kind == UnitKind::plain) return Probe{};
  if (unit.kind == UnitKind::block) {
    return Probe{.size = unit.stored.size,
                 .count = leaf.blosc.stream_count(unit.decoded.size),
                 .block = true,
                 .wrapper = inner_wrapper(leaf.blosc.codec())};
  }
  const auto& program = leaf.chain->decode_program();
  if (!program || program->checksummed) return std::nullopt;
  const Compressor& compressor = program->compressor;
  if (compressor.framing != Compressor::none && compressor.framing != Compressor::stream) {
    return std::nullopt;
  }
  return Probe{.size = unit.stored.size, .count = 1, .wrapper = compressor.wrapper};
}

}  // namespace zj
