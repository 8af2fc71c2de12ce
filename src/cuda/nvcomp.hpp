#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <cstddef>
#include <string>

#include "wave/device.hpp"

namespace zj::cuda {

/// nvCOMP's batched decoders, version 5 or 6, loaded at run time and never unloaded. Calls need
/// their GPU to be current.
class Nvcomp {
 public:
  /// Tries each of `paths`, separated by ':', and then the loader's search path. Throws `device`,
  /// saying what was tried.
  explicit Nvcomp(const std::string& paths);

  [[nodiscard]] const std::string& version() const { return version_; }
  [[nodiscard]] std::size_t input_alignment(DeviceCodec codec) const;
  [[nodiscard]] std::size_t scratch_size(DeviceCodec codec, DecodeLoad load,
                                         cudaStream_t stream) const;
  void decode(DeviceCodec codec, const StreamTable& streams, std::size_t count, Bytes scratch,
              cudaStream_t stream) const;

 private:
  struct Decoder {
    const char* name;
    void* scratch_size;
    void* decode;
    std::size_t input_alignment;
  };

  void bind(const std::string& path);
  [[nodiscard]] const Decoder& decoder(DeviceCodec codec) const {
    return decoders_.at(static_cast<std::size_t>(codec));
  }

  std::array<Decoder, kDeviceCodecs> decoders_{};
  unsigned major_ = 0;
  std::string version_;
};

}  // namespace zj::cuda
