#include "read/host/decode.hpp"

#include <cstring>
#include <utility>

#include "base/trace.hpp"

namespace zj {

void decode_on_host(const Batch& batch, const Batch::Item& item, const std::uint8_t* input,
                    std::uint8_t* out, Stats& stats) {
  const TraceRange trace("decode");
  const Leaf& leaf = *item.leaf;
  const ConstBytes stored(input + item.input, item.unit.stored.size);
  const Bytes decoded(out, item.unit.decoded.size);
  try {
    if (item.unit.kind == UnitKind::plain) {
      std::memcpy(out, stored.data(), stored.size());
    } else if (item.unit.kind == UnitKind::block) {
      decode_blosc_block(leaf.blosc, stored, decoded);
    } else {
      StringHeap strings;
      leaf.chain->unpack(stored, leaf.shape, decoded, strings);
      if (!strings.empty()) batch.attempt().request->keep(std::move(strings));
    }
  } catch (...) {
    throw error_at(*leaf.array, leaf.key);
  }
  stats.bytes_decoded_cpu += decoded.size();
  if (batch.attempt().host_only) stats.bytes_retried_on_cpu += decoded.size();
}

}  // namespace zj
