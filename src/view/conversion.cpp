#include "view/conversion.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>
#include <utility>

#include "base/error.hpp"
#include "codec/filter_steps.hpp"
#include "view/reindex.hpp"

namespace zj {
namespace {

/// Freeing a view recurses this deep.
constexpr std::uint32_t kMostMaskDepth = 1000;
/// The bits of a channel that masks in memory leave for those that are read. With fewer, those
/// would cut a view into tiny pieces.
constexpr std::uint32_t kSparedBits = 12;

/// As `number_of`, with the small kinds.
std::optional<Number> convertible(Kind kind, std::size_t size) {
  return is_small(kind) && size == 1 ? static_cast<Number>(kind) : number_of(kind, size);
}

DataType converted_type(Number type) {
  return is_small(type) ? numeric_type(static_cast<Kind>(type), 1) : type_of(type);
}

Step cast_step(Number from, Number to) {
  const bool is_common = !is_small(from) && !is_small(to);
  return {.operation = is_common ? Operation::cast : Operation::small_cast, .from = from, .to = to};
}

/// The values of `from` that are least and greatest, and finite, decide.
bool always_fits(Number from, Number to) {
  if (is_small(from) || is_small(to)) return false;
  const Number wide = convert::widest(from);
  const auto fits = [&](std::uint64_t bits) {
    return convert::fits(wide, to, convert::widen(from, bits));
  };
  if (wide == Number::u64) return fits(~std::uint64_t{0});
  const std::uint64_t sign = std::uint64_t{1} << ((8 * type_of(from).size) - 1);
  if (wide == Number::i64) return fits(sign) && fits(sign - 1);
  const std::uint64_t infinity =
      convert::narrow(wide, from, convert::bits_of(std::numeric_limits<double>::infinity()));
  return fits(infinity) && fits(infinity - 1);
}

Number number_of(const View& view) {
  if (const auto number = convertible(view.data_type.kind, view.data_type.size)) return *number;
  fail(ErrorCode::unsupported, "only bool, integers and floats can be converted, not {}",
       view.data_type.name);
}

Number float_of(const View& view, const char* what) {
  const Number type = number_of(view);
  if (type != Number::f32 && type != Number::f64) {
    fail(ErrorCode::invalid_argument, "only float32 and float64 can be {}; convert {} first", what,
         view.data_type.name);
  }
  return type;
}

void append_step(View& view, const Step& step, Conversion conversion = {}) {
  view.data_type = converted_type(step.to);
  conversion.steps = {step};
  conversion.size = static_cast<std::uint32_t>(view.data_type.size);
  view.parts.convert(conversion);
}

/// How many more bits the view's channels need for `index`, into tables of `count` entries.
std::uint32_t missing_bits(const View& view, const Parts::TableIndex& index, std::size_t count) {
  return view.parts.find_index(index) ? 0 : index_bits(count);
}

/// Gives the view's channels that index unless they have it, and notes that in `conversion`.
Lookup add_index(View& view, Conversion& conversion, const Parts::TableIndex& index,
                 std::size_t count) {
  if (const auto known = view.parts.find_index(index)) return *known;
  const std::uint32_t shift = std::max(conversion.channel_bits, view.parts.most().channel_bits);
  conversion.channel_bits = shift + index_bits(count);
  const Lookup bits{.shift = static_cast<std::uint8_t>(shift),
                    .bits = static_cast<std::uint8_t>(index_bits(count))};
  view.parts.add_index(index, bits);
  return bits;
}

Lookup add_table(Conversion& conversion, Lookup index, HeldValues table) {
  index.table = reinterpret_cast<std::uint64_t>(table->data());
  conversion.tables.push_back(std::move(table));
  return index;
}

/// Of elements in C order, with 0 for a length of 1.
Shape broadcast_strides(ShapeView shape) {
  Shape strides(shape.size());
  std::int64_t stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0; stride *= shape[axis]) {
    strides[axis] = shape[axis] > 1 ? stride : 0;
  }
  return strides;
}

template <class Float>
HeldValues table_of(std::span<const double> values) {
  std::vector<std::uint8_t> table(values.size() * sizeof(Float));
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto value = static_cast<Float>(values[i]);
    std::memcpy(&table[i * sizeof(Float)], &value, sizeof(Float));
  }
  return std::make_shared<const std::vector<std::uint8_t>>(std::move(table));
}

/// The entries at one index of an axis before which it does not vary.
Statistic slice_of(Statistic statistic, std::size_t axis, std::int64_t index) {
  const std::int64_t length = std::exchange(statistic.shape[axis], 1);
  const std::size_t size = statistic.values.size() / length;
  statistic.values = statistic.values.subspan(length > 1 ? index * size : 0, size);
  return statistic;
}

/// Whether a view is one evenly spaced selection of an array in memory, which is then a table.
bool is_table(const View& view) {
  if (view.parts.size() != 1) return false;
  const Part& part = view.parts.front();
  const auto is_even = [](const Selector& s) { return !s.list && !s.runs && s.spacing == 1; };
  return part.array && (part.array->host_values || part.array->device_values != nullptr) &&
         !part.conversion && !part.points && std::ranges::all_of(part.selectors, is_even);
}

/// Has a `where` step look up the one part of a mask that `is_table`, and has the view's shape.
/// Returns false if the channels have no room for that.
bool look_up_mask(View& view, const Part& mask, Step step) {
  const Array& array = *mask.array;
  const Shape stored = broadcast_strides(array.metadata->shape);
  Parts::TableIndex index{.strides = Shape(view.shape.size())};
  for (std::size_t d = 0; d < stored.size(); ++d) {
    const Selector& selector = mask.selectors[d];
    index.first += selector.start * stored[d];
    if (selector.count > 1) index.strides[selector.axis] += selector.step * stored[d];
  }
  const auto count = static_cast<std::size_t>(checked_product(array.metadata->shape).value_or(0));
  if (const std::uint32_t missing = missing_bits(view, index, count);
      missing > 0 && view.parts.most().channel_bits + missing > kMostChannelBits - kSparedBits) {
    return false;
  }
  Conversion conversion;
  step.a.lookup = add_index(view, conversion, index, count);
  if (array.device_values != nullptr) {
    step.a.lookup.table = reinterpret_cast<std::uint64_t>(array.device_values);
    conversion.device_tables.push_back(mask.array);
  } else {
    step.a.lookup = add_table(conversion, step.a.lookup, array.host_values);
  }
  append_step(view, step, std::move(conversion));
  return true;
}

/// What the view's one part stands for, if that is a masked view with every element in its place.
const Masked* whole_masked(const View& view) {
  if (view.parts.size() != 1) return nullptr;
  const Part& part = view.parts.front();
  const Masked* masked = part.constant ? part.constant->masked.get() : nullptr;
  if (masked == nullptr || masked->values.shape != view.shape) return nullptr;
  for (int axis = 0; const Selector& s : part.selectors) {
    if (s.axis != axis || s.list || s.runs || s.step != 1 || s.count != view.shape[axis]) {
      return nullptr;
    }
    ++axis;
  }
  return masked;
}

/// Adds a `where` step whose table a read is to fill from `mask`.
View with_read_mask(View view, std::shared_ptr<const View> mask, const Step& step) {
  const Parts::Most most = view.parts.most();
  const std::uint32_t depth = std::max(most.mask_depth, mask->parts.most().mask_depth) + 1;
  if (depth > kMostMaskDepth) {
    fail(ErrorCode::unsupported, "a view may have at most {} masks in a row that are views",
         kMostMaskDepth);
  }
  View result{.shape = view.shape, .data_type = view.data_type};
  Part part{.offset = Shape(view.shape.size())};
  Masked masked;
  // Masks of one shape share an index, and with it the channel's bits.
  if (const Masked* inner = whole_masked(view);
      inner != nullptr && inner->masks.front()->shape == mask->shape) {
    part = view.parts.front();
    masked = *inner;
  } else {
    resolve_selectors(part.selectors, view.shape);
    masked.values = std::move(view);
    masked.values.parts.compact();
  }
  masked.masks.push_back(std::move(mask));
  part.constant = std::make_shared<const Constant>(Constant{
      .rank = result.shape.size(), .masked = std::make_shared<const Masked>(std::move(masked))});
  result.parts.push_back(std::move(part));
  append_step(result, step, {.channel_bits = most.channel_bits, .mask_depth = depth});
  return result;
}

}  // namespace

bool is_convertible(Kind kind, std::size_t size) { return convertible(kind, size).has_value(); }

std::uint32_t index_bits(std::size_t count) {
  return count > 1 ? static_cast<std::uint32_t>(std::bit_width(count - 1)) : 0;
}

View astype(View view, Kind kind, std::size_t size) {
  if (view.data_type.numeric() && kind == view.data_type.kind && size == view.data_type.size) {
    return view;
  }
  const Number from = number_of(view);
  const auto to = convertible(kind, size);
  if (!to) fail(ErrorCode::unsupported, "a view converts only to bool, an integer or a float");
  append_step(view, cast_step(from, *to));
  return view;
}

Conversion cast_to(const DataType& to, Kind kind, std::size_t size) {
  if (kind == to.kind && size == to.size) return {};
  const auto source = convertible(kind, size);
  const auto target = convertible(to.kind, to.size);
  if (!source || !target) {
    fail(ErrorCode::unsupported,
         "the values cannot be cast to {}: only bool, integers and floats convert", to.name);
  }
  Step step = cast_step(*source, *target);
  step.checked = !always_fits(*source, *target);
  return {.steps = {step}, .size = static_cast<std::uint32_t>(to.size)};
}

void cast_element(Kind from_kind, ConstBytes from, Kind to_kind, Bytes to) {
  const auto source = convertible(from_kind, from.size());
  const auto target = convertible(to_kind, to.size());
  if (!source || !target) fail(ErrorCode::unsupported, "only bool, integers and floats convert");
  const Step step = cast_step(*source, *target);
  const auto bits = load_le<std::uint64_t>(from.data(), from.size());
  const std::uint64_t wide = small::widen(*source, bits);
  if (!small::fits(small::widest(*source), *target, wide)) fail_misfit(step, wide);
  store_le(to.data(), convert::apply(step, 0, bits), to.size());
}

void fail_misfit(const Step& cast, std::uint64_t wide) {
  const Number spelled = is_small(cast.from) ? small::widest(cast.from) : cast.from;
  fail(ErrorCode::invalid_argument,
       "{} cannot hold the {} value {}; to store it changed, convert it first with astype",
       converted_type(cast.to).name, converted_type(cast.from).name, spell(spelled, wide));
}

View mask(View view, std::span<const double> values) {
  const Number type = float_of(view, "masked");
  for (const double value : values) {
    append_step(view,
                {.operation = Operation::mask, .from = type, .to = type, .a = {.value = value}});
  }
  return view;
}

View rescale(View view, double scale, double offset) {
  const Number type = float_of(view, "rescaled");
  append_step(view, {.operation = Operation::rescale,
                     .from = type,
                     .to = type,
                     .a = {.value = offset},
                     .b = {.value = scale}});
  return view;
}

View normalize(View view, const Statistic& mean, const Statistic& deviation,
               std::optional<double> nan) {
  if (number_of(view) != Number::f64) view = astype(std::move(view), Kind::floating, 4);
  if (mean.values.empty() || deviation.values.empty()) return view;  // and so is the view
  const auto missing = [&](const Statistic& given) {
    return missing_bits(view, {.strides = broadcast_strides(given.shape)}, given.values.size());
  };
  const std::uint32_t bits =
      missing(mean) + (mean.shape == deviation.shape ? 0 : missing(deviation));
  // Where channels have no room for more, each index of an axis is a view of its own.
  if (view.parts.most().channel_bits + bits > kMostChannelBits) {
    std::size_t axis = 0;
    while (mean.shape[axis] == 1 && deviation.shape[axis] == 1) ++axis;
    std::vector<View> slices;
    slices.reserve(view.shape[axis]);
    for (std::int64_t i = 0; i < view.shape[axis]; ++i) {
      slices.push_back(normalize(reindex(view, axis, {.start = i}), slice_of(mean, axis, i),
                                 slice_of(deviation, axis, i), nan));
    }
    return concat(slices, static_cast<int>(axis));
  }

  const Number type = number_of(view);
  Conversion conversion;
  const auto operand = [&](const Statistic& given) {
    const std::size_t count = given.values.size();
    if (count == 1) return Operand{.value = given.values.front()};
    const Lookup index =
        add_index(view, conversion, {.strides = broadcast_strides(given.shape)}, count);
    const auto table = type == Number::f32 ? table_of<float> : table_of<double>;
    return Operand{.lookup = add_table(conversion, index, table(given.values))};
  };
  const Step step{.operation = Operation::normalize,
                  .from = type,
                  .to = type,
                  .replaces_nan = nan.has_value(),
                  .a = operand(mean),
                  .b = operand(deviation),
                  .element = convert::narrow(Number::f64, type, convert::bits_of(nan.value_or(0)))};
  append_step(view, step, std::move(conversion));
  return view;
}

View clip(View view, ConstBytes low, ConstBytes high) {
  const Number type = number_of(view);
  for (const auto& [operation, bound] :
       {std::pair(Operation::at_least, low), std::pair(Operation::at_most, high)}) {
    if (bound.empty()) continue;
    const auto element = load_le<std::uint64_t>(bound.data(), bound.size());
    if (small::widest(type) == Number::f64 &&
        std::isnan(convert::bits_as<double>(small::widen(type, element)))) {
      fail(ErrorCode::invalid_argument, "NaN is no bound to clip to");
    }
    append_step(view, {.operation = operation, .from = type, .to = type, .element = element});
  }
  return view;
}

View where(View view, std::shared_ptr<const View> condition, ConstBytes other) {
  const Number type = number_of(view);
  const Step step{.operation = Operation::where,
                  .from = type,
                  .to = type,
                  .element = load_le<std::uint64_t>(other.data(), other.size())};
  if (condition->data_type.kind != Kind::boolean) {
    fail(ErrorCode::invalid_argument, "a mask must be of bool, not {}; convert it first",
         condition->data_type.name);
  }
  check_broadcast(condition->shape, view.shape, "the mask");
  if (std::ranges::count(view.shape, 0) > 0) return view;
  if (is_table(*condition) &&
      look_up_mask(view, broadcast(*condition, view.shape, "the mask").parts.front(), step)) {
    return view;
  }
  return with_read_mask(std::move(view), std::move(condition), step);
}

}  // namespace zj
