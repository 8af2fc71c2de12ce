// A device, real or emulated, that runs out of memory when a test says so. Only a build with tests
// holds it.
#pragma once

#include <array>
#include <atomic>
#include <fstream>
#include <memory>
#include <string>

#include "base/system.hpp"
#include "gpu/cuda/gpu.hpp"

namespace zj {

/// Its file holds two numbers, which are read at each allocation: the most bytes of GPU memory and
/// of pinned memory that it may hold.
class RationedDevice final : public Device {
 public:
  RationedDevice(std::shared_ptr<Device> device, std::string file)
      : device_(std::move(device)), file_(std::move(file)) {}

  Allocation allocate(std::size_t size) override { return take(&Device::allocate, 0, size); }
  Allocation allocate_pinned(std::size_t size) override {
    return take(&Device::allocate_pinned, 1, size);
  }

  [[nodiscard]] int ordinal() const override { return device_->ordinal(); }
  [[nodiscard]] DeviceSpeed speed() const override { return device_->speed(); }
  std::unique_ptr<DeviceQueue> make_queue() override { return device_->make_queue(); }
  std::shared_ptr<Pinner> make_pinner() override { return device_->make_pinner(); }
  void check_reachable(const void* memory) const override { device_->check_reachable(memory); }
  std::shared_ptr<Fence> mark(const void* memory, void* stream) override {
    return device_->mark(memory, stream);
  }
  std::shared_ptr<Fence> upload(std::uint8_t* to, const std::uint8_t* from,
                                std::size_t size) override {
    return device_->upload(to, from, size);
  }
  std::shared_ptr<Fence> relay(std::uint8_t* to, const std::uint8_t* from,
                               std::size_t size) override {
    return device_->relay(to, from, size);
  }
  std::shared_ptr<Fence> probe(std::span<const Probe> probes) override {
    return device_->probe(probes);
  }
  [[nodiscard]] std::size_t input_alignment(DeviceCodec codec) const override {
    return device_->input_alignment(codec);
  }
  [[nodiscard]] std::size_t scratch_size(const DecodeLoad& load) const override {
    return device_->scratch_size(load);
  }
  [[nodiscard]] EncodeNeeds encode_needs(const encode::Options& options,
                                         StreamLoad load) const override {
    return device_->encode_needs(options, load);
  }

 private:
  using Count = std::atomic<std::size_t>;

  Allocation take(Allocation (Device::*allocate)(std::size_t), std::size_t kind, std::size_t size) {
    // No address space has this much. So the device itself refuses, and nothing is used up.
    constexpr std::size_t kImpossible = std::size_t{1} << 60U;
    std::array<std::size_t, 2> limits{};
    std::ifstream(file_) >> limits[0] >> limits[1];
    const auto held = held_.at(kind);
    const bool granted = (*held += size) <= limits.at(kind);
    if (!granted) *held -= size;
    const auto memory =
        std::make_shared<Allocation>((*device_.*allocate)(granted ? size : kImpossible));
    return {memory->get(), [held, memory, size](std::uint8_t*) { *held -= size; }};
  }

  std::shared_ptr<Device> device_;
  std::string file_;
  /// Allocations may outlive the device.
  std::array<std::shared_ptr<Count>, 2> held_{std::make_shared<Count>(), std::make_shared<Count>()};
};

/// `device` itself, unless ZARRJET_MEMORY_RATIONS names such a file.
inline std::shared_ptr<Device> rationed_on_request(std::shared_ptr<Device> device) {
  const std::string file = environment("ZARRJET_MEMORY_RATIONS");
  if (!device || file.empty()) return device;
  return std::make_shared<RationedDevice>(std::move(device), file);
}

}  // namespace zj
