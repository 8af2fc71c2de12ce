#include "plan/mask_plan.hpp"

#include <algorithm>
#include <functional>
#include <span>

#include "view/conversion.hpp"
#include "view/reindex.hpp"

namespace zj {
namespace {

/// Marks the table of a `Lookup` as an offset into the plan's memory.
constexpr std::uint64_t kInMaskTables = std::uint64_t{1} << 63U;

/// The fewest bits that are worth an index of its own for each of several masks.
constexpr std::uint32_t kLeastShare = 14;

const Masked* masked_of(const Part& part) {
  return part.constant ? part.constant->masked.get() : nullptr;
}

/// Its positions, without the gaps.
std::int64_t count_positions(const Selector& selector) {
  if (!selector.runs) return selector.count;
  std::int64_t count = 0;
  for (const Run& run : selector.runs->items) count += run.count;
  return count;
}

/// If a masked part takes more than `most` elements of an array of `shape`, which is broadcast, the
/// first selector that can be divided to take fewer. Otherwise null.
const Selector* to_divide(const Part& part, ShapeView shape, std::int64_t most) {
  const auto selectors = std::span(part.selectors).first(part.rank()).last(shape.size());
  const Selector* first = nullptr;
  double count = 1;
  for (std::size_t d = 0; d < shape.size(); ++d) {
    if (shape[d] == 1 || selectors[d].length() == 1) continue;
    if (first == nullptr) first = &selectors[d];
    count *= static_cast<double>(count_positions(selectors[d]));
  }
  return count > static_cast<double>(most) ? first : nullptr;
}

/// Has each position of `selector` add `unit` more to the channel than the one before it, whatever
/// gaps lie between them. Returns a selector of the same indices without the gaps.
Selector number_positions(Selector& selector, std::int64_t unit) {
  Selector packed = selector;
  packed.channel_step = 0;
  if (!selector.runs) {
    selector.channel_step += unit;
    return packed;
  }
  Runs numbered = *selector.runs;
  numbered.channel_step += unit;
  Runs closed{.step = numbered.step};
  closed.items.reserve(numbered.items.size());
  for (std::int64_t position = 0; Run& run : numbered.items) {
    run.channel += position * unit;
    closed.items.push_back({.position = position, .start = run.start, .count = run.count});
    position += run.count;
  }
  selector.runs = std::make_shared<const Runs>(std::move(numbered));
  packed.runs = std::make_shared<const Runs>(std::move(closed));
  return packed;
}

/// Adds to `key` what is equal only for parts that put the same indices in the same places.
void describe(const Part& part, Shape& key) {
  key.insert(key.end(), {part.offset.front(), std::ssize(part.selectors)});
  for (const Selector& s : part.selectors) {
    key.insert(key.end(), {s.axis, s.spacing});
    if (s.runs) {
      key.insert(key.end(), {-1, std::ssize(s.runs->items), s.runs->step});
      for (const Run& run : s.runs->items)
        key.insert(key.end(), {run.position, run.start, run.count});
    } else if (s.list) {
      key.insert(key.end(), {-2, s.count});
      key.insert(key.end(), s.list->begin(), s.list->end());
    } else {
      key.insert(key.end(), {s.start, s.count, s.step});
    }
  }
}

/// Leaves only the indices that it takes, and their places.
void drop_conversion(Part& part) {
  part.conversion = nullptr;
  part.channel = 0;
  for (Selector& selector : part.selectors) {
    selector.channel_step = 0;
    if (!selector.runs) continue;
    Runs plain = *selector.runs;
    plain.channel_step = 0;
    for (Run& run : plain.items) run.channel = 0;
    selector.runs = std::make_shared<const Runs>(std::move(plain));
  }
}

/// Has the `where` steps that lack a table look up the first of `tables` by `index`, in order.
void look_up(Part& part, Lookup index, ShapeView tables) {
  Conversion conversion = *part.conversion;
  conversion.channel_bits = index.shift + index.bits;
  for (auto table = tables.begin(); Step& step : conversion.steps) {
    if (step.operation != Operation::where || step.a.lookup.table != 0) continue;
    step.a.lookup = index;
    step.a.lookup.table = kInMaskTables | *table++;
  }
  part.conversion = std::make_shared<const Conversion>(std::move(conversion));
}

/// Replaces a masked part by those of its values, and with `deep` the masked ones among those too.
/// `visit` may change each first, and is told how many masks lie further out. `emit` gets the rest.
void descend(Part outermost, bool deep, const std::function<void(Part&, std::size_t)>& visit,
             const std::function<void(Part)>& emit) {
  std::vector<std::pair<Part, std::size_t>> left;
  left.emplace_back(std::move(outermost), 0);
  while (!left.empty()) {
    auto [part, outer] = std::move(left.back());
    left.pop_back();
    const Masked& masked = *masked_of(part);
    visit(part, outer);
    const std::size_t passed = outer + masked.masks.size();
    substitute(part, masked.values, [&](Part found) {
      if (deep && masked_of(found) != nullptr) {
        left.emplace_back(std::move(found), passed);
      } else {
        emit(std::move(found));
      }
    });
  }
}

bool is_in_mask_tables(const Step& step) { return (step.a.lookup.table & kInMaskTables) != 0; }

}  // namespace

MaskPlan::MaskPlan(const View& view, std::int64_t limit) : view_(view), limit_(limit) {
  view.parts.for_each([this](const Part& part) { add_outermost(part); });
  end_round();
}

// A part is divided until its tables take half the limit, and a round ends once it has as much.
// NOLINTNEXTLINE(misc-no-recursion): each level halves a selector
void MaskPlan::add_outermost(const Part& part) {
  if (const Masked* masked = masked_of(part)) {
    // Masks further in may vary along any axis.
    const std::uint32_t depth = part.conversion->mask_depth;
    const Shape& varying = depth == 1 ? masked->masks.front()->shape : masked->values.shape;
    if (const Selector* selector = to_divide(part, varying, limit_ / 2 / depth)) {
      for (const Part& half : halves(part, *selector)) add_outermost(half);
      return;
    }
    if (used_ > limit_ / 2) end_round();
  }
  pending_.emplace_back(kResult, part);
  while (!pending_.empty()) {
    auto [depth, next] = std::move(pending_.back());
    pending_.pop_back();
    if (masked_of(next) != nullptr) {
      unmask(std::move(next), depth);
    } else {
      round_[depth].push_back(std::move(next));
    }
  }
}

void MaskPlan::unmask(Part part, Depth depth) {
  const Masked& masked = *masked_of(part);
  // The masks within the values need as many of the channel's bits. A smaller part needs fewer.
  const std::uint32_t shift = part.conversion->channel_bits;
  const std::uint32_t inner = masked.values.parts.most().mask_depth;
  const std::uint32_t share = (kMostChannelBits - shift) / (inner + 1);
  // Rather than cut it into small pieces, they all take one index, and their tables are broadcast.
  const bool together = inner > 0 && share < kLeastShare;
  const Shape& shape = together ? masked.values.shape : masked.masks.front()->shape;
  const std::uint32_t room = together ? kMostChannelBits - shift : share;
  if (const Selector* selector = to_divide(part, shape, std::int64_t{1} << room)) {
    for (Part& half : halves(part, *selector)) pending_.emplace_back(depth, std::move(half));
    return;
  }

  // A table has the part's positions in C order, but only along the axes where `shape` varies.
  const auto selectors = std::span(part.selectors).first(part.rank()).last(shape.size());
  Part selection{.constant = part.constant,
                 .offset = {0},
                 .selectors = std::vector<Selector>(shape.size(), {.axis = Selector::kDropped})};
  std::int64_t size = 1;
  for (std::size_t d = shape.size(); d-- > 0;) {
    if (shape[d] == 1) continue;
    Selector& taken = selection.selectors[d];
    taken = number_positions(selectors[d], selectors[d].length() > 1 ? size << shift : 0);
    taken.axis = 0;
    taken.spacing = size;
    size *= taken.length();
  }

  // For each element, the first table has its outermost part's first mask, and so on inwards.
  std::vector<std::vector<Filling>> fillings;
  const auto note = [&](Part& level, std::size_t outer) {
    drop_conversion(level);
    for (const auto& mask : masked_of(level)->masks) {
      if (outer == fillings.size()) fillings.emplace_back();
      fillings[outer++].push_back({.mask = mask.get(), .selection = level, .broadcast = together});
    }
  };
  if (together) {
    descend(std::move(selection), true, note, [](const Part&) {});
  } else {
    note(selection, 0);
  }
  Shape tables;
  for (auto& table : fillings) tables.push_back(find_table(std::move(table), size));

  const Lookup index{.shift = static_cast<std::uint8_t>(shift),
                     .bits = static_cast<std::uint8_t>(index_bits(size))};
  descend(
      std::move(part), together,
      [&](Part& level, std::size_t outer) {
        look_up(level, index, ShapeView(tables).subspan(outer));
      },
      [&](Part found) { pending_.emplace_back(depth, std::move(found)); });
}

std::int64_t MaskPlan::find_table(std::vector<Filling> fillings, std::int64_t size) {
  Shape key;
  for (const Filling& filling : fillings) {
    key.push_back(reinterpret_cast<std::int64_t>(filling.mask));
    describe(filling.selection, key);
  }
  const auto [table, is_new] = tables_.try_emplace(std::move(key), used_);
  if (!is_new) return table->second;
  for (auto& [mask, selection, is_broadcast] : fillings) {
    selection.offset.front() += used_;
    const auto emit = [this, depth = mask->parts.most().mask_depth](Part found) {
      pending_.emplace_back(depth, std::move(found));
    };
    const Shape& shape = masked_of(selection)->values.shape;
    if (is_broadcast && mask->shape != shape) {
      substitute(selection, broadcast(*mask, shape, "the mask"), emit);
    } else {
      substitute(selection, *mask, emit);
    }
  }
  used_ += size;
  return table->second;
}

void MaskPlan::end_round() {
  for (auto& [depth, parts] : round_) phases_.emplace_back(depth, std::move(parts));
  round_.clear();
  tables_.clear();
  table_size_ = std::max(table_size_, std::exchange(used_, 0));
}

std::vector<MaskPlan::Phase> MaskPlan::locate(const std::uint8_t* memory) && {
  std::map<std::shared_ptr<const Conversion>, std::shared_ptr<const Conversion>> located;
  const auto relocate = [&](std::shared_ptr<const Conversion>& conversion) {
    if (!conversion || std::ranges::none_of(conversion->steps, is_in_mask_tables)) return;
    auto& known = located[conversion];
    if (!known) {
      Conversion moved = *conversion;
      for (Step& step : moved.steps) {
        if (!is_in_mask_tables(step)) continue;
        std::uint64_t& table = step.a.lookup.table;
        table = reinterpret_cast<std::uint64_t>(memory + (table ^ kInMaskTables));
      }
      known = std::make_shared<const Conversion>(std::move(moved));
    }
    conversion = known;
  };
  std::vector<Phase> phases;
  for (auto& [depth, parts] : phases_) {
    Phase& phase = phases.emplace_back(
        depth == kResult
            ? View{.shape = view_.shape, .data_type = view_.data_type}
            : View{.shape = {table_size_}, .data_type = numeric_type(Kind::boolean, 1)},
        depth != kResult);
    phase.view.parts.reserve(parts.size());
    for (Part& part : parts) {
      relocate(part.conversion);
      phase.view.parts.push_back(std::move(part));
    }
  }
  return phases;
}

}  // namespace zj
