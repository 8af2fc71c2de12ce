#include "gpu/cuda/kernels.hpp"
#include "gpu/kernels/decode/checksums.hpp"

namespace zj::cuda {
namespace {

// Short streams wait for memory, so a multiprocessor takes as many as it has threads for.
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
constexpr int kCheckBlocks = 8;
#else
constexpr int kCheckBlocks = 4;
#endif

__global__ void __launch_bounds__(decode::kThreads, kCheckBlocks)
    check_kernel(StreamTable streams, Check* checks) {
  __shared__ decode::Team::Memory team_memory;
  __shared__ decode::CheckStreams::Memory memory;
  decode::Team team(team_memory);
  decode::CheckStreams::run(team, memory, streams, checks[blockIdx.x]);
}

__global__ void __launch_bounds__(decode::kThreads, kCheckBlocks)
    digest_kernel(EncodeTable streams, std::uint32_t* digests) {
  __shared__ decode::Team::Memory team_memory;
  __shared__ decode::xxh64::Hasher::Memory memory;
  decode::Team team(team_memory);
  const decode::Input input{.data = decode::in_global_memory(streams.inputs[blockIdx.x]),
                            .size = static_cast<std::uint32_t>(streams.input_sizes[blockIdx.x])};
  decode::xxh64::Hasher::hash(team, memory, input,
                              [&](std::uint32_t digest) { digests[blockIdx.x] = digest; });
}

}  // namespace

cudaError_t load_checksums() {
  cudaFuncAttributes attributes{};
  cudaFuncGetAttributes(&attributes, check_kernel);
  cudaFuncGetAttributes(&attributes, digest_kernel);
  return cudaGetLastError();
}

cudaError_t launch_check(const StreamTable& streams, Check* checks, std::size_t count,
                         cudaStream_t stream) {
  check_kernel<<<count, decode::kThreads, 0, stream>>>(streams, checks);
  return cudaGetLastError();
}

cudaError_t launch_digest(const EncodeTable& streams, std::uint32_t* digests, std::size_t count,
                          cudaStream_t stream) {
  digest_kernel<<<count, decode::kThreads, 0, stream>>>(streams, digests);
  return cudaGetLastError();
}

}  // namespace zj::cuda
