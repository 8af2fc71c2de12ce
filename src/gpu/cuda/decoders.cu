#include "gpu/cuda/decoders.hpp"
#include "gpu/kernels/decode/decoders.hpp"

namespace zj::cuda {
namespace {

template <class Decoder>
__global__ void __launch_bounds__(decode::kThreads, 4)
    decode_kernel(StreamTable streams, std::uint8_t* scratch, std::size_t scratch_size) {
  __shared__ decode::Team::Memory team_memory;
  __shared__ typename Decoder::Memory memory;
  decode::Team team(team_memory);
  const std::size_t index = blockIdx.x;
  const std::uint8_t* from = streams.inputs[index];
  std::uint8_t* to = streams.outputs[index];
  __builtin_assume(__isGlobal(from));
  __builtin_assume(__isGlobal(to));
  std::size_t size = 0;
  const decode::Status status = decode::decode_stream<Decoder>(
      team, memory, from, streams.input_sizes[index], to, streams.capacities[index],
      decode::share_of(scratch, scratch_size, gridDim.x, index), size);
  if (threadIdx.x != 0) return;
  streams.statuses[index] = static_cast<std::int32_t>(status);
  streams.decoded_sizes[index] = size;
}

}  // namespace

cudaError_t load_decoders() {
  for (std::size_t codec = 0; codec < kDeviceCodecs; ++codec) {
    decode::with_decoder(static_cast<DeviceCodec>(codec), []<class Decoder>(Decoder) {
      cudaFuncAttributes attributes{};
      cudaFuncGetAttributes(&attributes, decode_kernel<Decoder>);
    });
  }
  return cudaGetLastError();
}

cudaError_t launch_decode(DeviceCodec codec, const StreamTable& streams, std::size_t count,
                          Bytes scratch, cudaStream_t stream) {
  decode::with_decoder(codec, [&]<class Decoder>(Decoder) {
    decode_kernel<Decoder>
        <<<count, decode::kThreads, 0, stream>>>(streams, scratch.data(), scratch.size());
  });
  return cudaGetLastError();
}

}  // namespace zj::cuda
