// Seeded selections go through chunk lists, regions and units, and are compared with brute force.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <random>
#include <utility>

#include "plan/units.hpp"

namespace zj::plan_region_test {
namespace {

constexpr std::int64_t kItemSize = 2;
/// Where each chunk lies under its key.
constexpr std::uint64_t kOffset = 100;

/// The index in C order of `coords` in `shape`, and back.
std::int64_t ravel(const Shape& coords, const Shape& shape) {
  std::int64_t index = 0;
  for (std::size_t d = 0; d < shape.size(); ++d) index = (index * shape[d]) + coords[d];
  return index;
}

Shape unravel(std::int64_t index, const Shape& shape) {
  Shape coords(shape.size());
  for (std::size_t d = shape.size(); d-- > 0; index /= shape[d]) coords[d] = index % shape[d];
  return coords;
}

/// A random array, transposition and view of it.
class Case {
 public:
  Case(unsigned seed, std::size_t rank, std::int64_t longest) : random_(seed), order_(rank) {
    auto metadata = std::make_shared<ArrayMetadata>();
    for (std::size_t d = 0; d < rank; ++d) {
      shape_.push_back(1 + below(longest));
      const std::array<GridAxis::Run, 2> runs{{{.length = 1 + below(3), .count = 1 + below(2)},
                                               {.length = 1 + below(longest), .count = longest}}};
      grid_.push_back(below(3) == 0 ? GridAxis(runs, shape_[d]) : GridAxis(runs[1].length));
    }
    metadata->shape = shape_;
    metadata->data_type = numeric_type(Kind::unsigned_integer, kItemSize);
    metadata->grid.axes = grid_;
    const auto document = [](const std::string& name) {
      return name != ".zarray" ? std::nullopt
                               : std::optional<std::string>(
                                     R"({"zarr_format": 2, "shape": [], "chunks": [], "order": "C",
                                         "dtype": "<u2", "fill_value": 0, "compressor": null})");
    };
    // Planning up to the units reads only the shape and the grid, so any chain will do.
    array_ = std::make_shared<const Array>(
        Array{.metadata = metadata, .chain = CodecChain(*load_node(document, false)->array)});
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::shuffle(order_, random_);

    // Two parts of one shape, which may share chunks and elements.
    const bool points = below(4) == 0;
    Shape counts;
    for (const std::int64_t length : shape_) counts.push_back(1 + below(length));
    const View first = points ? some_points(longest) : some_box(counts);
    const View second = points ? some_points(longest) : some_box(counts);
    view_ = below(2) == 0 ? stack(std::array{&first, &second}, 0) : first;
    expected_.resize(checked_product(view_.shape).value());
  }

  void check() {
    Shape strides(view_.shape.size());
    for (std::int64_t d = std::ssize(strides), stride = kItemSize; d-- > 0;) {
      strides[d] = std::exchange(stride, stride * view_.shape[d]);
    }
    destination_.resize(expected_.size() * kItemSize);
    placed_.assign(expected_.size(), -1);
    filled_.assign(expected_.size(), 0);
    const BoundView bound(view_, destination_.data(), strides);
    ASSERT_EQ(bound.entries().size(), 1);
    const ChunkList chunks(grid_, Shape(shape_.size()), bound.entries()[0].selections);
    for (std::size_t i = 0; i < chunks.size(); ++i) {
      const TouchedChunk chunk = chunks.at(i);
      if (i > 0) {
        ASSERT_LT(chunks.at(i - 1).coords, chunk.coords);
      }
      ASSERT_NO_FATAL_FAILURE(check_chunk(chunk));
    }
    EXPECT_EQ(placed_, expected_);
    EXPECT_EQ(filled_, Shape(expected_.size(), 1));
  }

 private:
  std::int64_t below(std::int64_t limit) { return static_cast<std::int64_t>(random_() % limit); }

  View some_points(std::int64_t count) {
    Points points{.shape = {2, count}, .coordinates = std::vector<Shape>(shape_.size())};
    for (std::int64_t i = 0; i < 2 * count; ++i) {
      expected_.push_back(below(checked_product(shape_).value()));
      const Shape coords = unravel(expected_.back(), shape_);
      for (std::size_t d = 0; d < coords.size(); ++d) points.coordinates[d].push_back(coords[d]);
    }
    return select_points(array_, points);
  }

  View some_box(const Shape& counts) {
    std::vector<Selector> selectors;
    std::vector<Shape> indices;
    for (std::size_t d = 0; d < shape_.size(); ++d) {
      const std::int64_t count = counts[d];
      const std::int64_t step = count == 1 ? 1 : 1 + below((shape_[d] - 1) / (count - 1));
      const std::int64_t start = below(shape_[d] - ((count - 1) * step));
      const std::int64_t kind = below(4);
      Shape& list = indices.emplace_back(count);
      for (std::int64_t i = 0; i < count; ++i) {
        list[kind == 1 ? count - 1 - i : i] = kind == 0 ? below(shape_[d]) : start + (i * step);
      }
      selectors.push_back(
          kind == 0 ? Selector{.list = std::make_shared<Shape>(list)}
                    : Selector{.start = list[0], .step = kind == 1 ? -step : step, .count = count});
    }
    for (std::int64_t i = 0; i < checked_product(counts); ++i) {
      Shape coords = unravel(i, counts);
      for (std::size_t d = 0; d < coords.size(); ++d) coords[d] = indices[d][coords[d]];
      expected_.push_back(ravel(coords, shape_));
    }
    return select(array_, selectors);
  }

  [[nodiscard]] std::size_t slot_of(const Region& region, std::int64_t item) const {
    return (region.destination + region.locate(item).destination - destination_.data()) / kItemSize;
  }

  void check_chunk(const TouchedChunk& chunk) {
    Shape stored_shape;
    for (const int d : order_) stored_shape.push_back(chunk.shape[d]);
    const std::int64_t elements = checked_product(chunk.shape).value();
    const Leaf leaf{
        .extent = {.offset = kOffset},
        .item_size = kItemSize,
        .decoded_size = static_cast<std::uint64_t>(elements * kItemSize),
        .regions = chunk_regions(chunk, order_),
        .blosc = {.block_size = static_cast<std::uint32_t>(kItemSize * (1 + below(elements)))}};
    ASSERT_FALSE(leaf.regions.empty());
    for (const Region& region : leaf.regions) {
      Shape sources;
      for (std::int64_t i = 0; i < region.count; ++i) sources.push_back(region.source_of(i));
      ASSERT_TRUE(std::ranges::is_sorted(sources));
      for (std::int64_t at = 0; at <= elements; at += 1 + below(1 + (elements / 32))) {
        ASSERT_EQ(region.count_before(at), std::ranges::lower_bound(sources, at) - sources.begin());
      }
    }
    for (const Region& region : fill_regions(chunk)) {
      for (std::int64_t i = 0; i < region.count; ++i) {
        ASSERT_EQ(region.source_of(i), 0);
        ++filled_.at(slot_of(region, i));
      }
    }
    check_units(chunk, stored_shape, leaf);
  }

  /// Places the array's index of each element, by way of pages or of blocks stored in reverse.
  void check_units(const TouchedChunk& chunk, const Shape& stored_shape, const Leaf& leaf) {
    const std::uint64_t block_size = leaf.blosc.block_size;
    std::vector<ByteRange> blocks(ceil_div(leaf.decoded_size, block_size));
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      blocks[i] = {.offset = blocks.size() - i, .size = 1};
    }
    const bool paged = below(2) == 0;
    const Units cut = paged ? plain_units(leaf, kOffset) : block_units(leaf, blocks);
    std::uint64_t end = 0;
    for (const Unit& unit : cut.units) {
      ASSERT_GE(unit.stored.offset, std::exchange(end, unit.stored.end()));
      const ByteRange stored = paged ? unit.decoded : blocks.at(unit.decoded.offset / block_size);
      ASSERT_EQ(unit.stored, (ByteRange{.offset = kOffset + stored.offset, .size = stored.size}));
      ASSERT_LE(unit.decoded.end(), leaf.decoded_size);
      ASSERT_GT(unit.share_count, 0);
      for (const Share& share : shares_of(cut, unit)) {
        ASSERT_LT(share.first, share.last);
        const Region& region = leaf.regions[share.region];
        for (std::int64_t i = share.first; i < share.last; ++i) {
          const std::uint64_t byte = region.source_of(i) * kItemSize;
          ASSERT_TRUE(byte >= unit.decoded.offset && byte < unit.decoded.end());
          const Shape inside = unravel(region.source_of(i), stored_shape);
          Shape coords = chunk.origin;
          for (std::size_t k = 0; k < order_.size(); ++k) coords[order_[k]] += inside[k];
          ASSERT_EQ(std::exchange(placed_.at(slot_of(region, i)), ravel(coords, shape_)), -1);
        }
      }
    }
  }

  std::mt19937_64 random_;
  std::vector<int> order_;
  Shape shape_;
  std::vector<GridAxis> grid_;
  std::shared_ptr<const Array> array_;
  View view_;
  std::vector<std::uint8_t> destination_;
  /// Per element of the view: its index in the array, by brute force and by the plan, and how often
  /// it would be filled.
  Shape expected_;
  Shape placed_;
  Shape filled_;
};

TEST(PlanRegion, SmallSelectionsOfAnyRankMatchBruteForce) {
  for (unsigned seed = 0; seed < 400 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Case(seed, seed % 5, 9).check();
  }
}

// Long enough for chunks of several pages, and for lists that are split into several regions.
TEST(PlanRegion, LongSelectionsMatchBruteForce) {
  for (unsigned seed = 0; seed < 12 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Case(seed, 1 + (seed % 2), seed % 2 == 0 ? 80'000 : 400).check();
  }
}

}  // namespace
}  // namespace zj::plan_region_test
