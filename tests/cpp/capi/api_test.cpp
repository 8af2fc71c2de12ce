// The promises of zarrjet.h that the Python package, which checks its own arguments, never tests.
#include <gtest/gtest.h>
#include <unistd.h>

#include <array>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <thread>
#include <utility>
#include <vector>

#include "zarrjet.h"

extern "C" zj_status read_row_in_c(const char* path, int64_t row, void* values, zj_error* error);

namespace api_test {
namespace {

using Values = std::vector<std::int16_t>;

/// A group with the array "a": 3 by 4 in chunks of one row, where element (i, j) is 10i + j. The
/// last chunk is absent, and the fill value is -1.
class Api : public testing::Test {
 protected:
  void SetUp() override {
    std::filesystem::create_directories(path);
    std::ofstream(root + "/.zgroup") << R"({"zarr_format": 2})";
    std::ofstream(path + "/.zarray")
        << R"({"zarr_format": 2, "shape": [3, 4], "chunks": [1, 4], "dtype": ">i2", "order": "C",
               "fill_value": -1, "compressor": null, "filters": null})";
    std::ofstream(path + "/0.0").write("\0\0\0\1\0\2\0\3", 8);
    std::ofstream(path + "/1.0").write("\0\12\0\13\0\14\0\15", 8);
    ASSERT_EQ(zj_context_create(&options, &context, &error), ZJ_OK) << error.message;
    ASSERT_EQ(zj_open(path.c_str(), nullptr, &array, &error), ZJ_OK) << error.message;
    ASSERT_EQ(zj_array_select(array, nullptr, 0, &whole, &error), ZJ_OK) << error.message;
  }

  void TearDown() override {
    zj_context_free(context);
    zj_node_free(array);
    zj_view_free(whole);
    std::filesystem::remove_all(root);
  }

  [[nodiscard]] bool says(const std::string& text) const {
    return std::strstr(error.message, text.c_str()) != nullptr;
  }

  /// Reads the view, which it frees.
  Values take(zj_view* view) {
    const zj_view_info& info = *zj_view_get_info(view);
    std::size_t count = 1;
    for (std::size_t d = 0; d < info.ndim; ++d) count *= info.shape[d];
    EXPECT_EQ(zj_read(context, view, &destination, &error), ZJ_OK) << error.message;
    zj_view_free(view);
    return {values.begin(), values.begin() + count};
  }

  const std::string root = testing::TempDir() + "zarrjet-api-" + std::to_string(::getpid());
  const std::string path = root + "/a";
  const Values all{0, 1, 2, 3, 10, 11, 12, 13, -1, -1, -1, -1};
  Values values = Values(12);
  zj_context_options options{.struct_size = sizeof(options), .device = ZJ_DEVICE_CPU, .threads = 2};
  zj_destination destination{
      .struct_size = sizeof(destination), .data = values.data(), .device = ZJ_DEVICE_CPU};
  zj_error error{};
  zj_context* context = nullptr;
  zj_node* array = nullptr;
  zj_view* whole = nullptr;
};

TEST_F(Api, PlainCReadsAnArray) {
  Values row(4);
  ASSERT_EQ(read_row_in_c(path.c_str(), -2, row.data(), &error), ZJ_OK) << error.message;
  EXPECT_EQ(row, (Values{10, 11, 12, 13}));
  EXPECT_EQ(read_row_in_c(path.c_str(), 3, row.data(), &error), ZJ_ERROR_INDEX);
  EXPECT_EQ(read_row_in_c(root.c_str(), 0, row.data(), nullptr), ZJ_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(read_row_in_c((root + "/b").c_str(), 0, row.data(), &error), ZJ_ERROR_NOT_FOUND);
  EXPECT_TRUE(says(root + "/b") && says("zarr.json")) << error.message;
}

TEST_F(Api, AGroupListsAndOpensItsMembersWithItsOptions) {
  const zj_open_options strict{.struct_size = sizeof(strict), .missing = ZJ_MISSING_RAISE};
  zj_node* group = nullptr;
  ASSERT_EQ(zj_open(root.c_str(), &strict, &group, &error), ZJ_OK);
  EXPECT_EQ(zj_node_get_info(group)->array, nullptr);
  std::string names;
  const auto add = [](const char* name, void* user) { *static_cast<std::string*>(user) += name; };
  EXPECT_EQ(zj_group_list(group, add, &names, &error), ZJ_OK);
  EXPECT_EQ(names, "a");

  zj_node* member = nullptr;
  ASSERT_EQ(zj_group_open(group, "a", &member, &error), ZJ_OK);
  zj_node_free(group);
  const zj_array_info& info = *zj_node_get_info(member)->array;
  EXPECT_EQ(std::vector(info.chunks, info.chunks + info.ndim), (std::vector<std::int64_t>{1, 4}));
  EXPECT_EQ(info.data_type.kind, ZJ_KIND_INT);
  zj_view* view = nullptr;
  ASSERT_EQ(zj_array_select(member, nullptr, 0, &view, &error), ZJ_OK);
  zj_node_free(member);
  EXPECT_EQ(zj_read(context, view, &destination, &error), ZJ_ERROR_NOT_FOUND);
  EXPECT_TRUE(says(path + "/2.0")) << error.message;
  zj_view_free(view);
}

TEST_F(Api, ViewsCopyTheirIndicesAndOutliveTheirParts) {
  std::array<std::int64_t, 2> rows{1, -3};
  std::array<std::int64_t, 2> columns{0, 3};
  const std::array<zj_selector, 2> selectors{
      {{.kind = ZJ_SELECT_LIST, .count = 2, .indices = rows.data()},
       {.kind = ZJ_SELECT_INDEX, .start = 2}}};
  const std::array<const std::int64_t*, 2> coordinates{rows.data(), columns.data()};
  const std::int64_t count = 2;
  std::array<zj_view*, 2> parts{};
  ASSERT_EQ(zj_array_select(array, selectors.data(), 2, parts.data(), &error), ZJ_OK);
  ASSERT_EQ(zj_array_points(array, coordinates.data(), 1, &count, &parts[1], &error), ZJ_OK);
  rows = columns = {};
  zj_view* stacked = nullptr;
  zj_view* joined = nullptr;
  ASSERT_EQ(zj_view_stack(parts.data(), 2, -1, &stacked, &error), ZJ_OK);
  ASSERT_EQ(zj_view_concat(parts.data(), 2, 0, &joined, &error), ZJ_OK);
  for (zj_view* part : parts) zj_view_free(part);
  EXPECT_EQ(take(stacked), (Values{12, 10, 2, 3}));
  EXPECT_EQ(take(joined), (Values{12, 2, 10, 3}));
}

TEST_F(Api, PointsAreMaskedByPointsAndSelectedAgain) {
  const std::array<std::int64_t, 4> rows{1, 0, 2, 0};
  const std::array<std::int64_t, 4> columns{0, 0, 3, 2};
  const std::array<const std::int64_t*, 2> coordinates{rows.data(), columns.data()};
  const std::array<std::int64_t, 2> shape{2, 2};
  const std::array<std::int64_t, 3> order{1, 0, 0};
  const std::array<zj_selector, 2> selectors{
      {{.kind = ZJ_SELECT_LIST, .count = 3, .indices = order.data()},
       {.kind = ZJ_SELECT_SLICE, .start = 1, .step = -1, .count = 2}}};
  const Values::value_type other = 99;
  std::array<zj_view*, 3> views{};
  auto& [points, mask, masked] = views;
  zj_view* selected = nullptr;
  ASSERT_EQ(zj_array_points(array, coordinates.data(), 2, shape.data(), &points, &error), ZJ_OK);
  ASSERT_EQ(zj_view_astype(points, ZJ_KIND_BOOL, 1, &mask, &error), ZJ_OK);
  ASSERT_EQ(zj_view_where(points, mask, &other, &masked, &error), ZJ_OK);
  ASSERT_EQ(zj_view_select(masked, selectors.data(), 2, &selected, &error), ZJ_OK);
  for (zj_view* view : views) zj_view_free(view);
  EXPECT_EQ(take(selected), (Values{2, all[11], 99, 10, 99, 10}));
}

TEST_F(Api, ADestinationMayBeMisalignedAndRunBackwards) {
  std::vector<std::uint8_t> bytes(1 + (12 * 3), 0xAA);
  std::vector<std::uint8_t> expected = bytes;
  for (std::size_t i = 0; i < 12; ++i) std::memcpy(&expected[1 + (3 * i)], &all[11 - i], 2);
  const std::array<std::int64_t, 2> strides{-12, -3};
  destination.data = &bytes[1 + (11 * 3)];
  destination.strides = strides.data();
  ASSERT_EQ(zj_read(context, whole, &destination, &error), ZJ_OK) << error.message;
  EXPECT_EQ(bytes, expected);
}

TEST_F(Api, FieldsBeyondStructSizeAreNotRead) {
  options.struct_size = offsetof(zj_context_options, threads);
  options.threads = -1;
  zj_context* older = nullptr;
  ASSERT_EQ(zj_context_create(&options, &older, &error), ZJ_OK) << error.message;
  EXPECT_GE(zj_context_get_info(older)->threads, 1);
  zj_context_free(older);
  options.struct_size = 0;
  EXPECT_EQ(zj_context_create(&options, &older, &error), ZJ_ERROR_INVALID_ARGUMENT);
  EXPECT_TRUE(says("struct_size")) << error.message;
}

TEST_F(Api, BadArgumentsAreStatuses) {
  const auto select = [&](const zj_selector& selector) {
    zj_view* view = nullptr;
    return zj_array_select(array, &selector, 1, &view, &error);
  };
  EXPECT_EQ(select({.kind = 99}), ZJ_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(select({.kind = ZJ_SELECT_LIST, .count = 1}), ZJ_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(select({.kind = ZJ_SELECT_SLICE, .step = 0, .count = 1}), ZJ_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(select({.kind = ZJ_SELECT_SLICE, .step = INT64_MIN, .count = 3}), ZJ_ERROR_INDEX);
  EXPECT_EQ(select({.kind = ZJ_SELECT_INDEX, .start = INT64_MIN}), ZJ_ERROR_INDEX);

  zj_request* request = nullptr;
  EXPECT_EQ(zj_read_async(context, whole, &destination, 1U << 31U, &request, &error),
            ZJ_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(zj_read(nullptr, whole, &destination, &error), ZJ_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(zj_read(context, nullptr, &destination, &error), ZJ_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(zj_read(context, whole, nullptr, &error), ZJ_ERROR_INVALID_ARGUMENT);
  destination.device = 0;
  EXPECT_EQ(zj_read(context, whole, &destination, &error), ZJ_ERROR_INVALID_ARGUMENT);
  destination = {.struct_size = sizeof(destination), .device = ZJ_DEVICE_CPU};
  EXPECT_EQ(zj_read(context, whole, &destination, &error), ZJ_ERROR_INVALID_ARGUMENT);
}

TEST_F(Api, ALongMessageKeepsItsStoreAndItsCause) {
  std::string deep = root;
  while (deep.size() < sizeof(error.message) + 100) deep += "/nothing";
  zj_node* node = nullptr;
  EXPECT_EQ(zj_open(deep.c_str(), nullptr, &node, &error), ZJ_ERROR_NOT_FOUND);
  EXPECT_LT(::strnlen(error.message, sizeof(error.message)), sizeof(error.message));
  EXPECT_TRUE(says(root) && says("no such directory")) << error.message;
}

TEST_F(Api, ARequestOutlivesItsViewAndItsContext) {
  zj_request* request = nullptr;
  ASSERT_EQ(zj_read_async(context, whole, &destination, 0, &request, &error), ZJ_OK);
  zj_view_free(std::exchange(whole, nullptr));
  zj_node_free(std::exchange(array, nullptr));
  EXPECT_EQ(zj_context_flush(context, &error), ZJ_OK);
  EXPECT_TRUE(zj_request_wait(request, 0));
  zj_context_free(std::exchange(context, nullptr));
  EXPECT_FALSE(zj_request_cancel(request));
  EXPECT_EQ(zj_request_result(request, &error), ZJ_OK);
  EXPECT_EQ(values, all);
  zj_request_free(request);
}

TEST_F(Api, AWriteConvertsItsSourceAndNeedsAWritableArray) {
  std::array<double, 4> row{1.5, -2, 1e4, 4};
  const std::array<std::int64_t, 2> strides{0, sizeof(double)};
  zj_source source{.struct_size = sizeof(source),
                   .data = row.data(),
                   .device = ZJ_DEVICE_CPU,
                   .strides = strides.data(),
                   .kind = ZJ_KIND_FLOAT,
                   .size = sizeof(double)};
  EXPECT_EQ(zj_write(context, whole, &source, &error), ZJ_ERROR_READ_ONLY);

  const zj_open_options writing{.struct_size = sizeof(writing), .writable = 1};
  zj_node_free(std::exchange(array, nullptr));
  ASSERT_EQ(zj_open(path.c_str(), &writing, &array, &error), ZJ_OK) << error.message;
  zj_view* target = nullptr;
  ASSERT_EQ(zj_array_select(array, nullptr, 0, &target, &error), ZJ_OK);
  EXPECT_EQ(zj_write(context, target, &source, &error), ZJ_OK) << error.message;
  row[2] = 1e40;
  EXPECT_EQ(zj_write(context, target, &source, &error), ZJ_ERROR_INVALID_ARGUMENT);
  source.size = 3;
  EXPECT_NE(zj_write(context, target, &source, &error), ZJ_OK);
  source.size = 0;
  source.data = nullptr;
  EXPECT_EQ(zj_write(context, target, &source, &error), ZJ_ERROR_INVALID_ARGUMENT);
  const zj_selector none{.kind = ZJ_SELECT_SLICE, .step = 1, .count = 0};
  zj_view* empty = nullptr;
  ASSERT_EQ(zj_view_select(target, &none, 1, &empty, &error), ZJ_OK);
  EXPECT_EQ(zj_write(context, empty, &source, &error), ZJ_OK) << error.message;
  zj_view_free(empty);
  EXPECT_EQ(take(target), (Values{1, -2, 10000, 4, 1, -2, 10000, 4, 1, -2, 10000, 4}));
}

TEST_F(Api, AStructThatTheLibraryFillsMayBeOlderOrNewer) {
  zj_file* file = nullptr;
  ASSERT_EQ(zj_file_open((path + "/0.0").c_str(), "r", ZJ_COMPAT_ON, &file, &error), ZJ_OK);
  struct {
    zj_file_stats known;
    std::uint64_t later;
  } newer{{.struct_size = offsetof(zj_file_stats, bytes_host), .bytes_pinned = 7, .bytes_host = 7},
          7};
  EXPECT_EQ(zj_file_get_stats(file, &newer.known, &error), ZJ_OK);
  EXPECT_TRUE(newer.known.bytes_pinned == 0 && newer.known.bytes_host == 7 && newer.later == 7);
  newer.known.struct_size = sizeof newer;
  EXPECT_EQ(zj_file_get_stats(file, &newer.known, &error), ZJ_OK);
  EXPECT_TRUE(newer.known.bytes_host == 0 && newer.later == 0);
  newer.known.struct_size = 0;
  EXPECT_EQ(zj_file_get_stats(file, &newer.known, &error), ZJ_ERROR_INVALID_ARGUMENT);
  zj_file_free(file);
}

TEST_F(Api, ThreadsWriteRowsOfOneShardOnBothBackends) {
  constexpr std::int64_t kRows = 24;
  zj_node* shard = nullptr;
  ASSERT_EQ(
      zj_create(
          (root + "/shard").c_str(),
          R"({"shape": [24, 1], "dtype": "<i2", "chunks": [4, 1], "shards": [24, 1], "compressors": "zstd"})",
          ZJ_EXISTING_FAIL, nullptr, &shard, &error),
      ZJ_OK)
      << error.message;
  // NOLINTBEGIN(concurrency-mt-unsafe): no other thread reads the environment
  ::setenv("ZARRJET_EMULATE_GPU", "1", 1);
  options.encoder = ZJ_ENCODER_NVCOMP;
  zj_context* emulated = nullptr;
  const zj_status created = zj_context_create(&options, &emulated, &error);
  ::unsetenv("ZARRJET_EMULATE_GPU");
  // NOLINTEND(concurrency-mt-unsafe)
  ASSERT_EQ(created, ZJ_OK) << error.message;

  const auto write_row = [&](zj_context* through, std::int64_t row, std::int16_t value) {
    const zj_selector index{.kind = ZJ_SELECT_INDEX, .start = row};
    const zj_source source{.struct_size = sizeof(source), .data = &value, .device = ZJ_DEVICE_CPU};
    zj_view* target = nullptr;
    zj_request* request = nullptr;
    zj_array_select(shard, &index, 1, &target, nullptr);
    EXPECT_EQ(zj_write_async(through, target, &source, &request, nullptr), ZJ_OK);
    zj_view_free(target);
    zj_request_free(request);  // it waits, and does not cancel
  };
  Values expected(kRows);
  std::vector<std::jthread> threads;
  for (std::int64_t row = 0; row < kRows; ++row) {
    expected[row] = static_cast<std::int16_t>(100 + row);
    threads.emplace_back(write_row, row % 2 == 0 ? context : emulated, row, expected[row]);
  }
  threads.clear();
  EXPECT_EQ(zj_context_flush(context, &error), ZJ_OK) << error.message;
  EXPECT_EQ(zj_context_close(emulated, &error), ZJ_OK) << error.message;
  zj_context_free(emulated);

  values.resize(kRows);
  destination.data = values.data();
  zj_view* all_rows = nullptr;
  ASSERT_EQ(zj_array_select(shard, nullptr, 0, &all_rows, &error), ZJ_OK);
  zj_node_free(shard);
  EXPECT_EQ(take(all_rows), expected);
}

TEST_F(Api, AClosedContextRefusesReadsAndKeepsItsCounters) {
  ASSERT_EQ(zj_read(context, whole, &destination, &error), ZJ_OK);
  EXPECT_EQ(zj_context_close(context, &error), ZJ_OK);
  EXPECT_EQ(zj_context_close(context, &error), ZJ_OK);
  EXPECT_EQ(zj_read(context, whole, &destination, &error), ZJ_ERROR_INVALID_ARGUMENT);
  EXPECT_TRUE(says("closed")) << error.message;

  std::array<zj_stat, 2> stats{};
  EXPECT_GT(zj_context_get_stats(context, stats.data(), 1), 1);
  EXPECT_STREQ(stats[0].name, "bytes_read");
  EXPECT_EQ(stats[0].value, 16);
  EXPECT_EQ(stats[1].name, nullptr);
}

TEST_F(Api, NormalizesAlongOneAxisOrSeveral) {
  const std::array<double, 4> means{0, 1, 2, 3};
  const std::array<double, 4> deviations{1, 1, 1, 0.5};
  zj_view* view = nullptr;
  ASSERT_EQ(
      zj_view_normalize(whole, means.data(), deviations.data(), 4, -1, nullptr, &view, &error),
      ZJ_OK);
  zj_view* rounded = nullptr;
  ASSERT_EQ(zj_view_astype(view, ZJ_KIND_INT, 2, &rounded, &error), ZJ_OK);
  zj_view_free(view);
  EXPECT_EQ(take(rounded), (Values{0, 0, 0, 0, 10, 10, 10, 20, -1, -2, -3, -8}));

  EXPECT_EQ(zj_view_normalize(whole, means.data(), deviations.data(), 4, 0, nullptr, &view, &error),
            ZJ_ERROR_INVALID_ARGUMENT);
  const std::array<std::int64_t, 2> row{1, 4};
  const std::array<std::int64_t, 2> square{2, 2};
  EXPECT_EQ(zj_view_normalize_broadcast(whole, means.data(), row.data(), deviations.data(),
                                        square.data(), nullptr, &view, &error),
            ZJ_ERROR_INVALID_ARGUMENT);
  EXPECT_TRUE(says("deviation has shape (2, 2)")) << error.message;
}

TEST_F(Api, AViewCopiesHostMemoryThatHasNoGaps) {
  Values memory{1, 2, 3, 4, 5, 6};
  const std::array<std::int64_t, 2> shape{3, 2};
  std::array<std::int64_t, 2> strides{2, 6};
  zj_source source{.struct_size = sizeof(zj_source),
                   .data = memory.data(),
                   .device = ZJ_DEVICE_CPU,
                   .strides = strides.data(),
                   .kind = ZJ_KIND_INT,
                   .size = 2};
  zj_view* view = nullptr;
  const auto make = [&] {
    return zj_view_from_memory(context, &source, 2, shape.data(), &view, &error);
  };
  ASSERT_EQ(make(), ZJ_OK) << error.message;
  memory.front() = 9;
  EXPECT_EQ(take(view), (Values{1, 4, 2, 5, 3, 6}));

  strides = {4, -2};
  EXPECT_EQ(make(), ZJ_ERROR_INVALID_ARGUMENT);
  EXPECT_TRUE(says("side by side")) << error.message;
  source.size = 0;
  EXPECT_EQ(make(), ZJ_ERROR_UNSUPPORTED);
}

TEST_F(Api, CropsCheckTheirTables) {
  const std::array<std::int64_t, 4> starts{1, 2, 0, 0};
  std::array<std::int64_t, 2> lengths{ZJ_CROP_INDEX, 2};
  zj_view* view = nullptr;
  const auto crop = [&](std::size_t count, const std::int64_t* given) {
    return zj_view_crops(whole, count, 2, given, lengths.data(), nullptr, &view, &error);
  };
  ASSERT_EQ(crop(2, starts.data()), ZJ_OK) << error.message;
  EXPECT_EQ(take(view), (Values{12, 13, 0, 1}));
  EXPECT_EQ(crop(2, nullptr), ZJ_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(crop(SIZE_MAX, starts.data()), ZJ_ERROR_INVALID_ARGUMENT);
  lengths.back() = -2;
  EXPECT_EQ(crop(2, starts.data()), ZJ_ERROR_INVALID_ARGUMENT);
}

}  // namespace
}  // namespace api_test
