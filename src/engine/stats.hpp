#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <utility>

#include "engine/arena.hpp"

namespace zj {

/// A context's counters. docs/usage.md defines each.
struct Stats {
  std::atomic<std::uint64_t> bytes_read = 0;
  std::atomic<std::uint64_t> bytes_from_cache = 0;
  std::atomic<std::uint64_t> bytes_decoded_gpu = 0;
  std::atomic<std::uint64_t> bytes_decoded_cpu = 0;
  std::atomic<std::uint64_t> bytes_retried_on_cpu = 0;
  std::atomic<std::uint64_t> bytes_to_gpu = 0;
  std::atomic<std::uint64_t> waves = 0;
  std::atomic<std::uint64_t> bytes_written = 0;
  std::atomic<std::uint64_t> bytes_encoded_gpu = 0;
  std::atomic<std::uint64_t> bytes_encoded_cpu = 0;
  std::atomic<std::uint64_t> bytes_from_gpu = 0;
  Gauge gpu_memory;
  Gauge host_memory;
  Gauge gpu_cache;
  Gauge host_cache;

  [[nodiscard]] auto named() const {
    return std::to_array<std::pair<const char*, std::uint64_t>>({
        {"bytes_read", bytes_read},
        {"bytes_read_posix", bytes_read},  // the one I/O path there is
        {"bytes_from_cache", bytes_from_cache},
        {"bytes_decoded_gpu", bytes_decoded_gpu},
        {"bytes_decoded_cpu", bytes_decoded_cpu},
        {"bytes_retried_on_cpu", bytes_retried_on_cpu},
        {"bytes_to_gpu", bytes_to_gpu},
        {"waves", waves},
        {"bytes_written", bytes_written},
        {"bytes_written_posix", bytes_written},
        {"bytes_encoded_gpu", bytes_encoded_gpu},
        {"bytes_encoded_cpu", bytes_encoded_cpu},
        {"bytes_from_gpu", bytes_from_gpu},
        {"peak_gpu_memory", gpu_memory.peak()},
        {"peak_host_memory", host_memory.peak()},
        {"peak_gpu_cache", gpu_cache.peak()},
        {"peak_host_cache", host_cache.peak()},
    });
  }
};

}  // namespace zj
