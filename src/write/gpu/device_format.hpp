#pragma once

#include <cstdint>
#include <optional>

#include "codec/framing/blosc_frame.hpp"
#include "write/assignment.hpp"

namespace zj {

/// Who encodes values that are on a GPU. The values are those of `zj_encoder`.
enum class Encoder : std::uint8_t { automatic, nvcomp, host, native };

/// How a device encodes the leaves of a chain.
struct DeviceFormat {
  EncodeProgram program;
  Compression compression;
  /// Nothing if no stream is compressed.
  std::optional<encode::Options> options;
  /// What is around each stream, and the digest of its values that this holds.
  Wrapper wrapper = Wrapper::none;
  DigestKind digest = DigestKind::none;
  /// Decoded bytes of the longest stream, but for a short last Blosc block, which is not split.
  std::uint64_t stream_size = 0;
  bool by_nvcomp = false;
  /// Whether each group is held to the bound on its size, by a `SizeSample`.
  bool sampled = false;

  [[nodiscard]] bool blosc() const { return program.compressor.framing == Compressor::blosc; }
  /// A shuffle deals the bytes of each element out to so many planes.
  [[nodiscard]] std::uint64_t byte_planes() const;
  /// For a Blosc chunk of `size` bytes. Its blocks start at whole groups of 8 elements, as the
  /// shuffles need. For nvCOMP, its streams do too.
  [[nodiscard]] BloscHeader blosc_header(std::uint32_t size) const;
};

/// Nothing unless `encoder` can encode the assignment's leaves on a device. With `automatic`, it
/// must match their compression level too.
std::optional<DeviceFormat> device_format(const Assignment& assignment, Encoder encoder);

/// About how much of the device's memory a group of `size` decoded bytes needs.
std::uint64_t footprint(const DeviceFormat& format, const Device& device, std::uint64_t size);

}  // namespace zj
