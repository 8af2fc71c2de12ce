#include "write/gpu/size_sample.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numbers>
#include <tuple>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/trace.hpp"
#include "codec/bytes_to_bytes/compressors.hpp"

namespace zj {
namespace {

/// The bound is a tenth. The rest allows for each sample's error.
constexpr double kBriefExcess = 0.06;
constexpr double kThoroughExcess = 0.09;

bool is_deflate(const DeviceFormat& format) {
  return format.compression.codec == StreamCodec::deflate;
}

/// Of a group that a brief sample can clear. Beyond it, what is lost between blocks can be a tenth:
/// the start of a repeat that is found late, or under Deflate only some 60 bytes of Huffman codes.
std::uint64_t greatest_ratio(const DeviceFormat& format) { return is_deflate(format) ? 128 : 16; }

struct Extent {
  /// Of a part of a long stream, which has up to twice as much.
  std::uint64_t piece_size = 0;
  std::uint64_t count = 0;
};

Extent extent_of(const DeviceFormat& format, SizeSample::Depth depth) {
  const bool brief = depth == SizeSample::Depth::brief;
  Extent of_long{.piece_size = (brief ? 128 : 1536) * kKiB, .count = brief ? 4U : 1U};
  // zlib is the slowest of the libraries, and has the shortest window.
  if (is_deflate(format)) of_long.piece_size /= 2;
  // Both sides search a zstd frame of up to 256 KiB harder than a long one.
  if (brief && format.compression.codec == StreamCodec::zstd) {
    of_long = {.piece_size = 272 * kKiB, .count = 2};
  }
  const auto [piece_size, count] = of_long;
  const std::uint64_t of_short =
      count * piece_size / std::clamp<std::uint64_t>(format.stream_size, 1, piece_size);
  const std::uint64_t planes = std::min<std::uint64_t>(format.byte_planes(), 8);
  return {.piece_size = piece_size,
          .count = std::min<std::uint64_t>(std::max(of_short, planes), brief ? 16 : 128)};
}

/// The one of a stream's equal parts that has a byte.
ByteRange part_at(ByteRange stream, std::uint64_t offset, std::uint64_t least_size) {
  const std::uint64_t parts = stream.size / least_size;
  if (parts < 2) return stream;
  const std::uint64_t size = stream.size / parts / 16 * 16;
  const std::uint64_t index = std::min((offset - stream.offset) / size, parts - 1);
  return {.offset = stream.offset + (index * size), .size = size};
}

}  // namespace

SizeSample::SizeSample(const DeviceFormat& format, Depth depth, std::span<const ByteRange> blocks,
                       std::size_t whole, std::vector<ByteRange>& streams, Workspace& workspace) {
  const auto [piece_size, count] = extent_of(format, depth);
  for (const ByteRange& block : blocks) group_size_ += block.size;
  std::vector<std::uint64_t> taken;
  std::vector<Packing> rows;
  for (std::uint64_t i = 0; i < count; ++i) {
    // Steps of the golden ratio keep to no period of the blocks. Even steps within them meet each
    // plane.
    const double among = std::fmod(0.5 + (static_cast<double>(i) * std::numbers::phi), 1);
    const ByteRange block =
        blocks[static_cast<std::size_t>(among * static_cast<double>(blocks.size()))];
    const std::uint64_t offset = block.offset + (block.size * ((2 * i) + 1) / (2 * count));
    const auto after =
        std::ranges::upper_bound(std::span(streams).first(whole), offset, {}, &ByteRange::offset);
    std::size_t stream = std::to_address(after) - streams.data() - 1;
    const ByteRange piece = part_at(streams[stream], offset, piece_size);
    if (std::ranges::find(taken, piece.offset) != taken.end()) continue;
    taken.push_back(piece.offset);
    if (piece.size < streams[stream].size) {
      stream = streams.size();
      streams.push_back(piece);
    }
    pieces_.push_back({.stream = stream, .range = {.offset = size_, .size = piece.size}});
    for (std::uint64_t at = 0; at < piece.size; at += kRowBytes) {
      rows.push_back({.from = piece.offset + at,
                      .to = size_ + at,
                      .size = static_cast<std::uint32_t>(std::min(kRowBytes, piece.size - at))});
    }
    size_ += piece.size;
  }
  rows_ = workspace.add(rows);
}

std::uint64_t SizeSample::most_appended(const DeviceFormat& format, Depth depth,
                                        std::uint64_t size) {
  const auto [piece_size, count] = extent_of(format, depth);
  const std::uint64_t parts = format.stream_size / piece_size;
  return format.sampled && parts > 1 ? std::min(size, count * (format.stream_size / parts)) : 0;
}

SizeSample::Copy::Copy(const SizeSample& sample, DevicePool& pool, const Workspace& workspace,
                       DeviceQueue& queue)
    : memory(pool.windows.acquire(sample.size_)) {
  queue.run(std::span<const Packing>(workspace.on_device(sample.rows_)),
            workspace.bases(memory.data()));
  arrival = queue.mark();
}

SizeSample::Copy::~Copy() {
  std::ignore = error_of([&] { arrival->wait(); });
}

void SizeSample::measure(const Copy& copy, const DeviceFormat& format, ThreadPool& helpers) {
  // More would cost more in waking them than they save.
  constexpr std::size_t kMostHelpers = 3;
  copy.arrival->sleep();
  std::atomic<std::uint64_t> sum = 0;
  for_each_index(helpers, kMostHelpers, pieces_.size(), [&](std::size_t i) {
    const TraceRange trace("encode");
    const ConstBytes piece(copy.memory.data() + pieces_[i].range.offset, pieces_[i].range.size);
    sum += reference_size(piece, format.compression, format.blosc());
  });
  reference_size_ = sum;
}

bool SizeSample::shrinks_far(const DeviceFormat& format) const {
  return reference_ratio() > static_cast<double>(greatest_ratio(format));
}

double SizeSample::reference_ratio() const {
  return static_cast<double>(size_) / static_cast<double>(reference_size_);
}

double SizeSample::own_size(const SizeOf& size_of) const {
  std::uint64_t size = 0;
  for (const Piece& piece : pieces_) size += std::min(size_of(piece.stream), piece.range.size);
  return static_cast<double>(size);
}

double SizeSample::scale() const {
  return static_cast<double>(group_size_) / static_cast<double>(size_);
}

double SizeSample::excess(std::uint64_t stored, const SizeOf& size_of) const {
  const double more = own_size(size_of) - static_cast<double>(reference_size_);
  // Pieces that shrink to nearly nothing must not speak for a group that does not.
  const double in_group = more * scale();
  return std::min(more / static_cast<double>(reference_size_),
                  in_group / std::max(static_cast<double>(stored) - in_group, 1.0));
}

bool SizeSample::clears(const DeviceFormat& format, std::uint64_t stored,
                        const SizeOf& size_of) const {
  const bool met_the_values = 4 * own_size(size_of) * scale() >= static_cast<double>(stored);
  return met_the_values && group_size_ <= greatest_ratio(format) * stored &&
         excess(stored, size_of) <= kBriefExcess;
}

bool SizeSample::exceeds_bound(const DeviceFormat& format, const SizeSample& brief,
                               std::uint64_t stored, const SizeOf& size_of) const {
  // Where a long zstd frame repeats itself exactly, it is little more than its first copy. Any one
  // block that finds the repeat late then breaks the bound, and no sample rules that out.
  const bool repeats_exactly = format.wrapper == Wrapper::zstd && group_size_ > 256 * stored &&
                               reference_ratio() > 3 * brief.reference_ratio();
  return repeats_exactly || excess(stored, size_of) > kThoroughExcess;
}

}  // namespace zj
