#pragma once

#include <algorithm>
#include <cstddef>

#include "base/types.hpp"

namespace zj {

/// What a context may use, and for what.
struct MemoryLimits {
  std::size_t host = 0;
  std::size_t device = 0;
  bool has_device = false;
  bool has_device_cache = false;
  bool may_use_cufile = false;
  bool may_map_files = false;
};

/// How a context's memory is divided, in bytes. Each share is an arena or a cache of its own, so no
/// step can take what a later one needs. Reads and writes each get all of both limits, so that a
/// merge never waits for memory that its own write holds.
struct Budget {
  /// The most that a `Pinner` takes of a GPU's memory. It keeps half.
  static constexpr std::size_t kPinnerMemory = 528 * kMiB;

  Budget() = default;
  explicit Budget(const MemoryLimits& given)
      : limits(given),
        tables(given.host / 16),
        initial_reads(2 * tables),
        wave_tables(given.has_device ? tables : 0),
        pinned_ring(given.has_device ? given.host / 4 : 0),
        pageable(given.host - tables - initial_reads - wave_tables - pinned_ring),
        // A GPU may have no more than 256 MiB of BAR1 space, for reads and writes together.
        staging(given.may_use_cufile ? std::min(given.device / 8, 96 * kMiB) : 0),
        mapped(given.may_map_files && given.device >= 2 * kGiB ? 128 * kMiB : 0),
        uploads(given.device / (given.has_device_cache ? 8 : 4)),
        waves(given.device - uploads - staging - (mapped > 0 ? mapped + kPinnerMemory : 0)),
        write_pageable(given.host / 2),
        write_tables(given.host / 16),
        write_windows((given.host / 4) - write_tables),
        write_device(given.device - staging) {}

  MemoryLimits limits;

  // Reads, on the host.
  /// Cached shard indexes and Blosc tables.
  std::size_t tables = 0;
  /// What is fetched while a chunk in a high-latency store is opened.
  std::size_t initial_reads = 0;
  /// These two are pinned.
  std::size_t wave_tables = 0;
  std::size_t pinned_ring = 0;
  /// Decoding on the host.
  std::size_t pageable = 0;

  // Reads, on the device.
  /// cuFile's registered memory. Writes have as much again.
  std::size_t staging = 0;
  /// Where the pages of mapped files land.
  std::size_t mapped = 0;
  std::size_t uploads = 0;
  /// Decoded bytes, tables and scratch.
  std::size_t waves = 0;

  // Writes.
  /// Gathered values. Their encoded bytes take as much again.
  std::size_t write_pageable = 0;
  /// These two are pinned.
  std::size_t write_tables = 0;
  std::size_t write_windows = 0;
  std::size_t write_device = 0;
};

}  // namespace zj
