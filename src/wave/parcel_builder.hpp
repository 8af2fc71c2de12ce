#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "wave/parcel.hpp"
#include "wave/tiler.hpp"

namespace zj {

/// Finds the streams in fetched units and describes their decoding and placement. Every offset that
/// it writes has been checked against the bytes that are uploaded.
class ParcelBuilder {
 public:
  /// `upload` is what will be copied to the device.
  ParcelBuilder(const Device& device, ConstBytes upload) : device_(device), upload_(upload) {}

  /// Adds a unit whose decoded bytes are at `offset` in the upload.
  void add_decoded(const Leaf& leaf, const Unit& unit, std::span<const Share> shares,
                   std::uint64_t offset);
  /// Adds a unit whose stored bytes are at `offset`. Returns false, and adds nothing, unless the
  /// device can surely decode it; the host must then read it, or say what is wrong with it. Throws
  /// on a failed checksum or a bad Blosc table.
  [[nodiscard]] bool add_stored(const Leaf& leaf, const Unit& unit, std::span<const Share> shares,
                                std::uint64_t offset);

  [[nodiscard]] Parcel finish(std::uint64_t load) &&;

 private:
  bool add_chunk(const Leaf& leaf, std::span<const Share> shares, ConstBytes stored);
  bool add_blosc_chunk(const Leaf& leaf, std::span<const Share> shares, ConstBytes stored);
  bool place_chunk(const Leaf& leaf, std::span<const Share> shares, Address decoded);
  std::optional<std::size_t> add_blosc_block(const BloscHeader& header, ConstBytes stored,
                                             ByteRange decoded, std::uint64_t item_size);

  /// Each returns where the `size` decoded bytes will be.
  std::optional<Address> add_stream(StreamCodec codec, ConstBytes stored, std::uint64_t size);
  std::optional<Address> add_frame(DeviceCodec codec, ConstBytes stored, const Frame& frame,
                                   std::uint64_t size);
  std::optional<Address> add_zstd_frames(ConstBytes stored, std::uint64_t size);

  void push_stream(DeviceCodec codec, ConstBytes stream, const Frame& frame, Address output,
                   std::uint64_t capacity);
  [[nodiscard]] Address uploaded(ConstBytes bytes) const;
  Address take_work(std::uint64_t size);

  const Device& device_;
  ConstBytes upload_;
  Parcel parcel_;
  Tiler tiler_{parcel_};
  std::vector<std::pair<ConstBytes, Frame>> frames_;
};

}  // namespace zj
