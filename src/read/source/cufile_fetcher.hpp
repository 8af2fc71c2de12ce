#pragma once

#include <atomic>

#include "gpu/cufile_path.hpp"
#include "read/source/fetcher.hpp"

namespace zj {

/// Fetches one batch into staging memory. `path` must outlive the blocking pool's work.
class CufileFetcher final : public Fetcher {
 public:
  explicit CufileFetcher(CufilePath& path) : path_(path) {}

  void read(const OpenFile& file, std::span<const RangeRead> reads, ThreadPool& blocking,
            ReadDone done) override;

  /// Whether cuFile was optional and has been given up, so that some bytes are missing.
  [[nodiscard]] bool declined() const { return declined_; }

 private:
  CufilePath& path_;
  std::atomic<bool> declined_ = false;
};

}  // namespace zj
