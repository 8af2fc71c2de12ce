// cuFile's counters. They belong to the process, and need cuFile 1.15.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "gpu/cufile/abi.hpp"

namespace zj::cufile {

/// 0 counts nothing. Level 2 adds histograms to the counters of level 1, and 3 adds each GPU's.
int statistics_level();
/// These open the driver. Once stopped, cuFile has level 0 and gives no statistics.
void start_statistics(int level);
void stop_statistics();
void reset_statistics();

/// Starts counting at level 3 unless the user has started or stopped the statistics. Returns
/// whether the library has any.
bool want_statistics();
/// Before the driver closes: it would print its statistics, which has crashed processes at exit.
void silence_statistics(const abi::Calls& calls) noexcept;

/// The statistics at one moment, in whichever layout the library has.
class Snapshot {
 public:
  /// The counters that every version has.
  static constexpr std::size_t kCounters = abi::counter_words(0);
  using Words = std::span<const std::uint64_t>;

  /// Throws `invalid_argument` if less than `level` is being counted.
  explicit Snapshot(int level);

  [[nodiscard]] Words counters() const { return Words(words_).first(kCounters); }
  [[nodiscard]] int level() const { return level_; }
  /// From level 2: the sizes of reads, and then of writes.
  [[nodiscard]] Words histograms() const {
    return Words(words_).subspan(histograms_at_, 2 * abi::kHistogramWords);
  }
  /// From level 3.
  [[nodiscard]] std::size_t gpu_count() const;
  /// The UUID, and then the counters.
  [[nodiscard]] Words gpu(std::size_t index) const;

 private:
  int level_;
  std::size_t histograms_at_;
  /// Over three times the largest known layout, since cuFile is not told how much room it has.
  std::array<std::uint64_t, 2048> words_;
};

/// At `level`, or for 0 at the level being counted. After `stop_statistics`, as they were then.
Snapshot statistics(int level);

}  // namespace zj::cufile
