// Reads of sparse rows. The engine brings their entries into working memory as part of the read,
// and a last step then makes the rows dense or checks their indices.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "base/thread_pool.hpp"
#include "read/scratch.hpp"

namespace zj {

struct Attempt;
class BoundView;
struct CompressedRows;
class Device;
class DeviceQueue;
class DeviceTables;
/// A plan and its working memory.
struct SparseRead;

/// Safe from many threads.
class SparseReader {
 public:
  /// `device` may be null. It and `scratch` must outlive the reader.
  SparseReader(Device* device, std::size_t threads, ReadScratch& scratch);
  SparseReader(const SparseReader&) = delete;
  SparseReader& operator=(const SparseReader&) = delete;
  ~SparseReader();

  /// Before a read starts, has it fetch the entries that it needs. Null if it needs no last step.
  [[nodiscard]] std::shared_ptr<SparseRead> prepare(
      BoundView& bound, bool on_device, const std::shared_ptr<const CompressedRows>& compressed);
  /// Runs the last step of the attempt's phase on threads of its own, fails the request if need be,
  /// and calls `done`. The attempt must live until then.
  void finish(const Attempt& attempt, const std::function<void()>& done) noexcept;

 private:
  class Ending;

  void run_on_device(const Attempt& attempt);
  void start_on_host(const Attempt& attempt, const std::shared_ptr<Ending>& ending);

  Device* device_;
  std::size_t threads_;
  ReadScratch& scratch_;
  /// Null without a device.
  std::unique_ptr<DeviceTables> tables_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<DeviceQueue>> idle_queues_;
  ThreadPool pool_;
};

}  // namespace zj
