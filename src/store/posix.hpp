// Descriptors, and the system calls on them.
#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "base/error.hpp"
#include "base/types.hpp"

namespace zj {

inline Error system_error(std::string_view action, int number) {
  return {ErrorCode::store, std::string(action) + ": " + std::generic_category().message(number)};
}

/// Repeats a system call that a signal interrupts.
template <class Call>
auto uninterrupted(const Call& call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

/// Returns 0 once all of `bytes` are written, or else an errno.
inline int write_all(int descriptor, std::uint64_t offset, ConstBytes bytes) {
  while (!bytes.empty()) {
    const auto put = uninterrupted([&] {
      return ::pwrite(descriptor, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    });
    if (put <= 0) return put < 0 ? errno : ENOSPC;
    offset += put;
    bytes = bytes.subspan(put);
  }
  return 0;
}

class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) ::close(number_);
  }

  explicit operator bool() const { return number_ >= 0; }
  [[nodiscard]] int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }

 private:
  int number_;
};

/// No other file gets these numbers while this one is open.
struct FileId {
  explicit FileId(const struct stat& info) : device(info.st_dev), inode(info.st_ino) {}
  bool operator==(const FileId&) const = default;

  dev_t device;
  ino_t inode;
};

/// A path that leads to an open file, even after it is replaced.
inline std::string path_of(int descriptor) { return "/proc/self/fd/" + std::to_string(descriptor); }

/// The directory that holds an absolute path.
inline std::string parent_of(const std::string& path) {
  const std::size_t slash = path.rfind('/');
  return path.substr(0, slash == 0 ? 1 : slash);
}

}  // namespace zj
