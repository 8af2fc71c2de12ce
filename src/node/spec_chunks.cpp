// The members "chunks" and "shards" of a spec.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.hpp"
#include "format/chunk_grid.hpp"
#include "format/extension.hpp"
#include "node/spec.hpp"

namespace zj {
namespace {

/// The sizes that "auto" aims at, in decoded bytes.
struct Sizes {
  /// Dimensions are kept whole up to this.
  std::int64_t most;
  /// The next one is cut into equal pieces of at most this.
  std::int64_t piece;
  /// For an array that will be appended to. It is less, since an append rewrites the last one.
  std::int64_t growing;
  /// In such an array, a step of this size or more shares with no other, and is written only once.
  std::int64_t lone_step;
};

constexpr Sizes kChunkSizes{
    .most = 16 * kMiB, .piece = 8 * kMiB, .growing = 256 * kKiB, .lone_step = 32 * kKiB};
constexpr Sizes kShardSizes{
    .most = 256 * kMiB, .piece = 256 * kMiB, .growing = 64 * kMiB, .lone_step = 64 * kMiB};
/// Keeps the index, which a reader fetches whole, to 256 KiB.
constexpr std::int64_t kMostChunksInShard = 16384;
constexpr std::int64_t kAssumedStringBytes = 64;

/// How many units of `bytes` each to take in each dimension. With `dividing`, the counts divide
/// the extents.
Shape fit(ShapeView extents, std::int64_t bytes, const Sizes& sizes, bool dividing = false) {
  Shape counts(extents.size(), 1);
  for (std::size_t k = extents.size(); k-- > 0;) {
    const std::int64_t extent = extents[k];
    if (extent == 0) continue;
    if (extent <= sizes.most / bytes) {
      counts[k] = extent;
      bytes *= extent;
      continue;
    }
    std::int64_t count = std::max<std::int64_t>((dividing ? sizes.most : sizes.piece) / bytes, 1);
    while (dividing && extent % count != 0) --count;
    counts[k] = dividing ? count : ceil_div(extent, ceil_div(extent, count));
    return counts;
  }
  if (bytes >= sizes.lone_step) return counts;
  const auto empty = static_cast<double>(std::ranges::count(extents, 0));
  const double room = static_cast<double>(sizes.growing) / static_cast<double>(bytes);
  for (std::size_t k = 0; k < extents.size(); ++k) {
    if (extents[k] == 0) counts[k] = std::max(std::llround(std::pow(room, 1 / empty)), 1LL);
  }
  return counts;
}

/// One entry of `member` for each dimension. -1 or null is the whole dimension, rounded up to
/// `units`.
std::vector<Json> parse_lengths(const Json& member, const char* name, ShapeView shape,
                                ShapeView units) {
  std::vector<Json> lengths(member.items().begin(), member.items().end());
  if (member.is_number()) lengths.assign(shape.size(), member);
  if ((!member.is_list() && !member.is_number()) || lengths.size() != shape.size()) {
    fail(ErrorCode::invalid_argument, R"("{}" must be "auto" or have {} lengths, not {})", name,
         shape.size(), member.excerpt());
  }
  for (std::size_t k = 0; k < shape.size(); ++k) {
    if (lengths[k].is_list()) continue;
    std::int64_t length = lengths[k].is_null() ? -1 : lengths[k].to_integer().value_or(-2);
    if (length == -1 || (length == 0 && shape[k] == 0)) {
      length = ceil_div(std::max<std::int64_t>(shape[k], 1), units[k]) * units[k];
    }
    if (length < 1 || length > kMaxExtent) {
      fail(ErrorCode::invalid_argument, "\"{}\" must hold positive integers or -1, not {}", name,
           lengths[k].excerpt());
    }
    lengths[k] = Json::of(length);
  }
  return lengths;
}

/// For each dimension, the greatest length that divides all those given.
Shape common_lengths(std::span<const Json> lengths) {
  const auto value = [](const Json& item) {
    const Json& length = item.items().empty() ? item : item.items()[0];
    return std::max<std::int64_t>(length.to_integer().value_or(1), 1);
  };
  Shape common;
  for (const Json& entry : lengths) {
    std::int64_t divisor = entry.items().empty() ? value(entry) : 0;
    for (const Json& item : entry.items()) divisor = std::gcd(divisor, value(item));
    common.push_back(divisor);
  }
  return common;
}

Json auto_shards(ShapeView shape, ShapeView chunks, std::int64_t element_bytes) {
  Shape grid;
  for (std::size_t k = 0; k < shape.size(); ++k) grid.push_back(ceil_div(shape[k], chunks[k]));
  const std::int64_t bytes = checked_product(chunks, element_bytes).value_or(INT64_MAX);
  Shape shards = fit(grid, std::max(bytes, kShardSizes.most / kMostChunksInShard), kShardSizes);
  for (std::size_t k = 0; k < shape.size(); ++k) shards[k] *= chunks[k];
  return Json::list_of(shards);
}

bool is_regular(std::span<const Json> lengths) {
  return std::ranges::none_of(lengths, &Json::is_list);
}

}  // namespace

Chunking chunking_from_spec(const Json& spec, ShapeView shape, const DataType& type) {
  const auto bytes =
      type.variable_length() ? kAssumedStringBytes : static_cast<std::int64_t>(type.size);
  const Shape ones(shape.size(), 1);
  Chunking result;
  Json shards = spec["shards"];
  if (shards.is_object()) {
    check_members(shards, "\"shards\"", {"shape", "index_location"});
    result.index_at_start = shards.choice_or("index_location", 0, {"end", "start"}) == 1;
    shards = shards["shape"].is_null() ? Json::of("auto") : Json(shards["shape"]);
  }

  Json chunks = spec["chunks"];
  if (is_auto(chunks)) {
    Shape bounds(shape.begin(), shape.end());
    if (!is_auto(shards)) bounds = common_lengths(parse_lengths(shards, "shards", shape, ones));
    chunks = Json::list_of(fit(bounds, bytes, kChunkSizes, !is_auto(shards)));
  }
  std::vector<Json> lengths = parse_lengths(chunks, "chunks", shape, ones);

  if (!shards.is_null() && !(shape.empty() && is_auto(shards))) {
    if (!is_regular(lengths)) {
      fail(ErrorCode::invalid_argument, "the chunks in a shard must all have one shape");
    }
    const Shape inner = common_lengths(lengths);
    result.inner = Json::list_of(inner);
    if (is_auto(shards)) shards = auto_shards(shape, inner, bytes);
    lengths = parse_lengths(shards, "shards", shape, inner);
    const Shape outer = common_lengths(lengths);
    for (std::size_t k = 0; k < shape.size(); ++k) {
      if (outer[k] % inner[k] == 0) continue;
      fail(ErrorCode::invalid_argument, "the shards {} must be whole multiples of the chunks {}",
           shards.excerpt(), result.inner.excerpt());
    }
  }
  result.regular = is_regular(lengths);
  result.outer = Json::list_of(std::move(lengths));
  return result;
}

}  // namespace zj
