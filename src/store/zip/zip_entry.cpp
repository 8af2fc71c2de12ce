#include "store/zip/zip_entry.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

namespace zj {
namespace {

/// What a local header's extra fields usually stay within.
constexpr std::uint64_t kUsualExtra = 64;
/// An entry of up to this size comes with its header, and so has its checksum verified.
constexpr std::uint64_t kSmallEntry = 4 * kKiB;

/// It is never `outdated`: a zip file that has been replaced needs its directory read again.
class Entry : public Object {
 public:
  /// The stored bytes lie at `offset` in `source`, which is the zip file or a copy of them.
  Entry(std::shared_ptr<const ZipArchive> archive, const ZipEntry& entry,
        std::shared_ptr<Object> source, std::uint64_t offset)
      : archive_(std::move(archive)), entry_(entry), source_(std::move(source)), offset_(offset) {}

  [[nodiscard]] std::uint64_t size() const final { return entry_.size; }

  [[nodiscard]] std::string version() const final {
    return formatted("{}:{}:{}", entry_.header_offset, entry_.size, entry_.crc);
  }

 protected:
  [[nodiscard]] const ZipEntry& entry() const { return entry_; }

  void read_stored(const Unwanted& unwanted, std::span<const RangeRead> reads, ThreadPool& blocking,
                   ReadDone done) {
    const auto shifted = std::make_shared<std::vector<RangeRead>>(reads.begin(), reads.end());
    for (RangeRead& read : *shifted) read.range.offset += offset_;
    source_->read(
        unwanted, *shifted, blocking,
        [shifted, done = std::move(done)](std::optional<Error> error) { done(std::move(error)); });
  }

 private:
  std::shared_ptr<const ZipArchive> archive_;
  const ZipEntry& entry_;
  std::shared_ptr<Object> source_;
  std::uint64_t offset_;
};

class StoredEntry final : public Entry {
 public:
  using Entry::Entry;

  void read(const Unwanted& unwanted, std::span<const RangeRead> reads, ThreadPool& blocking,
            ReadDone done) override {
    const auto verify = [this, reads] {
      for (const auto& [range, into] : reads) {
        if (range.size == size()) verify_zip_entry(entry(), {into, range.size});
      }
    };
    read_stored(unwanted, reads, blocking, [verify, done = std::move(done)](const auto& error) {
      done(error ? error : error_of(verify));
    });
  }
};

/// The first read decompresses all of it, and reads that come meanwhile wait for that.
class CompressedEntry final : public Entry {
 public:
  using Entry::Entry;

  void read(const Unwanted& /*unwanted*/, std::span<const RangeRead> reads, ThreadPool& blocking,
            ReadDone done) override {
    std::unique_lock lock(mutex_);
    if (bytes_) {
      lock.unlock();
      copy_out(reads);
      done(std::nullopt);
      return;
    }
    if (waiting_.empty()) stored_.resize(entry().stored_size);
    waiting_.emplace_back(reads, std::move(done));
    if (waiting_.size() > 1) return;
    lock.unlock();
    const RangeRead all{.range = {.offset = 0, .size = stored_.size()}, .into = stored_.data()};
    read_stored({}, {&all, 1}, blocking, [this, &blocking](const std::optional<Error>& error) {
      blocking.post([this, error] { finish(error); });
    });
  }

 private:
  // NOLINTNEXTLINE(*-avoid-c-arrays): a vector would touch all that a damaged entry claims to need
  using Buffer = std::uint8_t[];

  void copy_out(std::span<const RangeRead> reads) const {
    for (const auto& [range, into] : reads) std::copy_n(&bytes_[range.offset], range.size, into);
  }

  void finish(std::optional<Error> error) {
    std::unique_ptr<Buffer> bytes;
    if (!error) {
      error = error_of([&] {
        bytes = std::make_unique_for_overwrite<Buffer>(size() + 1);
        decompress_zip_entry(entry(), stored_, {bytes.get(), size()});
      });
    }
    std::unique_lock lock(mutex_);
    stored_ = std::vector<std::uint8_t>();
    if (!error) bytes_ = std::move(bytes);
    const auto waiting = std::exchange(waiting_, {});
    lock.unlock();
    for (const auto& [reads, done] : waiting) {
      if (!error) copy_out(reads);
      done(error);
    }
  }

  std::mutex mutex_;
  std::vector<std::pair<std::span<const RangeRead>, ReadDone>> waiting_;
  std::vector<std::uint8_t> stored_;
  std::unique_ptr<Buffer> bytes_;
};

struct Head {
  std::vector<std::uint8_t> bytes;
  RangeRead read{};
};

std::shared_ptr<Object> from_head(const std::shared_ptr<const ZipArchive>& archive,
                                  const ZipEntry& entry, const std::shared_ptr<const Head>& head,
                                  InitialRead* ahead) {
  const std::uint64_t length = zip_header_length(head->bytes);
  std::shared_ptr<Object> source = archive->file;
  std::uint64_t offset = entry.header_offset + length;
  if (offset > entry.limit || entry.stored_size > entry.limit - offset) {
    fail_corrupt("the zip entry overlaps the next record");
  }
  ConstBytes data = ConstBytes(head->bytes).subspan(std::min(length, head->bytes.size()));
  data = data.first(std::min(data.size(), entry.stored_size));
  if (entry.method == 0 && data.size() == entry.size) verify_zip_entry(entry, data);
  if (entry.method == 0 && ahead != nullptr) {
    ahead->got = {.offset = 0, .size = std::min(data.size(), ahead->wanted.size)};
    std::ranges::copy(data.first(ahead->got.size), ahead->into);
  }
  if (data.size() == entry.stored_size && (ahead == nullptr || ahead->got.size < data.size())) {
    source = memory_object(data, head);
    offset = 0;
  }
  if (entry.method == 0) return std::make_shared<StoredEntry>(archive, entry, source, offset);
  return std::make_shared<CompressedEntry>(archive, entry, source, offset);
}

}  // namespace

void open_zip_entry(const std::shared_ptr<const ZipArchive>& archive, const ZipEntry& entry,
                    std::uint64_t lead, InitialRead* ahead, ThreadPool& blocking, OpenDone done) {
  const auto head = std::make_shared<Head>();
  const auto refusal = error_of([&] {
    check_zip_entry(entry);
    const std::uint64_t wanted =
        kZipHeaderSize + entry.name.size() + kUsualExtra +
        (entry.stored_size <= kSmallEntry ? entry.stored_size : std::min(lead, entry.stored_size));
    head->bytes.resize(std::min(wanted, entry.limit - entry.header_offset));
  });
  if (refusal) {
    done(nullptr, refusal);
    return;
  }
  head->read = {.range = {.offset = entry.header_offset, .size = head->bytes.size()},
                .into = head->bytes.data()};
  auto opened = [=, &entry, done = std::move(done)](std::optional<Error> error) {
    std::shared_ptr<Object> object;
    InitialRead* filled = lead > 0 ? ahead : nullptr;
    if (!error) error = error_of([&] { object = from_head(archive, entry, head, filled); });
    done(std::move(object), std::move(error));
  };
  archive->file->read(ahead != nullptr ? ahead->unwanted : nullptr, {&head->read, 1}, blocking,
                      std::move(opened));
}

}  // namespace zj
