#include "read/resolver.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "read/backend.hpp"
#include "read/chunk_cache.hpp"
#include "read/read_ahead.hpp"
#include "read/resolver_state.hpp"
#include "runtime/tuning.hpp"

namespace zj {
namespace {

/// One element in memory. `value` is as `ArrayMetadata::fill_value`, and must outlive the object.
std::shared_ptr<Object> element_object(const DataType& type, ConstBytes value) {
  if (!type.variable_length()) return memory_object(value);
  const auto text = std::make_shared<const StringRef>(string_ref(value));
  return memory_object({reinterpret_cast<const std::uint8_t*>(text.get()), sizeof(StringRef)},
                       text);
}

/// Differs for any other chunk, and for any other version of this one. Empty if the store has no
/// versions.
std::string cache_key_of(const StoredChunk& chunk, const Object& object, std::uint64_t depth) {
  const std::string version = chunk.array->immutable ? "immutable" : object.version();
  if (version.empty()) return {};
  const std::array place{chunk.array->serial, depth, chunk.extent.offset, chunk.extent.size};
  return std::string(reinterpret_cast<const char*>(place.data()), sizeof(place)) + chunk.key +
         '\0' + version;
}

}  // namespace

void Resolver::Visit::add_fill() {
  const ArrayMetadata& metadata = *chunk.array->metadata;
  object = element_object(metadata.data_type, metadata.fill_value);
  add(plan_fill(chunk.touched, metadata.data_type.size));
}

Resolver::Recheck::~Recheck() {
  // The check runs even after a chunk has failed, since a replaced array may be the cause. But
  // a high-latency store that has just failed is not asked again.
  const auto unwanted = [&attempt = *attempt_,
                         high_latency = level_->array->store->costs().high_latency] {
    const auto failure = attempt.request->failure();
    return attempt.wants_retry || failure == ErrorCode::cancelled ||
           (high_latency && failure == ErrorCode::store);
  };
  if (unwanted()) return;
  auto checked = [&scheduler = resolver_.scheduler_, attempt = attempt_,
                  level = level_](const MetadataCheck::Result& found) mutable {
    // Releasing the attempt may end it, which must not happen on a store's thread.
    scheduler.dispatch([&scheduler, attempt = std::move(attempt), level = std::move(level), found] {
      if (found.mismatch) attempt->request->explain(*found.mismatch);
      if (found.failure && !attempt->stopped()) attempt->request->fail_at_end(*found.failure);
      if (found.undocumented) level->note_absent(Level::kDocument, *attempt->request);
      if (attempt->stopped()) scheduler.purge();
    });
  };
  attempt_->request->guard([&] {
    level_->array->check->start(selections_, unwanted, resolver_.blocking_, std::move(checked));
  });
}

void Resolver::start(const std::shared_ptr<ProducerGuard>& producer) {
  const Attempt& attempt = *producer->attempt();
  const std::span entries(attempt.phase().bound->entries());
  const auto listing = std::make_shared<Listing>(entries);
  std::size_t selections = 0;
  for (const auto& entry : entries) selections += entry.selections.size();
  if (selections <= Tuning::kMostSelectionsInline) {
    list(producer, *listing);
    return;
  }
  for (std::size_t i = 0; i < std::min(entries.size(), scheduler_.threads()); ++i) {
    scheduler_.post([this, producer, listing] {
      try {
        list(producer, *listing);
      } catch (...) {
        producer->attempt()->request->fail(current_error());
        scheduler_.purge();
      }
    });
  }
}

void Resolver::list(const std::shared_ptr<ProducerGuard>& producer, Listing& listing) {
  const auto& attempt = producer->attempt();
  const std::size_t count = listing.entries.size();
  Slice constants(producer, scheduler_);
  std::size_t listed = 0;
  for (std::size_t i = listing.taken++; i < count; i = listing.taken++, ++listed) {
    if (attempt->stopped()) return;
    const auto& [array, constant, selections] = listing.entries[i];
    if (constant != nullptr) {
      const Shape zeros(constant->rank);
      constants.add(plan_fill({.origin = zeros, .shape = zeros, .selections = selections},
                              constant->data_type.size),
                    element_object(constant->data_type, constant->value), 1);
      continue;
    }
    const std::size_t rank = array->metadata->shape.size();
    auto level = std::make_shared<Level>(array, &array->chain, std::vector<int>(rank));
    std::iota(level->order.begin(), level->order.end(), 0);
    level->chunks =
        std::make_unique<ChunkList>(array->metadata->grid.axes, Shape(rank), selections);
    const StoreCosts costs = array->store->costs();
    level->quota =
        costs.high_latency || costs.holds_values ? Quota::high_latency : Quota::descriptors;
    if (level->quota == Quota::high_latency) level->weight = high_latency_weight(*level);
    // A write would replace at once what it has merged with.
    level->uses_disk_cache =
        disk_cache_ != nullptr && attempt->checks_metadata && DiskCache::serves(*level->array);
    listing.levels[i] = std::move(level);
  }
  if (listed == 0 || listing.done.fetch_add(listed) + listed < count) return;

  double total = 0;
  for (const auto& level : listing.levels) {
    if (level) total += static_cast<double>(level->chunks->size());
  }
  for (std::size_t i = 0; i < count; ++i) {
    const auto level = std::move(listing.levels[i]);
    if (!level) continue;
    level->peers = total;
    const bool checked = level->array->check && attempt->checks_metadata;
    queue(producer, level,
          checked ? std::make_shared<Recheck>(attempt, level, listing.entries[i].selections, *this)
                  : nullptr);
  }
}

std::size_t Resolver::slice_size(const Level& level) const {
  const auto& grid = level.object ? level.grid : level.array->metadata->grid.axes;
  Shape shape;
  for (const GridAxis& axis : grid) shape.push_back(axis.length(0));
  const auto item_size = static_cast<std::int64_t>(level.array->metadata->data_type.size);
  const std::uint64_t chunk_bytes =
      std::max<std::int64_t>(1, checked_product(shape, item_size).value_or(INT64_MAX));
  const auto even_share = static_cast<std::size_t>(level.peers) / scheduler_.threads();
  const std::size_t size = std::clamp(even_share, Tuning::kLeastSliceBytes / chunk_bytes,  //
                                      Tuning::kSliceBytes / chunk_bytes);
  return std::clamp<std::size_t>(
      size, 1, level.object ? 1024 : scheduler_.most_per_slice(level.quota, level.weight));
}

// As many objects are open as `ahead_` has room for, but enough to keep the connections busy: those
// that find no room take a second request. A store that keeps whole values in memory cannot fetch
// less, so it may have as few as eight open.
std::size_t Resolver::high_latency_weight(const Level& level) const {
  constexpr std::size_t kHeaviest = 4;
  const std::size_t count = level.chunks->size();
  if (count < 2) return 1;
  const bool holds_values = level.array->store->costs().holds_values;
  std::uint64_t size = 1;
  for (const std::size_t i : {std::size_t{0}, count / 2}) {
    const StoredChunk chunk = level.chunk_at(i);
    size =
        std::max(size, holds_values ? decoded_size(chunk) : first_range(chunk, false).wanted.size);
  }
  return std::min(ceil_div(size, ceil_div(ahead_.budget(), Tuning::kMostHighLatencyWeight)),
                  holds_values ? Tuning::kMostHighLatencyWeight / 8 : kHeaviest);
}

void Resolver::queue(const std::shared_ptr<ProducerGuard>& producer,
                     const std::shared_ptr<const Level>& level,
                     const std::shared_ptr<Recheck>& recheck) {
  const auto visit = [this, level, recheck](const std::shared_ptr<ProducerGuard>& owner,
                                            std::size_t first, std::size_t last,
                                            const std::shared_ptr<Permit>& permit) {
    const bool until_opened = recheck && !level->array->store->costs().high_latency;
    visit_slice(level, std::make_shared<Slice>(owner, scheduler_, until_opened ? recheck : nullptr),
                first, last, permit);
  };
  scheduler_.push(Job{.producer = producer,
                      .visit = std::make_shared<const Job::Visit>(visit),
                      .last = level->chunks->size(),
                      .slice = slice_size(*level),
                      .quota = level->quota,
                      .weight = level->weight,
                      .eager = level->uses_disk_cache && !level->array->immutable});
}

// NOLINTBEGIN(misc-no-recursion): as deep as shards are nested, which the codec chain limits

void Resolver::visit_slice(const std::shared_ptr<const Level>& level,
                           const std::shared_ptr<Slice>& slice, std::size_t first, std::size_t last,
                           const std::shared_ptr<Permit>& permit) {
  for (std::size_t i = first; i < last; ++i) {
    const auto visit = std::make_shared<Visit>(slice, level, level->object ? permit : nullptr);
    StoredChunk& chunk = visit->chunk;
    chunk = level->chunk_at(i);
    if (!level->object) {
      chunk.key =
          chunk.array->prefix + chunk.array->metadata->key_encoding.key(chunk.touched.coords);
      open(visit, permit);
      continue;
    }
    chunk.key = level->key;
    if (const ByteRange range = level->stored_range(chunk.touched.coords);
        range != Sharding::kAbsent) {
      chunk.extent = {.offset = level->offset + range.offset, .size = range.size};
      visit->object = level->object;
    }
    resume(visit, std::nullopt, [this](const VisitPtr& inner) { enter(inner); });
  }
}

template <class Next>
void Resolver::read(const VisitPtr& visit, ByteRange range, Next next) {
  const std::size_t have = visit->buffer.size();
  visit->buffer.resize(range.size);
  visit->reading = {.range = {.offset = visit->chunk.extent.offset + range.offset + have,
                              .size = range.size - have},
                    .into = visit->buffer.data() + have};
  stats_.count_read(*visit->chunk.array->store, *visit->object, visit->reading.range.size);
  visit->object->read(visit->unwanted(), {&visit->reading, 1}, blocking_,
                      [this, held = visit, next](std::optional<Error> error) mutable {
                        resume(std::move(held), std::move(error), next);
                      });
}

void Resolver::enter(const VisitPtr& visit) {
  StoredChunk& chunk = visit->chunk;
  const Attempt& attempt = visit->slice->attempt();
  if (visit->object && (attempt.host_cache != nullptr || attempt.backend->cache() != nullptr)) {
    chunk.cache_key = cache_key_of(chunk, *visit->object, visit->level->depth);
  }
  if (!visit->object) {
    if (chunk.array->raise_if_missing) {
      fail(ErrorCode::not_found, "{} is absent, and missing chunks are set to be an error",
           visit->level->object ? "an inner chunk of this shard" : "this chunk");
    }
    if (!visit->level->object) visit->level->note_absent(Level::kChunk, *attempt.request);
    visit->add_fill();
  } else if (chunk.chain->sharding() != nullptr) {
    read_index(visit);
  } else if (!has_block_table(*chunk.chain) ||
             (visit->level->object && chunk.array->store->costs().high_latency &&
              is_better_read_whole(chunk))) {
    visit->add(plan_chunk(chunk));
  } else {
    const std::uint64_t guess = blosc_table_guess(chunk);
    if (const auto table = cached_table(*visit, guess)) {
      visit->add(plan_blosc_chunk(chunk, table->blosc, table->ranges));
    } else {
      read_block_table(visit, std::min(guess, chunk.extent.size));
    }
  }
}

void Resolver::read_block_table(const VisitPtr& visit, std::uint64_t size) {
  read(visit, {.offset = 0, .size = size}, [this](const VisitPtr& next) {
    Table table{.blosc = parse_blosc_header(next->buffer, next->chunk.extent.size)};
    check_blosc_size(table.blosc, decoded_size(next->chunk));
    if (!table.blosc.memcpyed()) {
      if (table.blosc.table_end() > next->buffer.size()) {
        read_block_table(next, table.blosc.table_end());
        return;
      }
      table.ranges = parse_blosc_table(table.blosc, next->buffer);
    }
    const auto kept = keep_table(*next, std::move(table));
    next->add(plan_blosc_chunk(next->chunk, kept->blosc, kept->ranges));
  });
}

void Resolver::read_index(const VisitPtr& visit) {
  const Sharding& sharding = *visit->chunk.chain->sharding();
  const ByteRange range =
      sharding.index_range(index_shape_of(visit->chunk), visit->chunk.extent.size);
  if (auto index = cached_table(*visit, range.size)) {
    enter_shard(visit, std::move(index));
    return;
  }
  read(visit, range, [this, &sharding](const VisitPtr& next) {
    auto entries =
        sharding.decode_index(next->buffer, index_shape_of(next->chunk), next->chunk.extent.size);
    enter_shard(next, keep_table(*next, {.ranges = std::move(entries)}));
  });
}

void Resolver::enter_shard(const VisitPtr& visit, std::shared_ptr<const Table> index) {
  const StoredChunk& shard = visit->chunk;
  const Sharding& sharding = *shard.chain->sharding();
  auto level = std::make_shared<Level>(shard.array, &sharding.inner(), shard.order);
  level->grid.assign(shard.order.size(), GridAxis(1));
  for (std::size_t k = 0; k < shard.order.size(); ++k) {
    level->grid[shard.order[k]] = GridAxis(sharding.chunk_shape()[k]);
  }
  level->chunks =
      std::make_unique<ChunkList>(level->grid, shard.touched.origin, shard.touched.selections);
  const std::size_t count = level->chunks->size();
  level->peers = visit->level->peers * static_cast<double>(count);
  level->depth = visit->level->depth + 1;
  level->object = visit->object;
  level->key = shard.key;
  level->offset = shard.extent.offset;
  level->index_shape = index_shape_of(visit->chunk);
  level->index = std::move(index);
  if (shard.array->store->costs().high_latency) level->follow_stored_order();
  if (count <= std::min(slice_size(*level), Tuning::kMostInline)) {
    visit_slice(level, visit->slice, 0, count, visit->permit);
  } else {
    queue(visit->slice->producer(), level);
  }
}

// NOLINTEND(misc-no-recursion)

std::shared_ptr<const Resolver::Table> Resolver::cached_table(Visit& visit,
                                                              std::uint64_t stored_size) {
  const StoredChunk& chunk = visit.chunk;
  visit.table_key = chunk.cache_key;
  if (visit.table_key.empty() && stored_size >= chunk.array->store->costs().least_cached) {
    visit.table_key = cache_key_of(chunk, *visit.object, visit.level->depth);
  }
  if (visit.table_key.empty()) return nullptr;
  auto table = tables_.find(visit.table_key);
  if (table) stats_.bytes_from_cache += std::min(stored_size, chunk.extent.size);
  return table;
}

std::shared_ptr<const Resolver::Table> Resolver::keep_table(Visit& visit, Table table) {
  const std::size_t cost =
      (table.ranges.size() * sizeof(ByteRange)) + visit.table_key.size() + kEntryOverhead;
  auto kept = std::make_shared<const Table>(std::move(table));
  if (!visit.table_key.empty()) tables_.insert(std::move(visit.table_key), kept, cost);
  return kept;
}

}  // namespace zj
