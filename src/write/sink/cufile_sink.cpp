#include <fcntl.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "runtime/tuning.hpp"
#include "write/sink/sink.hpp"

namespace zj {
namespace {

dev_t file_system_of(ObjectWrite& object) {
  const Array& array = object.array();
  struct stat info{};
  if (::stat(array.store->locate(array.prefix).c_str(), &info) != 0) {
    throw system_error("cannot inspect the directory", errno);
  }
  return info.st_dev;
}

/// A trial needs a sector that is on the disk, so it gets a draft that is never committed.
bool try_out(CufilePath& path, ObjectWrite& object) {
  const dev_t file_system = file_system_of(object);
  if (const auto known = path.verdict(file_system)) return *known;
  const auto draft = object.array().store->draft(object.key(), object.array().prefix);
  auto& file = dynamic_cast<DraftFile&>(*draft);
  file.write_direct(0, std::vector<std::uint8_t>(kSector));
  const Descriptor opened(::open(file.name().c_str(), O_RDONLY | O_CLOEXEC));
  return opened && path.try_out(file_system, opened.get());
}

/// It lays a stretch of a file out in a window of staging memory, so that many small leaves make
/// one aligned transfer.
class CufileSink final : public Sink {
 public:
  explicit CufileSink(DevicePool& pool)
      : pool_(pool),
        path_(*pool.cufile),
        window_(path_.staging().acquire(path_.portion())),
        queue_(pool.borrow_queue()) {}

  void append(ObjectWrite& object, const StoredLeaf& leaf) override {
    stage(object, leaf.head);
    stage(object, leaf.packed);
  }

  void finish(ObjectWrite& object) override {
    flush(object);
    file_.reset();
  }

 private:
  /// Bytes on the host may change once this returns, and those on the device after `finish`.
  void stage(ObjectWrite& object, ConstBytes bytes) {
    if (bytes.empty()) return;
    const std::uint64_t offset = object.skip(bytes.size());
    if (held_.size == 0) held_.offset = offset;
    while (!bytes.empty()) {
      const std::uint64_t used = (held_.offset % kSector) + held_.size;
      const std::uint64_t size = std::min<std::uint64_t>(bytes.size(), path_.portion() - used);
      queue_->bring(window_.data() + used, bytes.data(), size);
      held_.size += size;
      bytes = bytes.subspan(size);
      if (used + size == path_.portion()) flush(object);
    }
  }

  void flush(ObjectWrite& object) {
    if (held_.size == 0) return;
    if (!queue_->poll()) queue_->wait();
    object.named([&] { store(object, {window_.data() + (held_.offset % kSector), held_.size}); });
    held_ = {.offset = held_.end()};
  }

  void store(ObjectWrite& object, ConstBytes bytes) {
    try {
      // By name, because cuFile refuses a descriptor that was opened with O_TMPFILE.
      if (!file_) file_.emplace(object.file()->name(), O_RDWR);
      path_.write(*file_, held_.offset, bytes);
      return;
    } catch (const Error&) {
      if (path_.required()) throw;
      path_.give_up(file_system_of(object));
    }
    Download download(pool_, bytes);
    for (std::uint64_t at = 0; at < bytes.size();) {
      const Bytes some = download.next(bytes.size());
      object.write_at(held_.offset + at, some);
      at += some.size();
    }
  }

  DevicePool& pool_;
  CufilePath& path_;
  Arena::Lease window_;
  DevicePool::BorrowedQueue queue_;
  std::optional<RegisteredFile> file_;
  /// The part of the file that is in the window, which starts with its first sector.
  ByteRange held_;
};

}  // namespace

std::unique_ptr<Sink> make_cufile_sink(DevicePool& pool, const SinkQuery& query) {
  CufilePath* const path = pool.cufile.get();
  if (path == nullptr || query.doubted || query.checksum_size > 0 || query.object == nullptr)
    return nullptr;
  if (!path->required() && query.object_size < Tuning::kLeastCufileTransfer) return nullptr;
  ObjectWrite& object = *query.object;
  bool suited = false;
  object.named(
      [&] { suited = object.file() != nullptr && (path->required() || try_out(*path, object)); });
  return suited ? std::make_unique<CufileSink>(pool) : nullptr;
}

}  // namespace zj
