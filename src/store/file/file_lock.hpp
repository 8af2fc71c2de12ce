#pragma once

#include <memory>
#include <string>

#include "store/posix.hpp"
#include "store/store.hpp"

namespace zj {

/// An exclusive flock on a file or directory, against other threads and processes. Where the file
/// system has no flock, it holds against this process's threads only. A forked child has no share
/// in it.
class FileLock final : public StoreLock {
 public:
  /// Waits for the lock on what `path` names, and follows the path if that is replaced meanwhile.
  /// Returns null if nothing is there.
  static std::unique_ptr<FileLock> acquire(const std::string& path);
  /// One lock for all of this process, to check that a name is free and take it.
  static std::unique_ptr<FileLock> acquire_naming();

  ~FileLock() override;

  [[nodiscard]] FileId file() const { return file_; }

 private:
  FileLock(Descriptor descriptor, FileId file) : descriptor_(std::move(descriptor)), file_(file) {}

  static std::unique_ptr<FileLock> open(const std::string& path, int access);
  void wait_in_process();

  Descriptor descriptor_;
  FileId file_;
  bool in_process_ = false;
};

}  // namespace zj
