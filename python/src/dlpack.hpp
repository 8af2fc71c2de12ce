// DLPack's header, with the parts of version 1.0 that Debian 12's copy lacks.
#pragma once

#include <dlpack/dlpack.h>

#ifndef DLPACK_MAJOR_VERSION
#include <cstdint>

constexpr std::uint32_t DLPACK_MAJOR_VERSION = 1;
constexpr std::uint64_t DLPACK_FLAG_BITMASK_READ_ONLY = 1;
constexpr std::uint64_t DLPACK_FLAG_BITMASK_IS_COPIED = 2;

struct DLManagedTensorVersioned {
  struct {
    std::uint32_t major;
    std::uint32_t minor;
  } version;
  void* manager_ctx;
  void (*deleter)(DLManagedTensorVersioned*);
  std::uint64_t flags;
  DLTensor dl_tensor;
};
#endif
