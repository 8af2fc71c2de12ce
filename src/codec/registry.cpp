#include "codec/registry.hpp"

#include <algorithm>

namespace zj {

const CodecEntry* find_codec(std::string_view name) {
  using registry::kCodecs;
  // A bytes-to-bytes codec is the same with or without the prefix, and so is another package's.
  // Others are not: the registered `packbits` differs from `numcodecs.packbits`.
  const std::string_view bare = bare_name(name);
  const auto* found = std::ranges::find_if(kCodecs, [&](const CodecEntry& entry) {
    const bool either =
        entry.kind == CodecKind::bytes_to_bytes || entry.origin == CodecOrigin::package;
    return entry.name == (either ? bare : name);
  });
  return found == kCodecs.end() ? nullptr : found;
}

}  // namespace zj
