// A codec that a C caller supplies.
#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>

#include "zarrjet.hpp"

namespace codec_hook_test {
namespace {

void find(void* /*user*/, const zj_codec_call_info* call, zj_reply* reply) {
  if (std::string_view(call->name) != "reverse") {
    zj_reply_absent(reply);
    return;
  }
  zj_reply_bytes(reply, "{}", 2, nullptr, nullptr);
}

void reverse(void* /*user*/, const zj_codec_call_info* call, zj_reply* reply) {
  const std::string_view given(static_cast<const char*>(call->data), call->size);
  const std::string reversed(given.rbegin(), given.rend());
  zj_reply_bytes(reply, reversed.data(), reversed.size(), nullptr, nullptr);
}

std::string spec_with(const std::string& codec) {
  return R"({"shape": [4], "dtype": "uint8", "compressors": [")" + codec + "\"]}";
}

TEST(CodecHook, ServesItsArraysUntilTheyAreFreed) {
  const std::string root = testing::TempDir() + "zarrjet-hook-" + std::to_string(::getpid());
  bool released = false;
  const zj_codec_hook hook{.struct_size = sizeof hook,
                           .user = &released,
                           .find = find,
                           .decode = reverse,
                           .encode = reverse,
                           .release = [](void* user) { *static_cast<bool*>(user) = true; }};
  ASSERT_EQ(zj_set_codec_hook(&hook, nullptr), ZJ_OK);
  EXPECT_THROW(zarrjet::create(root, spec_with("other")), zarrjet::Error);
  {
    const zarrjet::Node array = zarrjet::create(root, spec_with("reverse"));
    ASSERT_EQ(zj_set_codec_hook(nullptr, nullptr), ZJ_OK);
    EXPECT_THROW(zarrjet::open(root), zarrjet::Error);
    ASSERT_EQ(array.array().codec_count, 2);
    EXPECT_EQ(array.array().codec_traits[1].flags,
              ZJ_CODEC_LOSSY | ZJ_CODEC_HOOKED | ZJ_CODEC_VERSION_BOUND);

    const zarrjet::Context context({.device = zarrjet::kCpu, .threads = 2});
    context.write(array.select(), {.data = "abcd"});
    std::ifstream chunk(root + "/c/0");
    EXPECT_EQ(std::string(std::istreambuf_iterator<char>(chunk), {}), "dcba");
    std::string values(4, ' ');
    context.read(array.select(), {.data = values.data()});
    EXPECT_EQ(values, "abcd");
    EXPECT_FALSE(released);
  }
  EXPECT_TRUE(released);
  std::filesystem::remove_all(root);
}

TEST(CodecHook, MayApplyTheV2FiltersThatFollow) {
  const std::string root = testing::TempDir() + "zarrjet-joined-" + std::to_string(::getpid());
  const auto join = [](void* /*user*/, const zj_codec_call_info* call, zj_reply* reply) {
    EXPECT_STREQ(call->following, R"([{"dtype":"|u1","id":"delta"}])");
    constexpr std::string_view kAnswer = R"({"joined": 1})";
    zj_reply_bytes(reply, kAnswer.data(), kAnswer.size(), nullptr, nullptr);
  };
  const zj_codec_hook hook{
      .struct_size = sizeof hook, .find = join, .decode = reverse, .encode = reverse};
  ASSERT_EQ(zj_set_codec_hook(&hook, nullptr), ZJ_OK);
  const zarrjet::Node array = zarrjet::create(root, R"({"shape": [4], "dtype": "uint8",
      "zarr_format": 2, "filters": ["reverse", "delta"], "compressors": ["base64"]})");
  ASSERT_EQ(zj_set_codec_hook(nullptr, nullptr), ZJ_OK);

  const zarrjet::Context context({.device = zarrjet::kCpu, .threads = 2});
  context.write(array.select(), {.data = "abcd"});
  std::ifstream chunk(root + "/0");
  EXPECT_EQ(std::string(std::istreambuf_iterator<char>(chunk), {}), "ZGNiYQ==");  // "dcba"
  std::filesystem::remove_all(root);
}

}  // namespace
}  // namespace codec_hook_test
