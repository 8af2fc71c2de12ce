#include "read/router.hpp"

#include <algorithm>
#include <utility>

namespace zj {

std::vector<Stretch> choose_routes(const Attempt& attempt, const Leaf& leaf, const Units& units,
                                   const Object& object, double leaves) {
  const Side side = attempt.backend->side(attempt, leaf, units, leaves);
  const Sources& sources = attempt.backend->sources();
  auto stretches = find_cached(attempt, leaf, units.units);
  for (Stretch& stretch : stretches) {
    stretch.route.side = stretch.on_device ? Side::device : side;
    const SourceQuery query{
        .attempt = attempt, .leaf = leaf, .object = object, .stretch = stretch, .leaves = leaves};
    const auto takes = [&](const auto& source) { return source->takes(query); };
    stretch.route.source = std::find_if(sources.begin(), sources.end() - 1, takes)->get();
  }
  return stretches;
}

Requeue::Requeue(const Batch& batch, WorkQueue& work_queue, bool drains)
    : batch_(batch), batcher_(batch.producer, [&work_queue, drains](Batch next) {
        next.drains = drains;
        work_queue.push(std::move(next));
      }) {}

void Requeue::add(const Batch::Item& item, Side side) {
  const auto shares = shares_of(batch_, item.unit);
  Units alone{.units = {item.unit}, .shares = {shares.begin(), shares.end()}};
  alone.units.front().first_share = 0;
  const Batch::Fetch& fetch = batch_.fetches[item.fetch];
  add(item, fetch.object, fetch.run, alone, side);
}

void Requeue::add(const Batch::Item& item, const std::shared_ptr<Object>& object,
                  const CachedRun* run, const Units& units, Side side) {
  const auto leaf = std::ranges::find(batch_.leaves, item.leaf, &std::shared_ptr<const Leaf>::get);
  batcher_.add(*leaf, object, run, units, units.units,
               {.side = side, .source = batch_.attempt().backend->sources().back().get()});
}

}  // namespace zj
