#include "gpu/cuda/decoders.hpp"
#include "gpu/kernels/decode/decoders.hpp"

namespace zj::cuda {
namespace {

template <class Pass>
__global__ void __launch_bounds__(decode::kThreads, 4)
    pass_kernel(const __grid_constant__ decode::DecodeBatch batch) {
  __shared__ decode::Team::Memory team_memory;
  __shared__ typename Pass::Memory memory;
  decode::Team team(team_memory);
  Pass::run(team, memory, batch, blockIdx.x);
}

}  // namespace

cudaError_t load_decoders() {
  decode::SplitStream unused{};
  const decode::DecodeBatch every_pass{.streams = &unused, .rounds = 1};
  for (std::size_t codec = 0; codec < kDeviceCodecs; ++codec) {
    decode::launch_passes(static_cast<DeviceCodec>(codec), every_pass,
                          []<class Pass>(Pass, const decode::DecodeBatch&, std::uint32_t) {
                            cudaFuncAttributes attributes{};
                            cudaFuncGetAttributes(&attributes, pass_kernel<Pass>);
                          });
  }
  return cudaGetLastError();
}

cudaError_t launch_decode(const DecodeLoad& load, const StreamTable& streams, Bytes scratch,
                          cudaStream_t stream) {
  decode::launch_passes(
      load.codec, decode::make_batch(load, streams, scratch),
      [stream]<class Pass>(Pass, const decode::DecodeBatch& batch, std::uint32_t teams) {
        pass_kernel<Pass><<<teams, decode::kThreads, 0, stream>>>(batch);
      });
  return cudaGetLastError();
}

}  // namespace zj::cuda
