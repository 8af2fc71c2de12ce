// The resolver's first round: finding the object that holds a chunk.
#include <utility>

#include "read/backend.hpp"
#include "read/read_ahead.hpp"
#include "read/resolver_state.hpp"
#include "runtime/tuning.hpp"
#include "runtime/version_probe.hpp"

namespace zj {
namespace {

std::string name_of(const StoredChunk& chunk) {
  return std::to_string(chunk.array->serial) + ':' + chunk.key;
}

/// Whether starting again would undo all that wrong bytes have done, and is the first time.
bool can_start_afresh(const Attempt& attempt) {
  return attempt.restarts == 0 && !attempt.phase().sparse;
}

/// Whether its open objects are kept for later reads.
bool keeps_objects(const Array& array) {
  return array.immutable && !array.store->costs().holds_values;
}

}  // namespace

// NOLINTBEGIN(misc-no-recursion): once, after the store has judged an entry of the disk cache

void Resolver::open(const VisitPtr& visit, const std::shared_ptr<Permit>& permit) {
  const StoredChunk& chunk = visit->chunk;
  if (const auto kept = keeps_objects(*chunk.array) ? objects_.find(name_of(chunk)) : nullptr) {
    on_opened(visit, permit, false)(kept, std::nullopt);
  } else if (visit->level->uses_disk_cache) {
    auto searched = [this, held = visit, permit = permit](DiskCache::Found found) mutable {
      resume(std::move(held), std::nullopt,
             [this, permit = std::move(permit), found = std::move(found)](const VisitPtr& next) {
               open_from_disk(next, permit, found);
             });
    };
    disk_cache_->find(*chunk.array, chunk.key, visit->unwanted(), visit->level->promise,
                      std::move(searched));
  } else if (auto known = known_object(*visit)) {
    if (!chunk.array->immutable) confirm_known(*visit, permit, known);
    on_opened(visit, permit, false)(std::move(known), std::nullopt);
  } else {
    open_in_store(visit, permit, nullptr);
  }
}

std::shared_ptr<Object> Resolver::known_object(const Visit& visit) {
  const Attempt& attempt = visit.slice->attempt();
  // A write would replace at once what it has merged with.
  if (visit.level->quota != Quota::high_latency || !attempt.checks_metadata ||
      !can_start_afresh(attempt)) {
    return nullptr;
  }
  const auto reopen = known_.find(name_of(visit.chunk));
  auto object = reopen ? (*reopen)() : nullptr;
  return object && !comes_with_open(visit.chunk, object->size()) ? object : nullptr;
}

void Resolver::confirm_known(const Visit& visit, const std::shared_ptr<Permit>& permit,
                             const std::shared_ptr<Object>& known) {
  const StoredChunk& chunk = visit.chunk;
  Confirmation confirmation = confirm_meanwhile(visit, permit, known);
  auto judge = [this, confirmed = std::move(confirmation.confirmed), name = name_of(chunk),
                version = known->version()](const std::shared_ptr<Object>& stored,
                                            std::optional<Error> error) {
    const bool current = stored && stored->version() == version;
    if (!current) known_.erase(name);
    confirmed(current, std::move(error));
  };
  std::make_shared<VersionProbe>(chunk.array->store, chunk.key, false)
      ->get(false, confirmation.unwanted, blocking_, std::move(judge));
}

void Resolver::remember(const StoredChunk& chunk, const Object& object) {
  auto reopen = object.reopener();
  if (!reopen || comes_with_open(chunk, object.size())) return;
  std::string name = name_of(chunk);
  const std::size_t cost = 2 * (name.size() + kEntryOverhead);
  known_.erase(name);
  known_.insert(std::move(name), std::make_shared<const Reopen>(std::move(reopen)), cost);
}

OpenDone Resolver::on_opened(const VisitPtr& visit, const std::shared_ptr<Permit>& permit,
                             bool keep) {
  return [this, held = visit, permit = permit, keep](std::shared_ptr<Object> object,
                                                     std::optional<Error> error) mutable {
    if (object) {
      if (keep) keep_object(*held, object);
      if (held->fetched) remember(held->chunk, *object);
      held->chunk.extent = {.offset = 0, .size = object->size()};
      if (const auto fetched = std::move(held->fetched); fetched && fetched->ahead.got.size > 0) {
        fetched->memory.shrink(fetched->ahead.got.size);
        object = with_held_bytes(std::move(object), fetched->ahead.got, std::move(fetched->memory),
                                 stats_);
      }
      using Owners = std::pair<std::shared_ptr<Permit>, std::shared_ptr<Object>>;
      Object* const pointer = object.get();
      held->object = {std::make_shared<Owners>(permit, std::move(object)), pointer};
    }
    if (error && error->code() == ErrorCode::not_found) error = {ErrorCode::store, error->what()};
    permit.reset();
    resume(std::move(held), std::move(error), [this](const VisitPtr& next) { enter(next); });
  };
}

void Resolver::keep_object(const Visit& visit, std::shared_ptr<Object> object) {
  const Level& level = *visit.level;
  if (object->as_file() != nullptr ||
      (level.uses_disk_cache && level.quota == Quota::descriptors)) {
    if (kept_.room() == 0) objects_.evict_one();
    auto lease = kept_.take(0, 1);
    if (lease.count() == 0) return;
    using Owners = std::pair<DescriptorQuota::Lease, std::shared_ptr<Object>>;
    Object* const pointer = object.get();
    object = {std::make_shared<Owners>(std::move(lease), std::move(object)), pointer};
  }
  objects_.insert(name_of(visit.chunk), std::move(object), 1);
}

void Resolver::open_from_disk(const VisitPtr& visit, const std::shared_ptr<Permit>& permit,
                              const DiskCache::Found& found) {
  const Array& array = *visit->chunk.array;
  if (found.promised) {
    // A short entry is found again in less time than the workers take over the list of objects.
    const bool is_short = found.object && found.object->is_mostly_on_disk() &&
                          found.object->size() < Tuning::kFetchPart;
    on_opened(visit, permit, keeps_objects(array) && !is_short)(found.object, std::nullopt);
  } else if (!found.object) {
    open_in_store(visit, permit, &found);
  } else if (!array.immutable && can_start_afresh(visit->slice->attempt())) {
    auto [unwanted, confirmed] = confirm_meanwhile(*visit, permit, found.object);
    found.object->confirm(unwanted, 0, blocking_, std::move(confirmed));
    on_opened(visit, permit, false)(found.object, std::nullopt);
  } else {
    auto confirmed = [this, held = visit, permit = permit, found = found](
                         bool current, std::optional<Error> error) mutable {
      found.promised = current;
      if (!current) found.object.reset();
      resume(std::move(held), std::move(error),
             [this, permit = std::move(permit), found = std::move(found)](const VisitPtr& next) {
               open_from_disk(next, permit, found);
             });
    };
    found.object->confirm(visit->unwanted(), found.promise, blocking_, std::move(confirmed));
  }
}

Resolver::Confirmation Resolver::confirm_meanwhile(const Visit& visit,
                                                   const std::shared_ptr<Permit>& permit,
                                                   const std::shared_ptr<Object>& object) {
  const StoredChunk& chunk = visit.chunk;
  const auto& attempt = visit.slice->producer()->attempt();
  // Any other failure may come from the old version.
  const auto unwanted = [&state = *attempt] {
    const auto failure = state.request->failure();
    return state.misled || failure == ErrorCode::cancelled || failure == ErrorCode::store;
  };
  auto confirmed = [this, attempt = attempt, held = std::pair(permit, object),
                    &array = *chunk.array,
                    key = chunk.key](bool current, const std::optional<Error>& error) mutable {
    held = {};
    scheduler_.dispatch([this, attempt = std::move(attempt), &array, key, current, error] {
      if (error && !attempt->misled) {
        attempt->request->fail(Error(ErrorCode::store, error->what()).at(array.store->locate(key)));
      } else if (!current) {
        attempt->misled = attempt->outdated = attempt->wants_retry = true;
      }
      if (attempt->stopped()) scheduler_.purge();
    });
  };
  return {.unwanted = unwanted, .confirmed = std::move(confirmed)};
}

void Resolver::open_in_store(const VisitPtr& visit, const std::shared_ptr<Permit>& permit,
                             const DiskCache::Found* found) {
  const StoredChunk& chunk = visit->chunk;
  const Array& array = *chunk.array;
  if (array.store->costs().high_latency) plan_initial_read(*visit, found != nullptr);
  InitialRead* const ahead = visit->fetched ? &visit->fetched->ahead : nullptr;
  OpenDone done = on_opened(visit, permit, keeps_objects(array));
  if (found != nullptr)
    done = disk_cache_->filling(array, chunk.key, *found, ahead, std::move(done));
  array.store->open(chunk.key, ahead, blocking_, std::move(done));
}

void Resolver::plan_initial_read(Visit& visit, bool fills_disk_cache) {
  constexpr std::uint64_t kSmallTable = 64 * kKiB;
  const StoredChunk& chunk = visit.chunk;
  const Attempt& attempt = visit.slice->attempt();
  const auto range_of = [&](bool sparing) {
    InitialRead range = first_range(chunk, sparing);
    if (fills_disk_cache) DiskCache::prepare(range, chunk.array->store->costs());
    return range;
  };
  visit.fetched = std::make_unique<Fetched>(range_of(false));
  auto& [ahead, memory] = *visit.fetched;
  const bool has_caches = attempt.host_cache != nullptr || attempt.backend->cache() != nullptr;
  const bool large_index =
      chunk.chain->sharding() != nullptr && !ahead.whole && ahead.wanted.size > kSmallTable;
  const std::string name = name_of(chunk);
  std::optional<Arena::Lease> lease;
  if ((has_caches || large_index) && opened_.find(name)) {
    ahead = range_of(true);
    if (large_index) ahead.wanted.size = 1;
  } else {
    if (has_caches || large_index) {
      opened_.insert(name, std::make_shared<const bool>(), name.size() + kEntryOverhead);
    }
    if (ahead.wanted.size <= ahead_.budget()) lease = ahead_.try_acquire(ahead.wanted.size);
    if (!lease) ahead = range_of(true);
  }
  if (!lease) {
    const auto small = std::make_shared<std::vector<std::uint8_t>>(ahead.wanted.size);
    lease.emplace(*small, small);
  }
  memory = std::move(*lease);
  ahead.into = memory.data();
  ahead.unwanted = visit.unwanted();
}

// NOLINTEND(misc-no-recursion)

}  // namespace zj
