#include "read/gpu/routing.hpp"

#include <algorithm>

#include "gpu/kernels/decode/stream.hpp"
#include "read/gpu/cost_model.hpp"
#include "runtime/tuning.hpp"

namespace zj {
namespace {

/// A unit needs up to this many times its decoded size on the device: the output, zstd's scratch,
/// and a joined, realigned or flattened copy.
std::uint64_t work_factor(Decoder decoder) { return decoder == Decoder::nvcomp ? 6 : 4; }

/// What the decoder would see of a leaf. A whole Blosc chunk shows that only once it is fetched.
DecodeWorkload workload_of(const Leaf& leaf, const Layout& layout) {
  constexpr double kUsualBloscStream = 128 * kKiB;
  constexpr double kUsualContainerPiece = 64 * kKiB;
  const auto size = static_cast<double>(leaf.decoded_size);
  switch (layout.compressor) {
    case Compressor::blosc:
      if (const std::uint32_t block = leaf.blosc.block_size; block != 0) {
        const std::uint32_t stream = block / leaf.blosc.stream_count(block);
        return {.codec = leaf.blosc.codec(), .stream_size = static_cast<double>(stream)};
      }
      return {.codec = StreamCodec::zstd, .stream_size = std::min(size, kUsualBloscStream)};
    case Compressor::zstd:
      return {.codec = StreamCodec::zstd, .stream_size = size};
    case Compressor::lz4:
    case Compressor::bare_lz4:
      return {.codec = StreamCodec::lz4, .stream_size = size};
    case Compressor::bare_snappy:
      return {.codec = StreamCodec::snappy, .stream_size = size};
    case Compressor::container:  // or of LZ4, which costs the same
      return {.codec = StreamCodec::snappy, .stream_size = std::min(size, kUsualContainerPiece)};
    case Compressor::gzip:
    case Compressor::zlib:
    case Compressor::bare_deflate:
      return {.codec = StreamCodec::zlib, .stream_size = size};
    case Compressor::none:
      break;
  }
  fail(ErrorCode::internal, "a chunk without a compressor has no decoding cost");
}

}  // namespace

Side SidePolicy::side(const Attempt& attempt, const Leaf& leaf, const Units& units,
                      double leaves) const {
  if (units.units.front().kind == UnitKind::plain) return Side::device;
  std::uint64_t decoded = 0;
  std::uint64_t largest_decoded = 0;
  std::uint64_t largest_stored = 0;
  for (const Unit& unit : units.units) {
    decoded += unit.decoded.size;
    largest_decoded = std::max(largest_decoded, unit.decoded.size);
    largest_stored = std::max(largest_stored, unit.stored.size);
  }
  const Side host = host_side(largest_decoded);
  const auto& layout = leaf.chain->layout();
  if (!layout || attempt.host_only || options_.decoder == Decoder::host ||
      largest_stored > std::min<std::uint64_t>(decode::kLargestStream, largest_upload_) ||
      largest_decoded >
          std::min<std::uint64_t>(decode::kLargestStream,
                                  options_.budget.waves / work_factor(options_.decoder))) {
    return host;
  }
  if (layout->compressor == Compressor::none) return Side::device;
  DecodeWorkload workload = workload_of(leaf, *layout);

  // What the device decodes stays compressed in its cache, so a cache counts as a large read.
  workload.total_size =
      std::max(leaves * static_cast<double>(decoded), options_.cache_memory > 0 ? 1e9 : 0);
  workload.ratio = static_cast<double>(leaf.extent.size) / static_cast<double>(leaf.decoded_size);
  // Only what the device decodes can come by cuFile.
  const bool on_device = options_.decoder != Decoder::automatic || options_.io == Io::cufile ||
                         device_decodes_sooner(workload, options_.threads, speed_);
  return on_device ? Side::device : host;
}

Side SidePolicy::host_side(std::uint64_t decoded_size) const {
  // Pages are uploaded by many threads and only where touched, but only a whole unit can be cached.
  const bool fits = decoded_size <= largest_upload_ / 2 &&
                    (decoded_size <= Tuning::kLargestHostUpload || options_.cache_memory > 0);
  return fits ? Side::host : Side::host_then_pages;
}

BatchLimits SidePolicy::limits(Side side) const {
  switch (side) {
    case Side::device:
      return {
          .input_size = Tuning::kBatchInput,
          .load = std::min(8 * kMiB, options_.budget.waves / (4 * work_factor(options_.decoder)))};
    case Side::host:
      return {.input_size = 512 * kKiB, .load = 512 * kKiB};
    case Side::host_then_pages:
      break;
  }
  return {};  // each unit alone
}

}  // namespace zj
