// The ways in which a local file's bytes can move, and the calls that go around the page cache.
#pragma once

#include <cstdint>
#include <string>

#include "store/posix.hpp"
#include "store/store.hpp"

namespace zj {

/// The values are those of `zj_io`.
enum class Io : std::uint8_t { automatic, cufile, posix, direct };

/// Which changes reach the disk before they count as done.
enum class Sync : std::uint8_t {
  none,
  /// The bytes that replace others, so that a power cut leaves the old or the new.
  replacements,
  all,
};

/// O_DIRECT and DMA need file offsets, sizes and addresses that are multiples of this.
inline constexpr std::uint64_t kSector = 4 * kKiB;

/// The whole sectors that hold `range`.
inline ByteRange widened(ByteRange range) {
  const std::uint64_t first = range.offset / kSector * kSector;
  return {.offset = first, .size = round_up(range.end(), kSector) - first};
}

/// The whole sectors inside `range`. If there are none, an empty range at its end.
inline ByteRange narrowed(ByteRange range) {
  const std::uint64_t first = round_up(range.offset, kSector);
  const std::uint64_t last = range.end() / kSector * kSector;
  return first < last ? ByteRange{.offset = first, .size = last - first}
                      : ByteRange{.offset = range.end()};
}

/// An object that is a local file, held open.
class OpenFile : public Object {
 public:
  [[nodiscard]] const OpenFile* as_file() const final { return this; }
  [[nodiscard]] virtual FileId id() const = 0;
  /// Its `version`, even while the file is so new that a change might leave that as it is.
  [[nodiscard]] virtual std::string stamp() const = 0;
  /// Reads through the page cache. Its flags must stay as they are.
  [[nodiscard]] virtual int descriptor() const = 0;
};

/// The draft of a local file. Unlike `write`, these calls are for one thread at a time.
class DraftFile : public Draft {
 public:
  /// Writes the whole sectors with O_DIRECT if the file system allows it, and the rest as `write`
  /// does. Returns how many bytes went the first way.
  virtual std::uint64_t write_direct(std::uint64_t offset, ConstBytes bytes) = 0;
  /// Before several threads write at once, all below `end`.
  virtual void prepare_sharing(std::uint64_t end) = 0;
  /// Gives it a temporary name, unless it has one, and returns its path.
  [[nodiscard]] virtual std::string name() = 0;
  /// After the last write: dates it a random moment earlier, as no later change could.
  virtual void mark() = 0;
  /// After `mark` and `commit`: an `OpenFile::stamp` that only these bytes have, or else empty.
  [[nodiscard]] virtual std::string stamp() const = 0;
};

std::string stamp_of(const struct stat& info);

/// Opens `path` only if that needs no I/O; otherwise fails with EAGAIN. Kernels before 5.12 and
/// some sandboxes fail with other numbers.
int open_cached(const std::string& path, int flags);

/// Fills the range through the page cache, and may wait for storage.
void read_buffered(int descriptor, const RangeRead& read);
/// Fills the range from a descriptor with O_DIRECT, and overwrites the memory around it that
/// stands for the rest of its sectors. Returns false if the file system or the memory rules it out.
[[nodiscard]] bool read_direct(int descriptor, const RangeRead& read);
[[noreturn]] void fail_shrunk();

}  // namespace zj
