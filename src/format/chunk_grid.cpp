#include "format/chunk_grid.hpp"

#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "format/extension.hpp"
#include "format/json.hpp"

namespace zj {
namespace {

std::int64_t parse_extent(const Json& json, std::string_view key, std::int64_t least) {
  // zarr-python has stored a chunk's length as the bool that it was given.
  const bool is_chunk_of_one = json.is_bool() && !json.is_false() && key != "shape";
  const auto extent = is_chunk_of_one ? 1 : json.to_integer();
  if (!extent || *extent < least) {
    fail(ErrorCode::metadata, "\"{}\" must hold integers of at least {}, not {}", key, least,
         json.excerpt());
  }
  if (*extent > kMaxExtent) {
    fail(ErrorCode::unsupported, "\"{}\" holds {}; the limit is {}", key, *extent, kMaxExtent);
  }
  return *extent;
}

void check_rank(std::size_t grid_rank, ShapeView shape) {
  if (grid_rank != shape.size()) {
    fail(ErrorCode::metadata, "the chunks have {} dimensions, but the array has {}", grid_rank,
         shape.size());
  }
}

GridAxis parse_rectilinear_axis(const Json& json, std::int64_t extent) {
  const auto positive = [](const Json& item) { return parse_extent(item, "chunk_shapes", 1); };
  if (!json.is_list()) return GridAxis(positive(json));
  std::vector<GridAxis::Run> runs;
  for (const Json& item : json.items()) {
    if (item.is_list() && item.items().size() == 2) {
      runs.push_back({.length = positive(item.items()[0]), .count = positive(item.items()[1])});
    } else {
      runs.push_back({.length = positive(item), .count = 1});
    }
  }
  return {runs, extent};
}

}  // namespace

GridAxis::GridAxis(std::span<const Run> runs, std::int64_t extent) {
  std::int64_t chunk = 0;
  std::int64_t start = 0;
  for (const Run& run : runs) {
    if (start >= extent && !segments_.empty()) break;
    if (segments_.empty() || segments_.back().length != run.length) {
      segments_.push_back({.chunk = chunk, .start = start, .length = run.length});
    }
    const std::int64_t count = std::min(run.count, ceil_div(extent - start, run.length));
    chunk += count;
    start += count * run.length;
    length_ = std::max(length_, run.length);
  }
  if (start < extent) {
    fail(ErrorCode::metadata, "the chunks of a dimension of length {} add up to only {}", extent,
         start);
  }
  if (segments_.size() == 1) segments_.clear();
}

bool GridAxis::agrees_with(const GridAxis& other, std::int64_t extent) const {
  // Between two indices at which a run of either begins, neither changes its length.
  const auto agree_at = [&](std::int64_t index) {
    if (index >= extent) return true;
    const std::int64_t chunk = chunk_of(index);
    return chunk == other.chunk_of(index) && start(chunk) == other.start(chunk) &&
           length(chunk) == other.length(chunk);
  };
  return agree_at(0) && std::ranges::all_of(segments_, agree_at, &Segment::start) &&
         std::ranges::all_of(other.segments_, agree_at, &Segment::start);
}

std::vector<GridAxis::Run> GridAxis::runs(std::int64_t extent) const {
  std::vector<Run> found;
  for (std::int64_t at = 0; at < extent;) {
    const auto next = std::ranges::upper_bound(segments_, at, {}, &Segment::start);
    const std::int64_t rest =
        (next == segments_.end() ? extent : std::min(next->start, extent)) - at;
    const std::int64_t each = std::min(length(chunk_of(at)), rest);
    if (found.empty() || found.back().length != each) found.push_back({.length = each, .count = 0});
    found.back().count += rest / each;
    at += rest / each * each;
  }
  return found;
}

std::int64_t GridAxis::granule() const {
  std::int64_t divisor = length_;
  for (const Segment& segment : segments_) divisor = std::gcd(divisor, segment.length);
  return divisor;
}

const GridAxis::Segment& GridAxis::segment_of(std::int64_t Segment::* member,
                                              std::int64_t value) const {
  return *(std::ranges::upper_bound(segments_, value, {}, member) - 1);
}

void check_lengths(ShapeView shape) {
  for (const std::int64_t extent : shape) {
    if (extent < 0 || extent > kMaxExtent) {
      fail(ErrorCode::invalid_argument, "a length must be from 0 to {}, not {}", kMaxExtent,
           extent);
    }
  }
}

Shape parse_shape(const Json& object, const char* key) {
  const auto items = object[key].is_number() ? object[key].as_list() : object.list(key);
  if (items.size() > kMaxRank) {
    fail(ErrorCode::unsupported, "\"{}\" has {} dimensions; the limit is {}", key, items.size(),
         kMaxRank);
  }
  Shape shape;
  for (const Json& item : items) shape.push_back(parse_extent(item, key, 0));
  return shape;
}

ChunkGrid regular_grid(ShapeView chunk_shape, ShapeView shape) {
  check_rank(chunk_shape.size(), shape);
  ChunkGrid grid;
  for (std::size_t k = 0; k < shape.size(); ++k) {
    if (chunk_shape[k] == 0 && shape[k] != 0) {
      fail(ErrorCode::metadata, "the chunks have length 0 in dimension {}", k);
    }
    grid.axes.emplace_back(std::max<std::int64_t>(chunk_shape[k], 1));
  }
  return grid;
}

Json standard_grid(const Json& json) {
  const Json& axes = json["configuration"]["chunk_shape"];
  if (json["name"].text() != "regular" || std::ranges::none_of(axes.items(), &Json::is_list)) {
    return json;
  }
  return configured("rectilinear", {{"kind", Json::of("inline")}, {"chunk_shapes", axes}});
}

ChunkGrid parse_chunk_grid(const Json& json, ShapeView shape) {
  const Extension extension = parse_extension(standard_grid(json), "chunk grid");
  const Json& configuration = extension.configuration;
  if (extension.name == "regular") {
    return regular_grid(parse_shape(configuration, "chunk_shape"), shape);
  }
  if (extension.name != "rectilinear") {
    fail(ErrorCode::unsupported, "the chunk grid {} is not supported", quote(extension.name));
  }
  if (const auto kind = configuration.string_or("kind", "inline"); kind != "inline") {
    fail(ErrorCode::unsupported, "rectilinear grids of kind {} are not supported", quote(kind));
  }
  const auto axes = configuration.list("chunk_shapes");
  check_rank(axes.size(), shape);
  ChunkGrid grid{.regular = false};
  for (std::size_t k = 0; k < shape.size(); ++k) {
    grid.axes.push_back(parse_rectilinear_axis(axes[k], shape[k]));
  }
  return grid;
}

}  // namespace zj
