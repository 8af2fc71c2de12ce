#include <fstream>
#include <set>

#include "support/array_fixture.hpp"
#include "support/http_server.hpp"

namespace zj::stored_chunks_test {
namespace {

using Keys = std::multiset<std::string>;

Keys keys_of(const zarrjet::ChunkList& list) {
  Keys keys;
  for (std::int64_t i = 0; i < list.info().count; ++i) keys.insert(list.at(i).key);
  return keys;
}

class ChunkLists : public ArrayFixture {
 protected:
  void touch(const Keys& keys) const {
    for (const std::string& key : keys) {
      std::filesystem::create_directories((root / key).parent_path());
      std::ofstream(root / key) << "";
    }
  }

  [[nodiscard]] zarrjet::Node create() const {
    return zarrjet::create(root, R"({"shape": [25, 4], "chunks": [10, 2], "dtype": "<i4"})");
  }
};

TEST_P(ChunkLists, HoldOnlyTheKeysOfTheGrid) {
  const auto array = create();
  touch({"c/2/1", "c/2/2", "c/3/0", "c/01/0", "c/0/x", "c.0.0", "notes/0/0"});
  const auto list = array.list_chunks();
  ASSERT_EQ(keys_of(list), Keys{"c/2/1"});
  EXPECT_TRUE(list.info().listed);
  EXPECT_EQ(list.at(0).starts, (std::vector<std::int64_t>{20, 2}));
  EXPECT_EQ(list.at(0).stops, (std::vector<std::int64_t>{25, 4}));
  EXPECT_THROW(std::ignore = list.at(1), zarrjet::Error);
  touch({"c/0/0", "c/0/1", "c/1/0"});
  EXPECT_EQ(array.list_chunks(1).info().count, 2);
}

TEST_P(ChunkLists, HoldAllThatCannotBeListed) {
  const auto array = create();
  touch({"c/0", "c/1/1"});
  std::filesystem::create_symlink("nowhere", root / "c/2");
  EXPECT_EQ(keys_of(array.list_chunks()), (Keys{"c/0/0", "c/0/1", "c/1/1", "c/2/0", "c/2/1"}));

  const HttpServer server(root);
  const auto remote = zarrjet::open(server.url()).list_chunks();
  EXPECT_FALSE(remote.info().listed);
  EXPECT_EQ(keys_of(remote), (Keys{"c/0/0", "c/0/1", "c/1/0", "c/1/1", "c/2/0", "c/2/1"}));
}

TEST_P(ChunkLists, FollowAnUnstatedSeparator) {
  touch({"1/0"});
  std::ofstream(root / ".zarray") << R"({"zarr_format": 2, "shape": [2, 2], "chunks": [1, 1],
      "dtype": "<i4", "order": "C", "fill_value": 0, "filters": null, "compressor": null})";
  const auto array = zarrjet::open(root);
  EXPECT_EQ(keys_of(array.list_chunks()), Keys{"1/0"});
  touch({"0.1"});
  EXPECT_THROW(std::ignore = array.list_chunks(), zarrjet::Error);
  std::filesystem::remove_all(root / "1");
  EXPECT_EQ(keys_of(array.list_chunks()), Keys{"0.1"});
}

INSTANTIATE_TEST_SUITE_P(Emulated, ChunkLists, testing::Values(false));

}  // namespace
}  // namespace zj::stored_chunks_test
