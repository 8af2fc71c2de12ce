#include "store/cache/entry.hpp"

#include <fcntl.h>
#include <libdeflate.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <ranges>
#include <tuple>

#include "store/file/file_io.hpp"

namespace zj {
namespace {

/// Seeds every checksum, so that an entry in another format is a miss.
constexpr std::uint32_t kEntryFormat = 1;
constexpr int kEntryFlags = O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
/// So many blocks are verified while they are still in the core's cache.
constexpr std::size_t kWarmRun = 64;
/// From the disk, a longer run keeps its queue full.
constexpr std::size_t kColdRun = 1024;
constexpr std::chrono::milliseconds kDatingInterval{5};

enum class Got : std::uint8_t { all, less, must_wait };

Got read_parts(int descriptor, std::uint64_t offset, std::span<const iovec> parts, bool may_wait) {
  std::size_t size = 0;
  for (const iovec& part : parts) size += part.iov_len;
  const auto call = [&](int flags) {
    return uninterrupted([&] {
      return ::preadv2(descriptor, parts.data(), static_cast<int>(parts.size()),
                       static_cast<off_t>(offset), flags);
    });
  };
  if (!may_wait) {
    const auto got = call(RWF_NOWAIT);
    if (std::cmp_equal(got, size)) return Got::all;
    // tmpfs, for one, cannot say whether it would wait.
    if (got >= 0 || errno != EOPNOTSUPP) return Got::must_wait;
  }
  return std::cmp_equal(call(0), size) ? Got::all : Got::less;
}

template <class T>
Got read_items(int descriptor, std::uint64_t offset, std::span<T> items, bool may_wait = true) {
  const iovec part{.iov_base = items.data(), .iov_len = items.size_bytes()};
  return read_parts(descriptor, offset, {&part, 1}, may_wait);
}

template <class T>
void write_items(int descriptor, std::uint64_t offset, std::span<T> items) {
  const ConstBytes bytes(reinterpret_cast<const std::uint8_t*>(items.data()), items.size_bytes());
  if (const int number = write_all(descriptor, offset, bytes)) {
    throw system_error("cannot write an entry", number);
  }
}

/// 0 unless it is a file of this user's. Anybody may make a folder that has been deleted anew.
std::uint64_t own_size(const Descriptor& file) {
  struct stat info{};
  const bool own = file && ::fstat(file.get(), &info) == 0 && S_ISREG(info.st_mode) &&
                   info.st_uid == ::geteuid();
  return own ? info.st_size : 0;
}

/// Nothing if that would wait for the disk.
std::optional<Descriptor> open_entry(const std::string& path, bool may_wait) {
  if (!may_wait) {
    if (Descriptor file(open_cached(path, O_RDONLY | kEntryFlags)); file) return file;
    if (errno == EAGAIN) return std::nullopt;
  }
  return Descriptor(uninterrupted([&] { return ::open(path.c_str(), O_RDONLY | kEntryFlags); }));
}

std::uint32_t extended(std::uint32_t checksum, ConstBytes bytes) {
  return bytes.empty() ? checksum : ::libdeflate_crc32(checksum, bytes.data(), bytes.size());
}

std::uint32_t bound_to(std::uint32_t checksum, std::uint64_t block, std::uint32_t place) {
  constexpr std::uint64_t kOdd = 0x9e3779b97f4a7c15;
  return checksum ^ static_cast<std::uint32_t>((((block << 32U) | place) * kOdd) >> 32U);
}

/// How many slots from the first on have their blocks in a row, up to `most`.
std::size_t run_length(const auto& slots, std::size_t most) {
  std::size_t count = 1;
  while (count < std::min(most, slots.size()) && slots[count].place == slots[0].place + count)
    ++count;
  return count;
}

}  // namespace

/// Fills one range. What its first and last blocks hold beyond it is read only to be verified.
class CacheEntry::Reader {
 public:
  Reader(const CacheEntry& entry, int descriptor, const RangeRead& read, bool may_wait,
         std::vector<RangeRead>& missing)
      : entry_(entry),
        descriptor_(descriptor),
        read_(read),
        may_wait_(may_wait),
        missing_(missing) {}

  /// Puts the range's slots in the disk's queue, with those around them that the next reads need.
  void request_slots() const {
    constexpr std::uint64_t kSpan = 64 * kKiB;
    const std::uint64_t from = slot_at(first_block()) / kSpan * kSpan;
    const std::uint64_t to = round_up(slot_at(ceil_div(read_.range.end(), kBlock)), kSpan);
    request(from, std::min(to, entry_.offset_of(1)) - from);
  }

  /// Likewise its blocks, once it has waited for the slots.
  void request_blocks() const {
    std::vector<Slot> slots;
    if (read_slots(slots) != Got::all) return;
    for (std::size_t i = 0, count = 0; i < slots.size(); i += count) {
      count = run_length(std::span(slots).subspan(i), SIZE_MAX);
      if (slots[i].place != 0) request(entry_.offset_of(slots[i].place), count * kBlock);
    }
  }

  /// Returns false if it would wait.
  bool run() {
    const std::uint64_t first = first_block();
    std::vector<Slot> slots;
    const Got got = read_slots(slots);
    if (got == Got::must_wait) return false;
    for (std::size_t i = 0; i < slots.size();) {
      const auto rest = std::span(slots).subspan(i);
      if (got != Got::all || rest.front().place == 0) {
        miss(first + i++);
        continue;
      }
      const std::size_t count = run_length(rest, may_wait_ ? kColdRun : kWarmRun);
      if (!read_run(first + i, rest.first(count))) return false;
      i += count;
    }
    return true;
  }

 private:
  [[nodiscard]] std::uint64_t first_block() const { return read_.range.offset / kBlock; }

  void request(std::uint64_t offset, std::uint64_t size) const {
    ::posix_fadvise(descriptor_, static_cast<off_t>(offset), static_cast<off_t>(size),
                    POSIX_FADV_WILLNEED);
  }

  Got read_slots(std::vector<Slot>& slots) const {
    slots.resize(ceil_div(read_.range.end(), kBlock) - first_block());
    return read_items(descriptor_, slot_at(first_block()), std::span(slots), may_wait_);
  }

  /// Where some blocks go: before the range, in it and after it.
  std::array<Bytes, 3> parts_of(std::uint64_t block, std::size_t count) {
    const std::uint64_t start = block * kBlock;
    const std::uint64_t end = std::min(start + (count * kBlock), entry_.facts_.size);
    const std::uint64_t from = std::max(start, read_.range.offset);
    const std::uint64_t to = std::min(end, read_.range.end());
    return {Bytes(before_).first(from - start),
            Bytes(read_.into + (from - read_.range.offset), to - from),
            Bytes(after_).first(end - to)};
  }

  bool read_run(std::uint64_t first, std::span<const Slot> slots) {
    std::array<iovec, 3> parts{};
    std::ranges::transform(parts_of(first, slots.size()), parts.begin(), [](Bytes part) {
      return iovec{.iov_base = part.data(), .iov_len = part.size()};
    });
    const Got got = read_parts(descriptor_, entry_.offset_of(slots[0].place), parts, may_wait_);
    if (got == Got::must_wait) return false;
    for (std::size_t i = 0; i < slots.size(); ++i) {
      if (got != Got::all || !is_sound(first + i, slots[i])) miss(first + i);
    }
    return true;
  }

  bool is_sound(std::uint64_t block, Slot slot) {
    std::uint32_t checksum = entry_.seed_;
    for (const Bytes part : parts_of(block, 1)) checksum = extended(checksum, part);
    return bound_to(checksum, block, slot.place) == slot.check;
  }

  void miss(std::uint64_t block) {
    const Bytes part = parts_of(block, 1)[1];
    const std::uint64_t offset = std::max(block * kBlock, read_.range.offset);
    if (offset > read_.range.offset && last_missed_ + 1 == block) {
      missing_.back().range.size += part.size();
    } else {
      missing_.push_back({.range = {.offset = offset, .size = part.size()}, .into = part.data()});
    }
    last_missed_ = block;
  }

  const CacheEntry& entry_;
  int descriptor_;
  RangeRead read_;
  bool may_wait_;
  std::vector<RangeRead>& missing_;
  std::uint64_t last_missed_ = UINT64_MAX;
  std::array<std::uint8_t, kBlock> before_{};
  std::array<std::uint8_t, kBlock> after_{};
};

CacheEntry::CacheEntry(CacheFolder& folder, const CacheDigest& name, const Facts& facts)
    : folder_(folder),
      name_(name),
      path_(folder.path_of(name)),
      facts_(facts),
      seed_(::libdeflate_crc32(extended(extended(kEntryFormat, name), facts.version), &facts.size,
                               sizeof(facts.size))) {}

std::uint64_t CacheEntry::offset_of(std::uint64_t place) const {
  return round_up(slot_at(ceil_div(facts_.size, kBlock)), kBlock) + ((place - 1) * kBlock);
}

std::optional<std::shared_ptr<CacheEntry>> CacheEntry::find(CacheFolder& folder,
                                                            const CacheDigest& name,
                                                            bool may_wait) {
  const auto file = open_entry(folder.path_of(name), may_wait);
  if (!file) return std::nullopt;
  if (own_size(*file) < sizeof(Header)) return nullptr;
  Header header{};
  const Got got = read_items(file->get(), 0, std::span(&header, 1), may_wait);
  if (got == Got::must_wait) return std::nullopt;
  auto entry = std::make_shared<CacheEntry>(
      folder, name,
      Facts{.size = header.size, .version = header.version, .promise = header.promise});
  if (got != Got::all || entry->seed_ != header.check) return nullptr;
  entry->places_ = header.places;
  if (entry->is_absent()) mark_used(file->get());
  return entry;
}

std::optional<std::vector<RangeRead>> CacheEntry::read(std::span<const RangeRead> reads,
                                                       bool may_wait) const {
  // What others have written since it was found to hold nothing is not worth a search.
  const auto file = places_ > 0 ? open_entry(path_, may_wait) : Descriptor();
  if (!file) return std::nullopt;
  std::vector<RangeRead> missing;
  auto wanted =
      reads | std::views::filter([](const RangeRead& read) { return read.range.size > 0; });
  if (own_size(*file) == 0) return std::vector(wanted.begin(), wanted.end());
  const auto reader = [&](const RangeRead& read) {
    return Reader(*this, file->get(), read, may_wait, missing);
  };
  // In an entry of scattered ranges, what follows a block is only what arrived next.
  if (!holds_most()) ::posix_fadvise(file->get(), 0, 0, POSIX_FADV_RANDOM);
  if (may_wait) {  // for the disk twice in all, and not twice for each range
    for (const RangeRead& read : wanted) reader(read).request_slots();
    for (const RangeRead& read : wanted | std::views::drop(1)) reader(read).request_blocks();
  }
  for (const RangeRead& read : wanted) {
    if (!reader(read).run()) return std::nullopt;
  }
  // The threads that share one read would wait for each other to change the inode.
  const auto now = std::chrono::steady_clock::now();
  if (now - dated_at_.load() >= kDatingInterval) {
    dated_at_ = now;
    mark_used(file->get());
  }
  return missing;
}

Descriptor CacheEntry::open_own(Header& header) const {
  Descriptor file(uninterrupted([&] { return ::open(path_.c_str(), O_RDWR | kEntryFlags); }));
  if (!file && (errno == EMFILE || errno == ENFILE)) throw system_error("cannot open it", errno);
  const std::uint64_t size = own_size(file);
  Header found{};
  if (size == 0 || read_items(file.get(), 0, std::span(&found, 1)) != Got::all ||
      found.check != seed_ || found.size != facts_.size || found.version != facts_.version ||
      size != offset_of(std::uint64_t{found.places} + 1)) {
    return Descriptor();
  }
  header = found;
  return file;
}

// A slot is written before its block. Until then the block fails its checksum, and whoever fetches
// it again writes the same bytes to the same place.
Descriptor CacheEntry::place(std::uint64_t first, std::span<const std::uint32_t> checksums,
                             std::span<Slot> slots) {
  const std::uint64_t slots_at = slot_at(first);
  Ledger ledger(folder_);
  Header header{
      .size = facts_.size, .version = facts_.version, .check = seed_, .promise = facts_.promise};
  Descriptor file = open_own(header);
  if (!file) {
    ledger.remove(name_);
  } else if (read_items(file.get(), slots_at, slots) != Got::all) {
    return Descriptor();
  }
  const std::uint32_t had = header.places;
  for (std::size_t i = 0; i < slots.size(); ++i) {
    Slot& slot = slots[i];
    if (slot.place != 0 && slot.place <= had &&
        slot.check == bound_to(checksums[i], first + i, slot.place)) {
      continue;
    }
    if (header.places == UINT32_MAX) return Descriptor();
    slot.place = ++header.places;
    slot.check = bound_to(checksums[i], first + i, slot.place);
  }
  if (!file || header.places > had) {
    const std::uint64_t size = offset_of(std::uint64_t{header.places} + 1);
    if (!ledger.charge(name_, file ? offset_of(std::uint64_t{had} + 1) : 0, size)) {
      return Descriptor();
    }
    if (!file) file = ledger.create(name_);
    if (::ftruncate(file.get(), static_cast<off_t>(size)) != 0) {
      throw system_error("cannot extend an entry", errno);
    }
    write_items(file.get(), 0, std::span(&header, 1));
    write_items(file.get(), slots_at, slots);
  }
  places_ = header.places;
  return file;
}

std::uint64_t CacheEntry::write(std::uint64_t offset, ConstBytes bytes) noexcept {
  const std::uint64_t end = offset + bytes.size();
  const std::uint64_t first = ceil_div(offset, kBlock);
  const std::uint64_t last = end == facts_.size ? ceil_div(end, kBlock) : end / kBlock;
  if (first >= last && !is_absent()) return 0;
  const auto blocks = [&](std::size_t i, std::size_t count) {
    const ConstBytes rest = bytes.subspan(((first + i) * kBlock) - offset);
    return rest.first(std::min(rest.size(), count * kBlock));
  };
  std::uint64_t written = 0;
  std::ignore = error_of([&] {
    std::vector<std::uint32_t> checksums(last - first);
    for (std::size_t i = 0; i < checksums.size(); ++i) checksums[i] = extended(seed_, blocks(i, 1));
    std::vector<Slot> slots(checksums.size());
    const Descriptor file = place(first, checksums, slots);
    if (!file) return;
    for (std::size_t i = 0, count = 0; i < slots.size(); i += count) {
      count = run_length(std::span(slots).subspan(i), SIZE_MAX);
      write_items(file.get(), offset_of(slots[i].place), blocks(i, count));
      written += blocks(i, count).size();
    }
    mark_used(file.get());
  });
  return written;
}

void CacheEntry::set_promise(std::uint64_t promise) const noexcept {
  std::ignore = error_of([&] {
    const Ledger lock(folder_);
    Header header{};
    if (const Descriptor file = open_own(header)) {
      write_items(file.get(), offsetof(Header, promise), std::span(&promise, 1));
    }
  });
}

void CacheEntry::remove() const noexcept {
  std::ignore = error_of([&] {
    Ledger ledger(folder_);
    // Another process may have put the next version there already.
    const auto found = find(folder_, name_, true).value_or(nullptr);
    if (!found || found->seed_ == seed_) ledger.remove(name_);
  });
}

}  // namespace zj
