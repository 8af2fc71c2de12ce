// libFuzzer's target for the native decoders. An input is a codec and whether to split, a skew,
// three bytes of capacity and a stream. It starts from valid streams of its own, and needs no
// corpus.

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "samples.hpp"

namespace {

constexpr std::size_t kHeader = 5;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t room, unsigned seed) {
  if (size > kHeader && seed % 16 != 0) return LLVMFuzzerMutate(data, size, room);
  std::mt19937 random(seed);
  const std::size_t codec = random() % zj::kDeviceCodecs;
  // Only long streams have several of Deflate's pieces in a block, or several of LZ4's groups.
  const std::size_t longest = random() % 16 == 0 ? 2 * room : 30000;
  const auto [stream, capacity] =
      zj::test::make_sample(static_cast<zj::DeviceCodec>(codec), longest, random);
  if (kHeader + stream.size() > room) return LLVMFuzzerMutate(data, size, room);
  data[0] = codec + (zj::kDeviceCodecs * (random() % 2));
  data[1] = random();
  zj::store_le(data + 2, capacity, 3);
  std::ranges::copy(stream, data + kHeader);
  return kHeader + stream.size();
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace zj;
  if (size < kHeader) return 0;
  const auto codec = static_cast<DeviceCodec>(data[0] % kDeviceCodecs);
  // A short input must stay quick, whatever its capacity is mutated to.
  const auto capacity = std::min(load_le<std::size_t>(data + 2, 3), (64 * kKiB) + (8 * size));
  const ConstBytes stream(data + kHeader, size - kHeader);
  const bool split = data[0] / kDeviceCodecs % 2 != 0;
  const auto splitting = split ? test::eager_splitting(codec) : decode::Splitting{};
  const std::string fault(test::disagreement(
      codec, stream, capacity, test::native_decode(codec, stream, capacity, data[1], splitting)));
  if (fault.empty()) return 0;
  std::fprintf(stderr, "%s: %s\n", test::name_of(codec), fault.c_str());  // NOLINT(*-std-print)
  std::abort();
}

// NOLINTEND(readability-identifier-naming)
