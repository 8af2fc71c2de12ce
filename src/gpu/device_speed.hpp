#pragma once

namespace zj {

/// What the cost models know of a GPU. The defaults are those of the H100 that they were measured
/// on.
struct DeviceSpeed {
  int multiprocessors = 132;
  /// The highest.
  int clock_khz = 1'980'000;

  /// How many times as long as on that H100 one stream takes, which has one multiprocessor.
  [[nodiscard]] double stream_factor() const {
    return static_cast<double>(DeviceSpeed().clock_khz) / clock_khz;
  }
  /// Likewise for enough streams to fill the GPU.
  [[nodiscard]] double bulk_factor() const {
    return stream_factor() * DeviceSpeed().multiprocessors / multiprocessors;
  }
};

}  // namespace zj
