#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "engine/arena.hpp"
#include "wave/device.hpp"

namespace zj {

/// The placement passes of a wave, in order.
enum TilePass : std::uint8_t {
  /// Before decoding: moves streams to the alignment that their decoder needs.
  kRealign,
  /// After decoding: joins Blosc blocks whose elements cannot be placed block by block.
  kFlatten,
  kPlace,
  kTilePasses,
};

/// What the device is to do with one uploaded batch. Until a wave gives it memory, its `Ref`s to
/// tables hold indices, and its addresses hold offsets: into the uploaded bytes or, marked by
/// `kInWork`, into the parcel's share of the wave's memory. Only a target's destination may also be
/// a real address.
struct Parcel {
  static constexpr std::uint64_t kInWork = std::uint64_t{1} << 63U;

  struct Stream {
    DeviceCodec codec;
    DigestKind checksum;
    std::uint32_t digest;
    Address input;
    std::uint64_t input_size;
    Address output;
    /// Also the size that it must decode to, unless it is in a `Sequence`.
    std::uint64_t capacity;
  };

  /// Streams whose outputs, of unknown sizes, make up `size` bytes at `joined`.
  struct Sequence {
    std::size_t first_stream;
    std::size_t count;
    Address joined;
    std::uint64_t size;
  };

  std::vector<Stream> streams;
  std::vector<Sequence> sequences;
  std::vector<Address> parts;
  std::vector<Block> blocks;
  std::vector<RegionDim> dims;
  std::vector<Pick> picks;
  std::vector<Target> targets;
  std::array<std::vector<Tile>, kTilePasses> tiles;

  std::uint64_t upload_size = 0;
  std::uint64_t work_size = 0;
  /// As `Batch::load`.
  std::uint64_t load = 0;
  /// Roughly what it adds to a wave's memory, with scratch and tables.
  std::uint64_t footprint = 0;
  /// For the statistics, once its wave has succeeded.
  std::uint64_t decoded_on_device = 0;

  Arena::Lease landing;
  std::shared_ptr<Fence> uploaded;

  /// Adds its streams to each codec's load.
  void count_streams(std::array<DecodeLoad, kDeviceCodecs>& loads) const {
    for (const Stream& stream : streams) {
      DecodeLoad& codec = loads.at(static_cast<std::size_t>(stream.codec));
      ++codec.count;
      codec.largest = std::max<std::size_t>(codec.largest, stream.capacity);
      codec.total += stream.capacity;
    }
  }
};

}  // namespace zj
