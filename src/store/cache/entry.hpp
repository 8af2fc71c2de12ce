#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "store/cache/folder.hpp"
#include "store/store.hpp"

namespace zj {

/// What a disk cache holds of one version of a value. Its file has a header, a slot for each block
/// of the value, and then the blocks that were fetched, in the order in which they came.
///
/// A slot holds a block's place and a checksum of the name, the version, the block's number, its
/// place and its bytes. Nothing else is trusted, so readers take no lock and writers never sync. It
/// keeps no descriptor, and whatever goes wrong with the file is a miss. Safe from many threads.
class CacheEntry {
 public:
  static constexpr std::uint64_t kBlock = 4 * kKiB;

  struct Facts {
    std::uint64_t size = 0;
    /// All zeros for a key that has no value.
    CacheDigest version{};
    /// Who last said that the value will not change; 0 for nobody.
    std::uint64_t promise = 0;
  };

  /// Its file is made by the first write.
  CacheEntry(CacheFolder& folder, const CacheDigest& name, const Facts& facts);

  // Unless `may_wait` is set, these two return nothing where they would wait for the disk.

  /// Null if there is none.
  static std::optional<std::shared_ptr<CacheEntry>> find(CacheFolder& folder,
                                                         const CacheDigest& name, bool may_wait);
  /// Fills what it can of `reads`, and returns the rest.
  [[nodiscard]] std::optional<std::vector<RangeRead>> read(std::span<const RangeRead> reads,
                                                           bool may_wait) const;

  [[nodiscard]] const Facts& facts() const { return facts_; }
  [[nodiscard]] bool is_absent() const { return facts_.version == CacheDigest{}; }
  /// Whether it had most of the value when it was found or last written.
  [[nodiscard]] bool holds_most() const { return 2 * kBlock * places_ > facts_.size; }

  // These may block.

  /// Keeps the whole blocks among `bytes` if there is room, and returns their size.
  std::uint64_t write(std::uint64_t offset, ConstBytes bytes) noexcept;
  void set_promise(std::uint64_t promise) const noexcept;
  void remove() const noexcept;

 private:
  struct Header {
    std::uint64_t size;
    CacheDigest version;
    /// Of the name and the two above.
    std::uint32_t check;
    /// How many blocks the file has room for.
    std::uint32_t places;
    std::uint64_t promise;
  };
  struct Slot {
    /// From 1; 0 if the block is not there.
    std::uint32_t place;
    std::uint32_t check;
  };
  class Reader;

  static std::uint64_t slot_at(std::uint64_t block) {
    return sizeof(Header) + (block * sizeof(Slot));
  }
  [[nodiscard]] std::uint64_t offset_of(std::uint64_t place) const;
  /// Its file, if that is whole and holds this version. Otherwise `header` is not set.
  [[nodiscard]] Descriptor open_own(Header& header) const;
  /// Gives each block a place in the file, which it returns unless there is no room.
  Descriptor place(std::uint64_t first, std::span<const std::uint32_t> checksums,
                   std::span<Slot> slots);

  CacheFolder& folder_;
  CacheDigest name_;
  std::string path_;
  Facts facts_;
  std::uint32_t seed_;
  std::atomic<std::uint64_t> places_ = 0;
  mutable std::atomic<std::chrono::steady_clock::time_point> dated_at_;
};

}  // namespace zj
