#include "write/gpu/size_sample.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <tuple>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/trace.hpp"
#include "codec/bytes_to_bytes/compressors.hpp"

namespace zj {
namespace {

struct Extent {
  /// Of a part of a long stream, which has up to twice as much.
  std::uint64_t piece_size = 0;
  std::uint64_t count = 0;
};

Extent extent_of(const DeviceFormat& format, SizeSample::Depth depth) {
  const bool brief = depth == SizeSample::Depth::brief;
  const StreamCodec codec = format.compression.codec;
  // zlib is the slowest of the libraries, and has the shortest window.
  const std::uint64_t total = (brief ? 544 : 1536) * kKiB / (codec == StreamCodec::deflate ? 2 : 1);
  // Both sides search a zstd frame of up to 256 KiB harder than a long one.
  const std::uint64_t least = (codec == StreamCodec::zstd      ? 272
                               : codec == StreamCodec::deflate ? 64
                                                               : 128) *
                              kKiB;
  const std::uint64_t planes = std::min<std::uint64_t>(format.byte_planes(), 8);
  const std::uint64_t piece_size = brief ? least : std::max(total / planes, least);
  const std::uint64_t count = total / std::clamp<std::uint64_t>(format.stream_size, 1, piece_size);
  return {.piece_size = piece_size,
          .count = std::clamp<std::uint64_t>(count, planes, brief ? 16 : 128)};
}

/// Of each of a stream's equal parts.
std::uint64_t part_size(std::uint64_t stream_size, std::uint64_t least) {
  return stream_size < 2 * least ? stream_size : stream_size / (stream_size / least) / 16 * 16;
}

/// For elements of any usual size.
bool is_constant(ConstBytes bytes) {
  const std::size_t period = std::min<std::size_t>(16, bytes.size());
  return std::ranges::equal(bytes.subspan(period), bytes.first(bytes.size() - period));
}

}  // namespace

SizeSample::SizeSample(const DeviceFormat& format, Depth depth, std::size_t whole,
                       std::vector<ByteRange>& streams, const DevicePool& pool,
                       Workspace& workspace)
    : format_(format), streams_(streams), whole_(whole), first_part_(streams.size()) {
  const Extent extent = extent_of(format, depth);
  piece_size_ = extent.piece_size;
  std::uint64_t longest = 1;
  std::uint64_t longest_part = 0;
  std::size_t parts = 0;
  for (const ByteRange& stream : std::span(streams).first(whole)) {
    const std::uint64_t size = part_size(stream.size, piece_size_);
    longest = std::max(longest, size);
    if (size == stream.size) continue;
    longest_part = std::max(longest_part, size);
    parts += stream.size / size;
  }
  most_pieces_ = std::clamp<std::uint64_t>(pool.windows.budget() / longest, 1, extent.count);
  streams.insert(streams.end(), std::min(parts, most_pieces_), {.size = longest_part});
  rows_ = workspace.reserve<Packing>(most_pieces_ * ceil_div(longest, kRowBytes));
}

std::uint64_t SizeSample::most_appended(const DeviceFormat& format, Depth depth,
                                        std::uint64_t size) {
  const auto [piece_size, count] = extent_of(format, depth);
  const std::uint64_t part = part_size(format.stream_size, piece_size);
  return format.sampled && part < format.stream_size ? std::min(size, count * part) : 0;
}

void SizeSample::choose(std::span<const ByteRange> blocks, double phase,
                        const Workspace& workspace) {
  pieces_.clear();
  part_count_ = rows_.count = 0;
  measured_ = false;
  const auto share = [](double fraction, std::uint64_t of) {
    return static_cast<std::uint64_t>(fraction * static_cast<double>(of));
  };
  for (std::size_t i = 0; i < most_pieces_; ++i) {
    // Steps of the golden ratio keep to no period of the blocks. Even steps within them meet each
    // plane.
    const auto step = static_cast<double>(i);
    const ByteRange block =
        blocks[share(std::fmod(phase + (step * std::numbers::phi), 1), blocks.size())];
    const std::uint64_t offset =
        block.offset + share((step + phase) / static_cast<double>(most_pieces_), block.size);
    const auto own = std::span(streams_).first(whole_);
    const std::size_t source =
        std::ranges::upper_bound(own, offset, {}, &ByteRange::offset) - own.begin() - 1;
    const ByteRange stream = own[source];
    const std::uint64_t size = part_size(stream.size, piece_size_);
    const std::uint64_t part = std::min((offset - stream.offset) / size, (stream.size / size) - 1);
    const std::uint64_t start = stream.offset + (part * size);
    const auto is_same = [&](const Piece& other) { return streams_[other.stream].offset == start; };
    if (std::ranges::any_of(pieces_, is_same)) continue;

    const ByteRange range{.offset = pieces_.empty() ? 0 : pieces_.back().range.end(), .size = size};
    const std::size_t own_stream = size == stream.size ? source : first_part_ + part_count_++;
    streams_[own_stream] = {.offset = start, .size = size};
    pieces_.push_back({.source = source, .stream = own_stream, .range = range});
    for (std::uint64_t at = 0; at < size; at += kRowBytes) {
      ++rows_.count;
      workspace.on_host(rows_).back() = {
          .from = start + at,
          .to = range.offset + at,
          .size = static_cast<std::uint32_t>(std::min(kRowBytes, size - at))};
    }
  }
}

SizeSample::Copy::Copy(const SizeSample& sample, DevicePool& pool, const Workspace& workspace,
                       DeviceQueue& queue)
    : memory(pool.windows.acquire(sample.pieces_.back().range.end())) {
  pool.stats.bytes_from_gpu += sample.pieces_.back().range.end();
  queue.run(std::span<const Packing>(workspace.on_device(sample.rows_)),
            workspace.bases(memory.data()));
  arrival = queue.mark();
}

SizeSample::Copy::~Copy() {
  std::ignore = error_of([&] { arrival->wait(); });
}

void SizeSample::measure(const Copy& copy, ThreadPool& helpers) {
  // More would cost more in waking them than they save.
  constexpr std::size_t kMostHelpers = 3;
  copy.arrival->sleep();
  for_each_index(helpers, kMostHelpers, pieces_.size(), [&](std::size_t i) {
    const TraceRange trace("encode");
    const ConstBytes bytes(copy.memory.data() + pieces_[i].range.offset, pieces_[i].range.size);
    pieces_[i].reference_size = reference_size(bytes, format_.compression, format_.blosc());
    pieces_[i].constant = is_constant(bytes);
  });
  measured_ = true;
}

double SizeSample::reference_ratio() const {
  std::uint64_t reference = 0;
  for (const Piece& piece : pieces_) reference += piece.reference_size;
  return static_cast<double>(pieces_.back().range.end()) / static_cast<double>(reference);
}

std::optional<SizeSample::Estimate> SizeSample::estimate(
    std::span<const std::uint64_t> sizes) const {
  struct Sum {
    double decoded = 0;
    double stored = 0;
  };
  const auto add = [&](Sum& sum, std::size_t stream) {
    sum.decoded += static_cast<double>(streams_[stream].size);
    sum.stored += static_cast<double>(sizes[stream]);
  };
  Sum group;
  for (std::size_t stream = 0; stream < whole_; ++stream) {
    if (sizes[stream] != 0) add(group, stream);
  }
  Sum own;
  double reference = 0;
  bool only_padding = true;
  for (const Piece& piece : pieces_) {
    if (sizes[piece.source] == 0) continue;
    add(own, piece.stream);
    only_padding &= piece.constant;
    reference += static_cast<double>(piece.reference_size);
  }
  if (own.decoded == 0) return std::nullopt;
  const double scale = group.decoded / own.decoded;
  // Padding is not free under LZ4 and Deflate, and speaks only for a group that has little else.
  if (own.stored * scale < (only_padding ? 0.95 : 0.5) * group.stored) return std::nullopt;
  double variance = 0;
  for (const Piece& piece : pieces_) {
    if (sizes[piece.source] == 0) continue;
    const double expected = static_cast<double>(piece.reference_size) * own.stored / reference;
    variance += std::pow(static_cast<double>(sizes[piece.stream]) - expected, 2);
  }
  const double error = std::sqrt(variance * std::max(1 - (1 / scale), 0.0));
  // A few bytes in pieces that shrink further than the group count only as the bytes they are.
  const auto share = [&](double more) {
    return std::min(more / reference, more * scale / std::max(group.stored - (more * scale), 1.0));
  };
  return Estimate{.excess = share(own.stored - reference),
                  .most_excess = share(own.stored - reference + error),
                  .ratio = group.decoded / group.stored,
                  .reference_ratio = own.decoded / reference};
}

}  // namespace zj
