#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "gpu/cufile/cuda_driver.hpp"
#include "gpu/cufile/registration.hpp"
#include "gpu/cufile/route.hpp"
#include "store/posix.hpp"

namespace zj::cufile {

/// As in KvikIO: `off` insists on cuFile, and `on` never uses it.
enum class CompatMode : std::uint8_t { automatic, off, on };

/// How bytes travel. The first three are cuFile's, and have the values of `Route`.
enum class Path : std::uint8_t { cufile, dma, compatibility, pinned, host };

struct Operation {
  Direction direction = Direction::read;
  Window memory;
  std::uint64_t file_offset = 0;
  /// What one thread takes at a time; 0 suits the path.
  std::size_t task_size = 0;
  /// Whose earlier work comes first. Host memory does not wait for the null stream.
  void* stream = nullptr;
};

class File;

/// An operation that has been checked and given its path.
struct Job : Operation {
  std::shared_ptr<File> file;
  Place place;
  /// `cufile`, `pinned` or `host`.
  Path path = Path::host;
  /// Keeps its place at the end of a file that appends.
  std::shared_ptr<std::uint64_t> promise;

  [[nodiscard]] bool writes() const { return direction == Direction::write; }
  /// The size, but for a read only as far as the file goes now. cuFile would overwrite the rest.
  [[nodiscard]] std::size_t size_in_file() const;
};

class File : public std::enable_shared_from_this<File> {
 public:
  /// `mode` is one of "r", "w", "a" and "x", with or without "+", as for fopen.
  static std::shared_ptr<File> open(const std::string& path, std::string_view mode, CompatMode);
  /// Opens the descriptor's file again, with the same access.
  static std::shared_ptr<File> open(int descriptor, CompatMode compat);
  File(const std::string& path, std::string name, int flags, CompatMode compat);

  [[nodiscard]] const std::string& name() const { return name_; }
  /// It never has O_DIRECT.
  [[nodiscard]] int descriptor() const { return descriptor_.get(); }
  [[nodiscard]] int flags() const { return flags_; }
  [[nodiscard]] CompatMode compat() const { return compat_; }
  [[nodiscard]] std::uint64_t size() const;

  /// A write to a file that appends takes its place at the end here.
  Job prepare(const Operation& operation);
  /// Why large transfers with GPU `device` avoid cuFile; empty if they use it.
  std::string obstacle(int device);
  /// For the jobs whose path is `cufile`.
  [[nodiscard]] const FileRegistration& registration() const { return *registration_; }

  void count(Path path, std::size_t bytes) { moved_.at(static_cast<std::size_t>(path)) += bytes; }
  [[nodiscard]] std::uint64_t moved(Path path) const {
    return moved_.at(static_cast<std::size_t>(path));
  }

 private:
  void register_with_cufile();

  std::string name_;
  int flags_;
  CompatMode compat_;
  Descriptor descriptor_;
  Descriptor direct_;
  std::optional<FileRegistration> registration_;
  std::mutex mutex_;
  /// Why cuFile would not register the file.
  std::string refusal_;
  /// Where the file will end, while appends are in flight.
  std::weak_ptr<std::uint64_t> promised_end_;
  std::array<std::atomic<std::uint64_t>, 5> moved_{};
};

}  // namespace zj::cufile
