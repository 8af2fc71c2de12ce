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
    digest_kernel(EncodeTable streams, Check* checks, std::uint32_t* digests) {
  __shared__ decode::Team::Memory team_memory;
  __shared__ decode::CheckStreams::Memory memory;
  decode::Team team(team_memory);
  decode::CheckStreams::run(team, memory, streams, checks[blockIdx.x], digests);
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

cudaError_t launch_digest(const EncodeTable& streams, Check* checks, std::size_t count,
                          std::uint32_t* digests, cudaStream_t stream) {
  digest_kernel<<<count, decode::kThreads, 0, stream>>>(streams, checks, digests);
  return cudaGetLastError();
}

}  // namespace zj::cuda
