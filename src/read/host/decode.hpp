#pragma once

#include "read/batch.hpp"
#include "runtime/stats.hpp"

namespace zj {

/// Decodes one item of a batch on this thread. `input` is the batch's buffer, and `out` has room
/// for the unit's decoded bytes. Errors name the key.
void decode_on_host(const Batch& batch, const Batch::Item& item, const std::uint8_t* input,
                    std::uint8_t* out, Stats& stats);

}  // namespace zj
