#include "read/gpu/frame_probe.hpp"

#include "plan/framing.hpp"

namespace zj {
namespace {

Probe probe_of(const Batch::Item& item) {
  return probe_for(*item.leaf, item.unit).value_or(Probe{});
}

}  // namespace

std::size_t FrameProbe::size_for(const Batch& batch) {
  std::size_t size = 0;
  for (const auto& item : batch.items) {
    size += sizeof(Probe) + (probe_of(item).count * sizeof(ProbeResult));
  }
  return size;
}

void FrameProbe::run(Device& device, const Batch& batch, const std::uint8_t* input) {
  auto* const first = reinterpret_cast<ProbeResult*>(probes_.data() + probes_.size());
  ProbeResult* next = first;
  for (std::size_t i = 0; i < probes_.size(); ++i) {
    Probe& probe = probes_[i] = probe_of(batch.items[i]);
    probe.data = input + batch.items[i].input;
    probe.results = next;
    next += probe.count;
  }
  if (next != first) device.probe(probes_)->sleep();
}

}  // namespace zj
