#include "gpu/cuda/encoders.hpp"
#include "gpu/kernels/encode/encoders.hpp"

namespace zj::cuda {
namespace {

template <class Pass>
__global__ void __launch_bounds__(decode::kThreads, 4)
    encode_kernel(const __grid_constant__ encode::EncodeBatch batch) {
  __shared__ decode::Team::Memory team_memory;
  __shared__ typename Pass::Memory memory;
  decode::Team team(team_memory);
  Pass::run(team, memory, batch, blockIdx.x);
}

}  // namespace

cudaError_t load_encoders() {
  for (std::size_t codec = 0; codec < kDeviceCodecs; ++codec) {
    const encode::EncodeBatch every_pass{.options = {.codec = static_cast<DeviceCodec>(codec)},
                                         .streams = 1};
    encode::launch_passes(every_pass, []<class Pass>(Pass, std::uint32_t) {
      cudaFuncAttributes attributes{};
      cudaFuncGetAttributes(&attributes, encode_kernel<Pass>);
    });
  }
  return cudaGetLastError();
}

cudaError_t launch_encode(const encode::Options& options, const StreamLoad& load,
                          const EncodeTable& streams, Bytes scratch, cudaStream_t stream) {
  return launch_encode(options, load, streams, scratch, stream, [](const char*) {});
}

cudaError_t launch_encode(const encode::Options& options, const StreamLoad& load,
                          const EncodeTable& streams, Bytes scratch, cudaStream_t stream,
                          const std::function<void(const char*)>& launched) {
  const encode::EncodeBatch batch = encode::make_batch(options, load, streams, scratch);
  encode::launch_passes(batch, [&]<class Pass>(Pass, std::uint32_t teams) {
    encode_kernel<Pass><<<teams, decode::kThreads, 0, stream>>>(batch);
    launched(Pass::kName);
  });
  return cudaGetLastError();
}

}  // namespace zj::cuda
