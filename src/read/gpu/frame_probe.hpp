#pragma once

#include <cstddef>
#include <span>

#include "gpu/device.hpp"
#include "read/batch.hpp"

namespace zj {

/// What the framing needs to know of a batch whose bytes are on the device alone.
class FrameProbe {
 public:
  /// The pinned memory that it needs.
  [[nodiscard]] static std::size_t size_for(const Batch& batch);

  /// Runs one kernel and waits for it, unless every unit is plain. Every unit has a `probe_for`.
  FrameProbe(Device& device, const Batch& batch, const std::uint8_t* input, std::uint8_t* pinned);

  [[nodiscard]] std::span<const ProbeResult> results(std::size_t item) const {
    return {probes_[item].results, probes_[item].count};
  }

 private:
  std::span<Probe> probes_;
};

}  // namespace zj
