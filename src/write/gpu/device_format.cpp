#include "write/gpu/device_format.hpp"

#include <algorithm>
#include <ranges>
#include <span>

#include "codec/array_to_array/transpose.hpp"
#include "write/gpu/size_sample.hpp"

namespace zj {
namespace {

constexpr std::uint64_t kLargestNvcompStream = 16 * kMiB;
constexpr std::uint64_t kLargestBloscChunk = INT32_MAX - kBloscHeaderSize;

DigestKind digest_in(Wrapper wrapper, const Compression& compression) {
  if (wrapper == Wrapper::zlib) return DigestKind::adler32;
  if (wrapper == Wrapper::gzip) return DigestKind::crc32;
  return compression.checksum ? DigestKind::xxh64 : DigestKind::none;
}

/// `size` is the most that is encoded as one: a stream, or a Blosc block.
bool takes(Encoder encoder, const Compression& compression, encode::Level level,
           std::uint64_t size) {
  const bool common =
      compression.codec == StreamCodec::lz4 || compression.codec == StreamCodec::zstd;
  if (encoder == Encoder::nvcomp) return common && size <= kLargestNvcompStream;
  if (size > decode::kLargestStream) return false;
  if (encoder == Encoder::native) return common || compression.codec == StreamCodec::deflate;
  return !compression.thorough && encode::matches_reference(compression.codec, level);
}

/// Of the largest, as it is stored.
Shape leaf_shape(const Assignment& assignment) {
  if (assignment.sharding != nullptr) {
    return permute<std::int64_t>(assignment.sharding->chunk_shape(), assignment.chain->order());
  }
  Shape shape;
  for (const int d : assignment.order) {
    shape.push_back(assignment.array->metadata->grid.axes[d].longest());
  }
  return shape;
}

std::uint64_t planes_of(const DeviceFormat& format) {
  return format.byte_planes() * (format.compression.shuffle == Shuffle::bit ? 8 : 1);
}

/// As `encode::Options::strides`, for elements that have `bytes` after the program's passes.
void set_strides(ShapeView shape, const DeviceFormat& format, std::uint64_t bytes,
                 std::span<std::uint32_t> strides) {
  constexpr std::uint64_t kLeastStride = 4 * kKiB;
  const std::uint64_t planes = planes_of(format);
  for (const std::int64_t length : shape | std::views::reverse) {
    const std::uint64_t stride = bytes / planes;
    if (strides.empty() || stride >= format.stream_size) return;
    if (length > 1 && stride >= kLeastStride && bytes % planes == 0) {
      strides.front() = stride;
      strides = strides.subspan(1);
    }
    bytes *= length;
  }
}

}  // namespace

std::uint64_t DeviceFormat::byte_planes() const {
  const std::uint64_t planes = program.passes.empty() ? 1 : program.passes.back().shuffle;
  return compression.shuffle == Shuffle::none ? planes : planes * compression.typesize;
}

BloscHeader DeviceFormat::blosc_header(std::uint32_t size) const {
  BloscHeader header = make_blosc_header(compression, size);
  if (compression.level == 0 || size < 8U * header.typesize) return as_memcpyed(header);
  const std::uint32_t block = header.block_size;
  if (block == size && !by_nvcomp && compression.shuffle != Shuffle::bit) return header;
  // A short last block is not split. It must not be the longest stream, for which nvCOMP gives all
  // of them room.
  if (by_nvcomp && size % block > block / header.stream_count(block)) {
    header.block_size = size / ceil_div(size, block);
  }
  header.block_size = std::max(header.block_size, 8U * header.typesize);
  return in_groups_of_eight(header);
}

std::optional<DeviceFormat> device_format(const Assignment& assignment, Encoder encoder) {
  const auto program = assignment.chain->encode_program();
  if (!program) return std::nullopt;
  std::uint64_t size = assignment.leaf_size;
  for (const EncodePass& pass : program->passes) size = pass.result_size(size);
  const Shape shape = leaf_shape(assignment);
  const std::uint64_t element_size =
      size / std::max<std::uint64_t>(checked_product(shape).value_or(1), 1);
  DeviceFormat format{.program = *program,
                      .compression = assignment.chain->compression(),
                      .wrapper = program->compressor.wrapper,
                      .stream_size = size,
                      .by_nvcomp = encoder == Encoder::nvcomp};
  const Compression& compression = format.compression;
  if (program->compressor.framing == Compressor::none) return format;
  if (format.blosc()) {
    if (size > kLargestBloscChunk) return std::nullopt;
    if (compression.level == 0) return format;
    // Only the host tries such a chunk with the shuffle and without.
    if (encoder == Encoder::automatic && skips_bit_shuffle(make_blosc_header(compression, size))) {
      return std::nullopt;
    }
    const BloscHeader header = format.blosc_header(size);
    size = header.block_size;
    format.stream_size = size / header.stream_count(size);
    if (compression.codec == StreamCodec::deflate) format.wrapper = Wrapper::zlib;
  }
  const encode::Level level{.value = compression.level,
                            .of_blosc = format.blosc(),
                            .shuffle = compression.shuffle,
                            .element_size = ceil_div(element_size, planes_of(format)),
                            .stream_size = format.stream_size};
  if (!takes(encoder, compression, level, size)) return std::nullopt;
  format.sampled = encoder == Encoder::automatic;
  format.digest = digest_in(format.wrapper, compression);
  format.options = encode::options_of(compression.codec, level);
  set_strides(shape, format, element_size, format.options->strides);
  return format;
}

std::uint64_t footprint(const DeviceFormat& format, const Device& device, std::uint64_t size) {
  std::uint64_t total = size;
  for (const EncodePass& pass : format.program.passes) total += size = pass.result_size(size);
  if (!format.options) return total + size;
  if (format.compression.shuffle != Shuffle::none) total += size;
  total += SizeSample::most_appended(format, SizeSample::Depth::thorough, size);
  size += SizeSample::most_appended(format, SizeSample::Depth::brief, size);
  const std::uint64_t largest = std::max<std::uint64_t>(format.stream_size, 1);
  const StreamLoad load{.count = ceil_div(size, largest), .largest = largest, .total = size};
  const EncodeNeeds needs = device.encode_needs(*format.options, load);
  const std::uint64_t slots =
      load.count *
      std::max(needs.output_size, encode::output_bound(format.options->codec, largest));
  return total + slots + std::max(slots, needs.scratch_size);
}

}  // namespace zj
