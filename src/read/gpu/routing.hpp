#pragma once

#include <atomic>
#include <cstdint>

#include "gpu/device_speed.hpp"
#include "gpu/options.hpp"
#include "read/batch.hpp"

namespace zj {

/// Chooses where units are decoded, and how many make a batch.
class SidePolicy {
 public:
  SidePolicy(const WaveOptions& options, DeviceSpeed speed, std::uint64_t largest_upload)
      : options_(options), speed_(speed), largest_upload_(largest_upload) {}

  /// As `Backend::side`.
  [[nodiscard]] Side side(const Attempt& attempt, const Leaf& leaf, const Units& units,
                          double leaves) const;
  /// For a unit that the host must decode.
  [[nodiscard]] Side host_side(std::uint64_t decoded_size) const;
  [[nodiscard]] BatchLimits limits(Side side) const;

 private:
  /// The stored share of a read of `leaves` chunks, given that of one.
  [[nodiscard]] double likely_ratio(double ratio, double leaves) const;

  WaveOptions options_;
  DeviceSpeed speed_;
  std::uint64_t largest_upload_;
  /// A moving average. Threads may lose each other's updates.
  mutable std::atomic<double> recent_ratio_ = 0.5;
};

}  // namespace zj
