// The engine over a store that answers late, out of order or not at all, on both backends.
#include <blosc.h>
#include <gtest/gtest.h>
#include <sys/resource.h>
#include <zstd.h>

#include <cstring>
#include <list>

#include "read/engine.hpp"
#include "read/gpu/wave_backend.hpp"
#include "read/host/backend.hpp"
#include "support/emulated_gpu.hpp"
#include "support/fake_store.hpp"
#include "view/conversion.hpp"

namespace zj::engine_store_test {
namespace {

using Data = FakeStore::Data;
using Call = FakeStore::Call;

constexpr std::int64_t kColumns = 1024;
constexpr std::int64_t kBlockRows = 4;
constexpr std::uint32_t kFill = 7;
constexpr std::size_t kBudget = 16 * kMiB;
/// Seconds for what must happen, and for what must not.
constexpr double kLong = 20;
constexpr double kShort = 0.05;

enum class Packing : std::uint8_t { plain, zstd, blosc };

/// An array of uint32 whose chunks are whole rows. Each value is its position plus `salt`.
struct Spec {
  Packing packing = Packing::blosc;
  std::int64_t chunks = 4;
  std::int64_t chunk_rows = 64;
  /// If set, the chunks are shards, and each inner chunk is this many elements of one row.
  std::int64_t inner = 0;
  std::uint32_t salt = 0;
};

std::string key_of(std::int64_t chunk) { return "c/" + std::to_string(chunk) + "/0"; }

Data pack(Packing packing, std::int64_t first, std::int64_t count) {
  std::vector<std::uint32_t> values(count);
  for (auto& value : values) value = first++;
  const std::size_t size = 4 * values.size();
  Data data(size + 1024);
  if (packing == Packing::blosc) {
    data.resize(blosc_compress_ctx(1, BLOSC_SHUFFLE, 4, size, values.data(), data.data(),
                                   data.size(), "zstd", 4 * kBlockRows * kColumns, 1));
  } else if (packing == Packing::zstd) {
    data.resize(ZSTD_compress(data.data(), data.size(), values.data(), size, 1));
  } else {
    data.resize(size);
    std::memcpy(data.data(), values.data(), size);
  }
  return data;
}

Data encode(const Spec& spec, std::int64_t chunk) {
  const std::int64_t count = spec.chunk_rows * kColumns;
  const std::int64_t first = (chunk * count) + spec.salt;
  if (spec.inner == 0) return pack(spec.packing, first, count);
  Data shard;
  std::vector<ByteRange> index(count / spec.inner);
  // The salt also moves the inner chunks, but leaves the size of a plain shard as it is.
  for (std::size_t k = 0; k < index.size(); ++k) {
    const std::size_t i = (k + spec.salt) % index.size();
    const Data inner = pack(spec.packing, first + (i * spec.inner), spec.inner);
    index[i] = {.offset = shard.size(), .size = inner.size()};
    shard.insert(shard.end(), inner.begin(), inner.end());
  }
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(index.data());
  shard.insert(shard.end(), bytes, bytes + (16 * index.size()));
  return shard;
}

std::string metadata_of(const Spec& spec) {
  const auto pair = [](std::int64_t rows, std::int64_t columns) {
    return '[' + std::to_string(rows) + ',' + std::to_string(columns) + ']';
  };
  const std::string bytes = R"({"name": "bytes", "configuration": {"endian": "little"}})";
  std::string codecs = bytes;
  if (spec.packing == Packing::zstd) codecs += R"(, {"name": "zstd", "configuration": {}})";
  if (spec.packing == Packing::blosc) codecs += R"(, {"name": "blosc", "configuration": {}})";
  if (spec.inner != 0) {
    codecs = R"({"name": "sharding_indexed", "configuration": {"chunk_shape": )" +
             pair(1, spec.inner) + R"(, "codecs": [)" + codecs + R"(], "index_codecs": [)" + bytes +
             "]}}";
  }
  return R"({"zarr_format": 3, "node_type": "array", "data_type": "uint32", "fill_value": 7,
             "chunk_key_encoding": "default", "shape": )" +
         pair(spec.chunks * spec.chunk_rows, kColumns) +
         R"(, "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": )" +
         pair(spec.chunk_rows, kColumns) + R"(}}, "codecs": [)" + codecs + "]}";
}

bool is_open(const Call& call) { return call.ranges.empty(); }
bool is_read(const Call& call) { return !is_open(call); }

/// How often each byte of a value of `size` bytes was asked for.
Data coverage(const std::vector<Call>& calls, std::size_t size) {
  Data counts(size);
  for (const Call& call : calls) {
    for (const ByteRange& range : call.ranges) {
      for (auto at = range.offset; at < range.end(); ++at) ++counts.at(at);
    }
  }
  return counts;
}

struct Read {
  std::vector<std::uint32_t> values;
  /// Before the salt.
  std::vector<std::uint32_t> expected;
  std::shared_ptr<Request> request;

  [[nodiscard]] testing::AssertionResult is_right(std::uint32_t salt = 0) const {
    if (!request->wait(kLong)) return testing::AssertionFailure() << "the read hangs";
    request->result();
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (values[i] == expected[i] + salt) continue;
      return testing::AssertionFailure() << "element " << i << " is " << values[i];
    }
    return testing::AssertionSuccess();
  }

  [[nodiscard]] testing::AssertionResult fails(ErrorCode code, const std::string& text) const {
    if (!request->wait(kLong)) return testing::AssertionFailure() << "the read hangs";
    try {
      request->result();
    } catch (const Error& error) {
      const bool right = error.code() == code && std::string(error.what()).starts_with(text);
      return testing::AssertionResult(right) << error.what();
    }
    return testing::AssertionFailure() << "the read succeeded";
  }
};

/// The parameter says whether reads go through the emulated GPU.
class EngineStore : public testing::TestWithParam<bool> {
 protected:
  void SetUp() override { start_engine(1); }
  void TearDown() override { store->release(); }

  void start_engine(std::size_t threads) {
    Budget budget({.host = kBudget, .device = kBudget, .has_device = true});
    budget.pageable = kBudget / 4;
    budget.tables = budget.wave_tables = kMiB;
    budget.initial_reads = 2 * kMiB;
    const auto host = [this](WorkQueue&, Arena& memory) {
      return make_host_backend(memory, stats);
    };
    const std::shared_ptr<Device> gpu = open_emulated_gpu().device;
    const auto device = [=, this](WorkQueue& work_queue, Arena& memory) {
      return make_wave_backend(gpu,
                               {.decoder = Decoder::nvcomp, .threads = threads, .budget = budget},
                               work_queue, memory, stats);
    };
    engine.emplace(
        EngineOptions{
            .threads = threads, .budget = budget, .host = host, .device = device, .gpu = gpu.get()},
        stats);
  }

  /// Replaces the array. Its first `stored` chunks are written.
  void create(const Spec& spec, std::int64_t stored = INT64_MAX) {
    for (std::int64_t i = 0; i < std::min(spec.chunks, stored); ++i) {
      store->put(key_of(i), encode(spec, i));
    }
    const auto document = [&](const std::string& name) {
      return name == "zarr.json" ? std::optional(metadata_of(spec)) : std::nullopt;
    };
    const auto metadata = load_node(document, false)->array;
    array = std::make_shared<const Array>(Array{
        .metadata = metadata, .chain = CodecChain(*metadata), .store = store, .serial = ++serial});
  }

  /// Starts to read `rows`, `copies` times over, as parts of one view.
  Read& read(const Selector& rows, const Selector& columns = {.count = kColumns}, int copies = 1) {
    Read& started = reads.emplace_back();
    for (std::int64_t i = 0; i < copies * rows.count; ++i) {
      const std::int64_t row = rows.start + (i % rows.count * rows.step);
      for (std::int64_t j = 0; j < columns.count; ++j) {
        started.expected.push_back((row * kColumns) + columns.start + (j * columns.step));
      }
    }
    const View part = select(array, {rows, columns});
    const std::vector parts(copies, &part);
    start(concat(parts, 0), started);
    return started;
  }

  /// Starts to read the first `rows`, with 0 in the columns that `mask` has false: every 256th.
  Read& read_masked(std::int64_t rows, View mask) {
    Read& started = reads.emplace_back();
    for (std::uint32_t i = 0; i < rows * kColumns; ++i) {
      started.expected.push_back(i % 256 != 0 ? i : 0);
    }
    const std::array<std::uint8_t, 4> zero{};
    start(where(select(array, {{.count = rows}}), std::make_shared<const View>(std::move(mask)),
                zero),
          started);
    return started;
  }

  /// The low bytes of one of the array's rows.
  [[nodiscard]] View stored_mask(std::int64_t row) const {
    return astype(astype(select(array, {{.start = row}}), Kind::unsigned_integer, 1), Kind::boolean,
                  1);
  }

  void start(View view, Read& into) {
    into.values.assign(into.expected.size(), UINT32_MAX);
    const Destination destination{.data = reinterpret_cast<std::uint8_t*>(into.values.data()),
                                  .strides = {4 * view.shape[1], 4},
                                  .on_device = GetParam()};
    into.request =
        engine->submit(std::make_shared<const View>(std::move(view)), destination, false);
  }

  // The engine comes last, since it uses the rest until it is destroyed.
  std::shared_ptr<FakeStore> store = std::make_shared<FakeStore>();
  std::shared_ptr<const Array> array;
  std::uint64_t serial = 0;
  std::list<Read> reads;
  Stats stats;
  std::optional<Engine> engine;
};

TEST_P(EngineStore, ValuesAreRightInWhateverOrderTheStoreAnswers) {
  start_engine(3);
  for (const Packing packing : {Packing::plain, Packing::zstd, Packing::blosc}) {
    for (const std::int64_t inner : {0, 512}) {
      SCOPED_TRACE(metadata_of({.packing = packing, .inner = inner}));
      create({.packing = packing, .inner = inner});
      const Read& whole = read({.count = 256});
      const Read& crop = read({.start = 250, .step = -7, .count = 33}, {.start = 500, .count = 30});
      EXPECT_TRUE(whole.is_right());
      EXPECT_TRUE(crop.is_right());
    }
  }
  EXPECT_EQ(GetParam() ? stats.bytes_decoded_cpu : stats.bytes_decoded_gpu, 0);
}

TEST_P(EngineStore, AbsentChunksHoldTheFillValue) {
  create({}, 1);
  Read& half = read({.start = 63, .count = 2});
  std::fill(half.expected.begin() + kColumns, half.expected.end(), kFill);
  EXPECT_TRUE(half.is_right());
}

TEST_P(EngineStore, AMaskedElementIsWrittenOnce) {
  create({.packing = Packing::plain});
  const auto before = emulated_placements();
  EXPECT_TRUE(read_masked(100, stored_mask(200)).is_right());
  // The mask's one row goes into a table.
  EXPECT_EQ(emulated_placements() - before, GetParam() ? 101 * kColumns : 0);

  Data bytes(kColumns);
  for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = i % 256 != 0 ? 1 : 0;
  const auto document = [](const std::string& name) -> std::optional<std::string> {
    if (name != "zarr.json") return std::nullopt;
    return R"({"zarr_format": 3, "node_type": "array", "data_type": "bool", "fill_value": true,
               "shape": [1024], "chunk_key_encoding": "default", "codecs": ["bytes"],
               "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": [1024]}}})";
  };
  const auto metadata = load_node(document, false)->array;
  const View resident = select(
      std::make_shared<const Array>(Array{
          .metadata = metadata, .chain = CodecChain(*metadata), .device_values = bytes.data()}),
      {});
  if (!GetParam()) {
    EXPECT_THROW(read_masked(100, resident), Error);
    return;
  }
  EXPECT_TRUE(read_masked(100, resident).is_right());
  EXPECT_EQ(emulated_placements() - before, 201 * kColumns);
}

TEST_P(EngineStore, AReadThatIsCancelledInItsMaskWritesNothing) {
  create({.packing = Packing::zstd});
  store->hold([](const Call& call) { return call.key == key_of(3); });
  const Read& masked = read_masked(64, stored_mask(200));
  ASSERT_TRUE(store->wait_until_held(1));
  masked.request->cancel();
  store->release();
  EXPECT_TRUE(masked.fails(ErrorCode::cancelled, "the read was cancelled"));
  EXPECT_EQ(std::ranges::count(masked.values, UINT32_MAX), 64 * kColumns);
  EXPECT_TRUE(read_masked(64, stored_mask(200)).is_right());
}

TEST_P(EngineStore, OneWorkerKeepsManyCallsInFlight) {
  create({.packing = Packing::zstd, .chunks = 64, .chunk_rows = 4});
  for (const auto filter : {is_open, is_read}) {
    store->hold(filter);
    const Read& whole = read({.count = 256});
    EXPECT_TRUE(store->wait_until_held(32));
    store->release();
    EXPECT_TRUE(whole.is_right());
  }
}

TEST_P(EngineStore, AHeldReadBlocksNoOther) {
  create({.packing = Packing::zstd});
  for (const auto filter : {is_open, is_read}) {
    store->hold([=](const Call& call) { return call.key == key_of(0) && filter(call); });
    const Read& held = read({.count = 128});
    ASSERT_TRUE(store->wait_until_held(1));
    EXPECT_TRUE(read({.start = 64, .count = 192}).is_right());
    EXPECT_FALSE(held.request->wait(0));
    store->release();
    EXPECT_TRUE(held.is_right());
  }
}

TEST_P(EngineStore, AFailureInAnyRoundNamesTheKeyAndSparesTheEngine) {
  const Spec spec{.chunk_rows = 2, .inner = kColumns};
  create(spec);
  // One inner chunk takes a chain of calls: the open, the shard index, a Blosc table and a block.
  ASSERT_TRUE(read({.start = 4}).is_right());
  const int rounds = static_cast<int>(store->take_calls().size());
  ASSERT_GE(rounds, 3);
  for (int round = 0; round < rounds; ++round) {
    create(spec);
    store->fail_on([left = round](const Call&) mutable { return left-- == 0; });
    EXPECT_TRUE(read({.start = 4}).fails(ErrorCode::store, "fake/c/2/0: the line is down"));
    EXPECT_TRUE(read({.count = 8}).is_right());
  }
}

TEST_P(EngineStore, ATruncatedChunkNamesTheKey) {
  for (const Spec& spec : {Spec{.packing = Packing::plain}, Spec{.packing = Packing::zstd}, Spec{},
                           Spec{.inner = 512}}) {
    create(spec);
    Data data = encode(spec, 1);
    data.pop_back();
    store->put(key_of(1), data);
    EXPECT_TRUE(read({.count = 256}).fails(ErrorCode::corrupt_chunk, "fake/c/1/0: "));
    EXPECT_TRUE(read({.start = 128, .count = 128}).is_right());
  }
}

TEST_P(EngineStore, ACancelledReadEndsOnlyWhenTheStoreHasLetGoOfItsMemory) {
  create({.packing = Packing::zstd});
  store->hold(is_read);
  const Read& cancelled = read({.count = 256});
  ASSERT_TRUE(store->wait_until_held(1));
  EXPECT_TRUE(cancelled.request->cancel());
  engine->drop_stopped();
  EXPECT_FALSE(cancelled.request->wait(kShort));
  store->release();
  EXPECT_TRUE(cancelled.fails(ErrorCode::cancelled, ""));
  EXPECT_EQ(cancelled.values, std::vector(cancelled.values.size(), UINT32_MAX));
  EXPECT_TRUE(read({.count = 256}).is_right());
}

TEST_P(EngineStore, CancellingAtAnyMomentLeavesOtherReadsAlone) {
  start_engine(3);
  create({.chunk_rows = 8, .inner = 512});
  for (int delay = 0; delay < 40; ++delay) {
    const Read& cancelled = read({.count = 32});
    const Read& other = read({.count = 32}, {.count = 8});
    std::this_thread::sleep_for(std::chrono::microseconds(100 * delay));
    const bool in_time = cancelled.request->cancel();
    engine->drop_stopped();
    ASSERT_TRUE(in_time ? cancelled.fails(ErrorCode::cancelled, "") : cancelled.is_right());
    ASSERT_TRUE(other.is_right());
  }
}

TEST_P(EngineStore, CloseCancelsReadsAndWaitsForTheStore) {
  create({});
  store->hold(is_read);
  const Read& held = read({.count = 256});
  ASSERT_TRUE(store->wait_until_held(1));
  const std::jthread releaser([&] {
    while (!held.request->failed()) std::this_thread::yield();
    EXPECT_FALSE(held.request->wait(kShort));
    store->release();
  });
  engine->close();
  EXPECT_TRUE(held.request->wait(0));
  EXPECT_TRUE(held.fails(ErrorCode::cancelled, ""));
  EXPECT_THROW(read({}), Error);
}

TEST_P(EngineStore, OpenObjectsStayWellBelowTheDescriptorLimit) {
  rlimit usual{};
  ASSERT_EQ(::getrlimit(RLIMIT_NOFILE, &usual), 0);
  const rlimit low{.rlim_cur = 64, .rlim_max = usual.rlim_max};
  ASSERT_EQ(::setrlimit(RLIMIT_NOFILE, &low), 0);
  start_engine(2);
  ASSERT_EQ(::setrlimit(RLIMIT_NOFILE, &usual), 0);

  create({.chunks = 200, .chunk_rows = 1, .inner = 512});
  for (int i = 0; i < 3; ++i) read({.count = 200}, {.start = 510, .count = 4});
  for (const Read& each : reads) EXPECT_TRUE(each.is_right());
  EXPECT_LE(store->most_open_objects(), low.rlim_cur / 2);
  engine.reset();
  EXPECT_EQ(store->open_objects(), 0);
}

TEST_P(EngineStore, AReadLargerThanTheBudgetStaysInsideIt) {
  create({.packing = Packing::plain, .chunks = 5, .chunk_rows = 1024});
  store->hold(is_read);
  const Read& sparse = read({.count = 5 * 1024}, {.step = kColumns - 1, .count = 2});
  ASSERT_TRUE(store->wait_until_held(1));
  EXPECT_FALSE(sparse.request->wait(kShort));
  store->release();
  EXPECT_TRUE(sparse.is_right());
  EXPECT_GT(stats.bytes_read, kBudget);
  EXPECT_LE(stats.host_memory.peak(), (kBudget / 4) + kMiB);
  EXPECT_LE(stats.gpu_memory.peak(), kBudget);
}

TEST_P(EngineStore, ATableIsCachedOnlyForItsVersion) {
  for (Spec spec : {Spec{}, Spec{.packing = Packing::plain, .inner = 512}}) {
    create(spec);
    EXPECT_TRUE(read({.start = 40}).is_right());
    const std::size_t first_calls = store->take_calls().size();
    const std::uint64_t before = stats.bytes_from_cache;
    EXPECT_TRUE(read({.start = 40}).is_right());
    EXPECT_LT(store->take_calls().size(), first_calls);
    const std::uint64_t cached = stats.bytes_from_cache;
    EXPECT_GT(cached, before);

    spec.salt = 12345;
    store->put(key_of(0), encode(spec, 0));
    EXPECT_TRUE(read({.start = 40}).is_right(spec.salt));
    EXPECT_EQ(stats.bytes_from_cache, cached);
    store->take_calls();
  }
}

TEST_P(EngineStore, ATableWithoutAVersionIsNeverCached) {
  store->hide_versions();
  Spec spec{.packing = Packing::plain, .inner = 512};
  create(spec);
  for (; spec.salt < 2; ++spec.salt) {
    store->put(key_of(0), encode(spec, 0));
    EXPECT_TRUE(read({.start = 40}).is_right(spec.salt));
  }
  EXPECT_EQ(stats.bytes_from_cache, 0);
}

TEST_P(EngineStore, OnlyTheTableAndTheTouchedBlocksAreFetchedAndEachOnce) {
  create({});
  const Data chunk = encode({}, 1);
  const auto start_of = [&](int block) { return load_le<std::uint32_t>(&chunk[16 + (4 * block)]); };
  Data wanted(chunk.size());
  std::fill_n(wanted.begin(), start_of(0), 1);
  for (const int block : {2, 9}) {
    std::fill(wanted.begin() + start_of(block), wanted.begin() + start_of(block + 1), 1);
  }
  const Selector rows{.start = 64 + (2 * kBlockRows), .step = 7 * kBlockRows, .count = 2};
  EXPECT_TRUE(read(rows, {.start = 5, .count = 100}, 3).is_right());
  const auto calls = store->take_calls();
  EXPECT_EQ(std::ranges::count_if(calls, is_open), 1);
  EXPECT_EQ(coverage(calls, chunk.size()), wanted);
  EXPECT_EQ(stats.bytes_read, std::ranges::count(wanted, 1));
  EXPECT_EQ(stats.bytes_decoded_cpu + stats.bytes_decoded_gpu, 2 * kBlockRows * kColumns * 4);
}

TEST_P(EngineStore, OnlyTheIndexAndTheTouchedInnerChunksAreFetchedAndEachOnce) {
  const Spec spec{.packing = Packing::zstd, .inner = 256};
  create(spec);
  const Data shard = encode(spec, 0);
  std::vector<ByteRange> index(64 * 4);
  const std::size_t index_start = shard.size() - (16 * index.size());
  std::memcpy(index.data(), &shard[index_start], 16 * index.size());
  Data wanted(index_start);
  wanted.resize(shard.size(), 1);
  for (const int i : {(3 * 4) + 1, (3 * 4) + 2, (50 * 4) + 1, (50 * 4) + 2}) {
    std::fill_n(wanted.begin() + index[i].offset, index[i].size, 1);
  }
  EXPECT_TRUE(
      read({.start = 3, .step = 47, .count = 2}, {.start = 500, .count = 20}, 3).is_right());
  EXPECT_EQ(coverage(store->take_calls(), shard.size()), wanted);
  EXPECT_EQ(stats.bytes_decoded_cpu + stats.bytes_decoded_gpu, 4 * spec.inner * 4);
}

TEST_P(EngineStore, PlanningPausesWhileTheTablesOfInnerChunksAreAwaited) {
  const Spec spec{.chunks = 32, .chunk_rows = 2048, .inner = kColumns};
  create(spec, 0);
  const Data shard = encode(spec, 0);
  for (std::int64_t i = 0; i < spec.chunks; ++i) store->put(key_of(i), shard);
  store->hold([size = shard.size()](const Call& call) {
    return is_read(call) && call.ranges.back().end() != size;
  });
  const Read& column = read({.count = spec.chunks * spec.chunk_rows}, {});
  ASSERT_TRUE(store->wait_until_held(1));
  EXPECT_FALSE(store->wait_until_held(spec.chunks * spec.chunk_rows / 2, std::chrono::seconds(1)));
  column.request->cancel();
}

TEST_P(EngineStore, AFailedReadDoesNotWaitForMemoryThatAnotherHolds) {
  create({.packing = Packing::plain, .chunks = 4, .chunk_rows = 1024});
  const Selector edges{.step = kColumns - 1, .count = 2};
  // A read does wait for its own requests, so only the first one's are held.
  store->hold([](const Call& call) { return is_read(call) && call.key < key_of(2); });
  const Read& held = read({.count = 2048}, edges);
  ASSERT_TRUE(store->wait_until_held(3));
  store->fail_on([opens = 0](const Call& call) mutable {
    return is_open(call) && call.key >= key_of(2) && ++opens == 2;
  });
  EXPECT_TRUE(read({.start = 2048, .count = 2048}, edges).fails(ErrorCode::store, "fake/c/"));
  store->release();
  EXPECT_TRUE(held.is_right());
}

INSTANTIATE_TEST_SUITE_P(, EngineStore, testing::Bool(),
                         [](const auto& test) { return test.param ? "emulated_gpu" : "host"; });

}  // namespace
}  // namespace zj::engine_store_test
