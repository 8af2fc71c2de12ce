#include "samples.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace zj::test {
namespace {

void add_patchwork(Data& values, std::size_t size, std::size_t longest, std::mt19937& random) {
  while (values.size() < size) {
    for (auto left = any_scale(longest, random); left > 0; --left) values.push_back(random() % 200);
    if (values.empty()) continue;
    for (auto matches = 1 + (random() % 3); matches > 0; --matches) {
      const std::size_t distance = 1 + any_scale(values.size() - 1, random);
      for (auto left = 3 + any_scale(longest, random); left > 0; --left) {
        values.push_back(values[values.size() - distance]);
      }
    }
  }
}

void add_field(Data& values, std::size_t size, bool shuffled, std::mt19937& random) {
  const std::size_t count = (size / 4) + 1;
  values.resize(4 * count);
  for (std::size_t i = 0; i < count; ++i) {
    const auto value = static_cast<float>(20 + (9 * std::sin(static_cast<double>(i) / 90)) +
                                          (1e-10 * static_cast<double>(random())));
    for (std::size_t byte = 0; byte < 4; ++byte) {
      values[shuffled ? (byte * count) + i : (4 * i) + byte] =
          std::bit_cast<std::uint32_t>(value) >> (8 * byte);
    }
  }
}

}  // namespace

std::size_t any_scale(std::size_t limit, std::mt19937& random) {
  return std::min<std::size_t>(
      limit, random() % (std::size_t{2} << (random() % std::bit_width(limit | 1))));
}

Data make_values(int texture, std::size_t size, std::mt19937& random) {
  Data values;
  const auto draw = [&](auto next) { std::generate_n(std::back_inserter(values), size, next); };
  switch (texture) {
    case 0:
      values.assign(size, random());
      break;
    case 1:  // codes of one length, or no compression at all
      draw([&, mask = 0xFFU >> (random() % 7)] { return random() & mask; });
      break;
    case 2:  // codes of every length
      draw([&] { return (8 * std::countr_zero(random() | (1U << 20U))) + (random() % 2); });
      break;
    case 3:
    case 4:
      add_field(values, size, texture == 4, random);
      break;
    case 5:  // 16-bit counts: very many short matches
      draw([&] { return values.size() % 2 == 0 ? 90 + (random() % 8) + (random() % 8) : 0; });
      break;
    default:
      add_patchwork(values, size, texture == 6 ? 7 : texture == 7 ? 500 : 70000, random);
  }
  values.resize(size);
  return values;
}

Sample make_sample(DeviceCodec codec, std::size_t largest, std::mt19937& random) {
  while (true) {
    const Data values = make_values(random() % kTextures, 20 + any_scale(largest, random), random);
    Data stream = reference_encode(codec, random() % setting_count(codec), values);
    if (!stream.empty()) return {.stream = std::move(stream), .capacity = values.size()};
  }
}

Sample mutate(Sample sample, std::mt19937& random) {
  Data& stream = sample.stream;
  for (auto changes = 1 + any_scale(3, random); changes > 0 && !stream.empty(); --changes) {
    // Headers lie near the start, and zstd's bit streams begin at the end.
    const std::size_t near = any_scale(stream.size() - 1, random);
    const std::array<std::size_t, 3> places{near, stream.size() - 1 - near,
                                            random() % stream.size()};
    const auto at = stream.begin() + places.at(random() % 3);
    const auto span = std::min<std::ptrdiff_t>(1 + any_scale(63, random), stream.end() - at);
    switch (random() % 10) {
      case 0:
        stream.erase(at, stream.end());
        break;
      case 1:
        stream.erase(at, at + span);
        break;
      case 2:
        stream.insert(at, span, random());
        break;
      case 3:
        std::fill_n(at, span, random() % 2 == 0 ? 0 : 0xFF);
        break;
      case 4:
        std::generate_n(at, span, std::ref(random));
        break;
      case 5:
        *at = random();
        sample.capacity = random() % ((2 * sample.capacity) + 1);
        break;
      default:
        *at ^= 1U << (random() % 8);
    }
  }
  return sample;
}

}  // namespace zj::test
