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

  /// All its state is in `pinned`.
  FrameProbe(const Batch& batch, std::uint8_t* pinned)
      : probes_(reinterpret_cast<Probe*>(pinned), batch.items.size()) {}

  /// Runs one kernel and sleeps until it ends, unless every unit is plain. Every unit has a
  /// `probe_for`.
  void run(Device& device, const Batch& batch, const std::uint8_t* input);

  [[nodiscard]] std::span<const ProbeResult> results(std::size_t item) const {
    return {probes_[item].results, probes_[item].count};
  }

 private:
  std::span<Probe> probes_;
};

}  // namespace zj
