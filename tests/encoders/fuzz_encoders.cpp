// libFuzzer's target for the native encoders. An input is a codec and an effort, a skew, a stride,
// the element size and how much of a block comes before the values, the other options, how the
// values are drawn out, and the values. It needs no corpus.

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "judge.hpp"
#include "samples.hpp"

namespace {

constexpr std::size_t kHeader = 6;

/// Rows of a table in a random order, into a second block. Short streams have no far links.
zj::test::Data drawn_from(zj::ConstBytes table, std::size_t row) {
  std::mt19937 random(table.size());
  zj::test::Data values;
  while (values.size() < (128 * zj::kKiB) + table.size()) {
    const zj::ConstBytes drawn = table.subspan(random() % (table.size() / row) * row, row);
    values.insert(values.end(), drawn.begin(), drawn.end());
  }
  return values;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t room, unsigned seed) {
  if (room <= kHeader || (size > kHeader && seed % 4 != 0))
    return LLVMFuzzerMutate(data, size, room);
  std::mt19937 random(seed);
  const std::size_t count = zj::test::any_scale(room - kHeader, random);
  std::generate_n(data, kHeader, std::ref(random));
  std::ranges::copy(zj::test::make_values(random() % zj::test::kTextures, count, random),
                    data + kHeader);
  return kHeader + count;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace zj;
  if (size < kHeader) return 0;
  const encode::Options options{.codec = test::kEncodedCodecs.at(data[0] % 3),
                                .effort = static_cast<std::uint8_t>(data[0] / 3 % 9),
                                .bit_planes = data[4] % 4 == 0,
                                .hashed_of_bytes = static_cast<std::uint8_t>(4 + (data[4] % 3)),
                                .element_size = static_cast<std::uint8_t>(1 + (data[3] % 8)),
                                .strides = {data[2], 257U * data[2]}};
  // Now and then the values lie across the end of a block.
  test::Data values(data[3] < 250 ? 0 : (128 * kKiB) - std::min(size / 2, 128 * kKiB), data[3]);
  values.insert(values.end(), data + kHeader, data + size);
  const std::size_t row = std::size_t{options.element_size} * (1 + (data[1] % 8));
  // These are slow, so they are rare, and not at the values that mutations favour.
  if (data[5] / 8 == 9 && values.size() >= row) values = drawn_from(values, row);
  const test::Data stream = test::native_encode(options, std::span(&values, 1), data[1]).front();
  const std::string fault(test::fault_of(options.codec, stream, values));
  if (fault.empty()) return 0;
  std::fprintf(stderr, "%s: %s\n", test::name_of(options.codec),
               fault.c_str());  // NOLINT(*-std-print)
  std::abort();
}

// NOLINTEND(readability-identifier-naming)
