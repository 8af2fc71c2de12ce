#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "gpu/cufile/registration.hpp"
#include "gpu/device.hpp"
#include "runtime/stats.hpp"

namespace zj {

/// A file that is open for cuFile alone, with O_DIRECT where its file system has that.
class RegisteredFile {
 public:
  /// `access` is O_RDONLY or O_RDWR. Throws with cuFile's reason.
  RegisteredFile(const std::string& path, int access);

  [[nodiscard]] const cufile::FileRegistration& registration() const { return registration_; }

 private:
  Descriptor descriptor_;
  cufile::FileRegistration registration_;
};

/// Registered staging memory on a device, and cuFile's transfers between it and files. It counts
/// each transfer by the route that cuFile's counters show. Safe from many threads.
class CufilePath {
 public:
  /// `released` is as for `Arena`.
  CufilePath(Device& device, Io io, std::size_t memory, Stats& stats,
             std::function<void()> released);

  /// If set, failures are the caller's errors. Otherwise the bytes go through the host.
  [[nodiscard]] bool required() const { return required_; }
  [[nodiscard]] Arena& staging() { return staging_; }
  /// How much one batch or one window should hold.
  [[nodiscard]] std::size_t portion() const;

  /// Whether to use cuFile on this file system. Nothing until that is known.
  [[nodiscard]] std::optional<bool> verdict(dev_t file_system) const;
  /// Gives the verdict, by a trial read of this file unless there is one. It may block.
  bool try_out(dev_t file_system, int descriptor);
  void give_up(dev_t file_system);

  // These block. The memory is from `staging`, and lies in its sectors as the range does in the
  // file's.

  /// Fills the range's whole sectors.
  void read(const RegisteredFile& file, const RangeRead& read);
  void write(const RegisteredFile& file, std::uint64_t offset, ConstBytes bytes);

 private:
  struct Segment {
    std::size_t size = 0;
    bool tried = false;
    std::unique_ptr<cufile::BufferRegistration> registration;
  };

  Allocation allocate(std::size_t size);
  /// Registers its segment on first use.
  cufile::Window window(const std::uint8_t* data, std::size_t size);

  Device& device_;
  bool required_;
  Stats& stats_;
  mutable std::mutex verdicts_mutex_;
  std::map<dev_t, bool> verdicts_;
  std::mutex segments_mutex_;
  std::map<std::uint8_t*, Segment, std::less<>> segments_;
  Arena staging_;
};

/// Null if it gets no `memory`, as where `io` rules cuFile out.
std::unique_ptr<CufilePath> make_cufile_path(Device& device, Io io, std::size_t memory,
                                             Stats& stats, std::function<void()> released = {});

}  // namespace zj
