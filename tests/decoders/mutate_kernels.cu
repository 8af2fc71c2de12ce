#include "mutate_kernels.hpp"

namespace zj::test {
namespace {

constexpr std::uint32_t kBlock = 1024;

__global__ void damage_kernel(const Damage* damages) {
  const Damage damage = damages[blockIdx.x];
  const std::uint8_t* __restrict__ from = damage.from;
  std::uint8_t* __restrict__ to = damage.to;
#pragma unroll 8
  for (std::uint32_t i = threadIdx.x; i < damage.size; i += kBlock) {
    const std::uint32_t noise = (((damage.filling + i) * 0x9E3779B1U) >> 13U) * 0x85EBCA77U >> 24U;
    to[i] = i < damage.at                      ? from[i]
            : i >= damage.at + damage.inserted ? from[i - damage.inserted + damage.removed]
            : damage.filling < Damage::kNoise  ? damage.filling
                                               : noise;
  }
  __syncthreads();
  if (threadIdx.x != 0) return;
  for (std::uint32_t i = 0; i < damage.flip_count; ++i) {
    const std::uint32_t bit = damages[blockIdx.x].flipped_bits[i];
    to[bit / 8] ^= 1U << (bit % 8);
  }
}

__global__ void compare_kernel(SlottedResults one, SlottedResults other, std::size_t slot_size,
                               std::uint32_t* faults) {
  const std::uint32_t stream = blockIdx.x;
  const std::uint8_t* first = one.slots + (stream * slot_size);
  const std::uint8_t* second = other.slots + (stream * slot_size);
  const std::size_t start = one.table.outputs[stream] - first;
  const std::size_t capacity = one.table.capacities[stream];
  const std::int32_t status = one.table.statuses[stream];
  const std::int32_t other_status = other.table.statuses[stream];
  std::uint32_t found = 0;
  // Which of two faults is met first depends on the scratch. `kUntouched` makes a negative status.
  if (status < 0 || other_status < 0 || (status == 0) != (other_status == 0)) {
    found |= kStatusesDiffer;
  }
  const std::size_t size = status == 0 ? one.table.decoded_sizes[stream] : 0;
  if (status == 0 && (size > capacity || size != other.table.decoded_sizes[stream])) {
    found |= kSizesDiffer;
  }
  for (std::size_t at = 16 * threadIdx.x; at < slot_size; at += 16 * kBlock) {
    if (at >= start && at + 16 <= start + capacity) {
      if (at >= start + size) continue;
      const uint4 a = *reinterpret_cast<const uint4*>(first + at);
      const uint4 b = *reinterpret_cast<const uint4*>(second + at);
      if (a.x == b.x && a.y == b.y && a.z == b.z && a.w == b.w) continue;
    }
    for (std::size_t i = at; i < at + 16; ++i) {
      if (i - start < size && first[i] != second[i]) found |= kBytesDiffer;
      if (i - start >= capacity && (first[i] != kUntouched || second[i] != kUntouched)) {
        found |= kGuardBroken;
      }
    }
  }
  if (found != 0) atomicOr(faults + stream, found);
}

}  // namespace

cudaError_t launch_damage(const Damage* damages, std::size_t count) {
  damage_kernel<<<count, kBlock>>>(damages);
  return cudaGetLastError();
}

cudaError_t launch_compare(const SlottedResults& one, const SlottedResults& other,
                           std::size_t slot_size, std::uint32_t* faults, std::size_t count) {
  compare_kernel<<<count, kBlock>>>(one, other, slot_size, faults);
  return cudaGetLastError();
}

}  // namespace zj::test
