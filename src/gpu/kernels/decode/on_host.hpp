// The GPU's decoders, run on the host one thread after another. They are slow there, and for tests.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/types.hpp"
#include "gpu/kernels/decode/load.hpp"
#include "gpu/kernels/decode/stream_table.hpp"

namespace zj::decode {

/// Returns how many of the streams were split to the end.
std::size_t decode_on_host(const DecodeLoad& load, const StreamTable& streams, Bytes scratch);

void check_on_host(const StreamTable& streams, std::span<Check> checks);
void digest_on_host(const EncodeTable& streams, std::span<Check> checks, std::uint32_t* digests);

}  // namespace zj::decode
