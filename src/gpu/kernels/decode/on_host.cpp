#include "gpu/kernels/decode/on_host.hpp"

#include <algorithm>
#include <cstring>
#include <memory>

#include "gpu/kernels/decode/checksums.hpp"
#include "gpu/kernels/decode/decoders.hpp"

namespace zj::decode {

std::size_t decode_on_host(const DecodeLoad& load, const StreamTable& streams, Bytes scratch) {
  const DecodeBatch all = make_batch(load, streams, scratch);
  launch_passes(load.codec, all,
                []<class Pass>(Pass, const DecodeBatch& batch, std::uint32_t teams) {
                  const auto memory = std::make_unique_for_overwrite<typename Pass::Memory>();
                  // Each group of teams runs from its last, so that one that needs an earlier one
                  // goes wrong.
                  constexpr std::uint32_t kGroup = 8;
                  for (std::uint32_t turn = 0; turn < round_up(teams, kGroup); ++turn) {
                    const std::uint32_t index = turn ^ (kGroup - 1);
                    if (index >= teams) continue;
                    // Shared memory starts with whatever was there before.
                    std::memset(static_cast<void*>(memory.get()), 0xA5, sizeof(*memory));
                    Team team;
                    Pass::run(team, *memory, batch, index);
                  }
                });
  if (all.streams == nullptr) return 0;
  return std::count_if(all.streams, all.streams + all.count,
                       [](const SplitStream& stream) { return !stream.declined; });
}

void check_on_host(const StreamTable& streams, std::span<Check> checks) {
  const auto memory = std::make_unique_for_overwrite<CheckStreams::Memory>();
  Team team;
  for (Check& check : checks) CheckStreams::run(team, *memory, streams, check);
}

void digest_on_host(const EncodeTable& streams, std::span<Check> checks, std::uint32_t* digests) {
  const auto memory = std::make_unique_for_overwrite<CheckStreams::Memory>();
  Team team;
  for (Check& check : checks) CheckStreams::run(team, *memory, streams, check, digests);
}

}  // namespace zj::decode
