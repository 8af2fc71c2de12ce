// What to fetch from a high-latency store before a chunk's size or table is known. A round trip
// there costs as much as a great many bytes.
#pragma once

#include <memory>

#include "plan/leaf.hpp"
#include "runtime/stats.hpp"
#include "store/store.hpp"

namespace zj {

/// The inner chunks per dimension, as the index of the shard `chunk` counts them.
Shape index_shape_of(const StoredChunk& chunk);
/// A size that covers the header and table of most Blosc chunks like this one.
std::uint64_t blosc_table_guess(const StoredChunk& chunk);
/// Whether a Blosc chunk is small, and so much of it is wanted that its table would save little.
bool is_better_read_whole(const StoredChunk& chunk);

/// What to ask for with the open of `chunk`, whose extent is not yet known. With `sparing`, that is
/// only its index or table.
InitialRead first_range(const StoredChunk& chunk, bool sparing);

/// Whether the open would bring all that is wanted of `chunk`, if that has `size` stored bytes.
bool comes_with_open(const StoredChunk& chunk, std::uint64_t size);

/// `object`, with the bytes `held` served from `memory`. Those that are never asked for are added
/// to `stats` at its end.
std::shared_ptr<Object> with_held_bytes(std::shared_ptr<Object> object, ByteRange held,
                                        Arena::Lease memory, Stats& stats);

}  // namespace zj
