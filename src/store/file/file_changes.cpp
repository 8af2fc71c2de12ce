#include "store/file/file_changes.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/statfs.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <mutex>
#include <vector>

#include "store/file/file_lock.hpp"

namespace zj {
namespace {

constexpr mode_t kFileMode = 0666;
constexpr std::uint64_t kLargestDirectWrite = 4 * kMiB;

std::string draft_path(const std::string& directory) {
  std::uint64_t random = 0;
  if (::getentropy(&random, sizeof random) != 0) throw system_error("cannot name the file", errno);
  return directory + '/' + std::string(kDraftPrefix) + std::to_string(random);
}

bool is_taken(const std::string& path) {
  struct stat info{};
  if (::lstat(path.c_str(), &info) == 0) return true;
  if (errno != ENOENT) throw system_error("cannot inspect the file", errno);
  return false;
}

bool is_dangling(const std::string& path) {
  struct stat info{};
  return ::lstat(path.c_str(), &info) == 0 && S_ISLNK(info.st_mode) &&
         ::stat(path.c_str(), &info) != 0;
}

/// `lock` is null where there is no file.
bool holds(const Precondition& expected, const FileLock* lock) {
  if (!expected.applies) return true;
  if (!expected.current) return lock == nullptr;
  const auto* file = expected.current->as_file();
  if (file == nullptr) fail(ErrorCode::internal, "the precondition is not from this store");
  return lock != nullptr && lock->file() == file->id();
}

class FileDraft final : public DraftFile {
 public:
  FileDraft(FilePlace place, const std::string& node)
      : place_(std::move(place)), directory_(parent_of(place_.path)) {
    if (create()) return;
    if (errno == ENOENT) {
      FilePlace{.root = node}.make_directories(directory_);
      if (create()) return;
    }
    throw system_error("cannot create the file", errno);
  }
  ~FileDraft() override { drop_name(); }

  void write(std::uint64_t offset, ConstBytes bytes) override {
    std::unique_lock turn(writing_, std::defer_lock);
    if (offset + bytes.size() <= mappable_ && !turn.try_lock() && write_mapped(offset, bytes))
      return;
    if (const int number = write_all(file_.get(), offset, bytes))
      throw system_error("cannot write the file", number);
  }

  std::uint64_t write_direct(std::uint64_t offset, ConstBytes bytes) override {
    const ByteRange body = narrowed({.offset = offset, .size = bytes.size()});
    const std::uint64_t head = body.offset - offset;
    write(offset, bytes.first(head));
    const std::uint64_t direct = write_sectors(body.offset, bytes.subspan(head, body.size));
    write(body.offset + direct, bytes.subspan(head + direct));
    return direct;
  }

  // tmpfs takes the calls that write to one file in turn, but not the stores to its mappings. A
  // file system with a disk could fail such a store with SIGBUS, and is no faster that way.
  void prepare_sharing(std::uint64_t end) override {
    struct statfs system{};
    if (::fstatfs(file_.get(), &system) == 0 && system.f_type == TMPFS_MAGIC &&
        ::ftruncate(file_.get(), static_cast<off_t>(end)) == 0) {
      mappable_ = end;
    }
  }

  std::string name() override {
    if (name_.empty()) {
      std::string path = draft_path(directory_);
      if (!link_as(path)) throw system_error("cannot create the file", errno);
      name_ = std::move(path);
    }
    return name_;
  }

  void mark() override {
    constexpr std::int64_t kSecond = 1'000'000'000;
    constexpr std::uint32_t kMostEarlier = 1'000'000;
    struct stat info{};
    std::uint32_t random = 0;
    if (::fstat(file_.get(), &info) != 0 || ::getentropy(&random, sizeof random) != 0) return;
    const std::int64_t time =
        (info.st_mtim.tv_sec * kSecond) + info.st_mtim.tv_nsec - 1 - (random % kMostEarlier);
    const std::array<timespec, 2> times{{{0, UTIME_OMIT}, {time / kSecond, time % kSecond}}};
    if (::futimens(file_.get(), times.data()) == 0) marked_ = times[1].tv_nsec;
  }

  [[nodiscard]] std::string stamp() const override {
    struct stat info{};
    return ::fstat(file_.get(), &info) == 0 && info.st_mtim.tv_nsec == marked_ ? stamp_of(info)
                                                                               : "";
  }

  bool commit(const Precondition& expected) override {
    flush();
    if (!publish(expected)) return false;
    drop_name();
    if (place_.sync == Sync::all && file_) sync();  // an unnamed file has only now got a link
    place_.sync_directories(directory_);
    return true;
  }

 private:
  bool create() {
    // Without privileges, only its entry in /proc can give an unnamed file a name.
    if (::access("/proc/self/fd", X_OK) == 0) {
      if (open(directory_, O_TMPFILE)) return true;
      if (errno == ENOENT) return false;
    }
    std::string path = draft_path(directory_);
    if (!open(path, O_CREAT | O_EXCL)) return false;
    name_ = std::move(path);
    return true;
  }

  bool open(const std::string& path, int flags) {
    file_ = Descriptor(
        uninterrupted([&] { return ::open(path.c_str(), flags | O_RDWR | O_CLOEXEC, kFileMode); }));
    return static_cast<bool>(file_);
  }

  /// Returns false if there is no room for the pages, or on Linux before 5.14.
  [[nodiscard]] bool write_mapped(std::uint64_t offset, ConstBytes bytes) const {
    constexpr int kPopulateWrite = 23;
    const std::uint64_t lead = offset % ::getpagesize();
    const std::size_t size = lead + bytes.size();
    void* const pages = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(),
                               static_cast<off_t>(offset - lead));
    if (pages == MAP_FAILED) return false;
    const bool present = ::madvise(pages, size, kPopulateWrite) == 0;
    if (present) std::memcpy(static_cast<std::uint8_t*>(pages) + lead, bytes.data(), bytes.size());
    ::munmap(pages, size);
    return present;
  }

  /// Stops at the first refusal of any kind, which an ordinary write then overcomes or explains.
  std::uint64_t write_sectors(std::uint64_t offset, ConstBytes bytes) {
    if (bytes.empty() || ::fcntl(file_.get(), F_SETFL, O_DIRECT) != 0) return 0;
    struct alignas(kSector) Sector {
      std::uint8_t bytes[kSector];  // NOLINT(*-avoid-c-arrays)
    };
    thread_local std::vector<Sector> aligned;
    std::uint64_t at = 0;
    while (at < bytes.size()) {
      const std::uint64_t size = std::min(bytes.size() - at, kLargestDirectWrite);
      aligned.resize(std::max(aligned.size(), size / kSector));
      std::memcpy(aligned.data(), &bytes[at], size);
      const auto put = ::pwrite(file_.get(), aligned.data(), size, static_cast<off_t>(offset + at));
      if (std::cmp_not_equal(put, size)) break;
      at += size;
    }
    if (::fcntl(file_.get(), F_SETFL, 0) != 0) throw system_error("cannot write the file", errno);
    return at;
  }

  void sync() const {
    if (!file_) {
      sync_path(name_);
    } else if (uninterrupted([&] { return ::fsync(file_.get()); }) != 0 && errno != EINVAL) {
      throw system_error("cannot sync the file", errno);
    }
  }

  /// A network file system may report a full disk only when a descriptor is closed.
  void flush() {
    if (!file_) return;
    if (place_.sync == Sync::all) sync();
    const int number = name_.empty() ? ::fcntl(file_.get(), F_DUPFD_CLOEXEC, 0) : file_.release();
    if (number < 0 || ::close(number) != 0) throw system_error("cannot write the file", errno);
  }

  bool publish(const Precondition& expected) {
    for (bool must_sync = place_.sync == Sync::replacements;;) {
      if (holds(expected, nullptr) && take_free_name()) return true;
      if (expected.applies && !expected.current) return false;
      if (std::exchange(must_sync, false)) sync();
      const auto lock = FileLock::acquire(place_.path);
      if (!holds(expected, lock.get())) return false;
      if (expected.confirm) expected.confirm();
      if (lock || is_dangling(place_.path)) {
        replace();
        return true;
      }
    }
  }

  [[nodiscard]] bool link_as(const std::string& path) const {
    const std::string from = name_.empty() ? path_of(file_.get()) : name_;
    return ::linkat(AT_FDCWD, from.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0;
  }

  bool take_free_name() {
    if (link_as(place_.path)) return true;
    if (errno == EEXIST) return false;
    if (name_.empty()) throw system_error("cannot create the file", errno);

    // This file system has no hard links.
    constexpr unsigned kNoReplace = 1;
    if (::syscall(SYS_renameat2, AT_FDCWD, name_.c_str(), AT_FDCWD, place_.path.c_str(),
                  kNoReplace) == 0) {
      name_.clear();
      return true;
    }
    if (errno == EEXIST) return false;
    const auto lock = FileLock::acquire_naming();
    if (is_taken(place_.path)) return false;
    replace();
    return true;
  }

  void replace() {
    // Best effort, since some file systems have no permissions.
    if (struct stat old{}; ::stat(place_.path.c_str(), &old) == 0) {
      const mode_t mode = old.st_mode & ACCESSPERMS;
      static_cast<void>(name_.empty() ? ::fchmod(file_.get(), mode) : ::chmod(name_.c_str(), mode));
    }
    if (::rename(name().c_str(), place_.path.c_str()) != 0) {
      throw system_error("cannot replace the file", errno);
    }
    name_.clear();
  }

  void drop_name() {
    if (!name_.empty()) ::unlink(name_.c_str());
    name_.clear();
  }

  FilePlace place_;
  std::string directory_;
  Descriptor file_;
  /// Below this size, a write that finds `writing_` held goes through a mapping.
  std::uint64_t mappable_ = 0;
  std::mutex writing_;
  /// The file's temporary path, if it has one.
  std::string name_;
  /// The nanoseconds of the time that `mark` has given it.
  std::int64_t marked_ = -1;
};

}  // namespace

void FilePlace::make_directories(const std::string& directory) const {
  if (directory.size() <= root.size()) {
    if (!is_taken(root)) fail(ErrorCode::store, "the directory {} no longer exists", root);
    return;
  }
  const auto make = [&] { return ::mkdir(directory.c_str(), 0777) == 0 || errno == EEXIST; };
  if (make()) return;
  if (errno == ENOENT) {
    make_directories(parent_of(directory));
    if (make()) return;
  }
  throw system_error("cannot create the directory", errno).at(directory);
}

void FilePlace::sync_directories(std::string directory) const {
  for (; sync == Sync::all; directory = parent_of(directory)) {
    sync_path(directory);
    if (directory.size() <= root.size()) return;
  }
}

std::unique_ptr<Draft> draft_file(FilePlace place, const std::string& node) {
  return std::make_unique<FileDraft>(std::move(place), node);
}

bool erase_file(const FilePlace& place, const Precondition& expected) {
  auto lock = FileLock::acquire(place.path);
  if (!holds(expected, lock.get())) return false;
  if (!lock && !is_dangling(place.path)) {
    place.make_directories(place.root);  // which only checks that the store is still there
    return true;
  }
  if (::unlink(place.path.c_str()) != 0 && errno != ENOENT) {
    throw system_error("cannot remove the file", errno);
  }
  lock.reset();
  place.sync_directories(parent_of(place.path));
  return true;
}

void sync_path(const std::string& path) {
  const Descriptor opened(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  // EINVAL comes from a file system that needs no sync, or allows none.
  if (!opened || (uninterrupted([&] { return ::fsync(opened.get()); }) != 0 && errno != EINVAL)) {
    throw system_error("cannot sync it", errno).at(path);
  }
}

}  // namespace zj
