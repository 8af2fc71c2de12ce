#include "gpu/kernels/encode/on_host.hpp"

#include <cstring>
#include <memory>

#include "gpu/kernels/encode/encoders.hpp"

namespace zj::encode {

void encode_on_host(const Options& options, const StreamLoad& load, const EncodeTable& streams,
                    Bytes scratch) {
  const EncodeBatch batch = make_batch(options, load, streams, scratch);
  launch_passes(batch, [&]<class Pass>(Pass, std::uint32_t teams) {
    const auto memory = std::make_unique_for_overwrite<typename Pass::Memory>();
    // From the last, so that a team that needs an earlier one goes wrong.
    for (std::uint32_t index = teams; index-- > 0;) {
      // Shared memory starts with whatever was there before.
      std::memset(static_cast<void*>(memory.get()), 0xA5, sizeof(*memory));
      Team team;
      Pass::run(team, *memory, batch, index);
    }
  });
}

}  // namespace zj::encode
