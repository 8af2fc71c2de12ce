// Seeded values to compress, and damage to do to the streams.
#pragma once

#include <cstddef>
#include <cstdint>
#include <random>

#include "reference.hpp"

namespace zj::test {

inline constexpr int kTextures = 9;

/// Up to `limit`, with every order of magnitude as likely.
std::size_t any_scale(std::size_t limit, std::mt19937& random);

/// Each texture draws other habits from an encoder.
Data make_values(int texture, std::size_t size, std::mt19937& random);

struct Sample {
  Data stream;
  std::size_t capacity;
};

/// A valid stream of up to about `largest` decoded bytes, and mostly of far fewer.
Sample make_sample(DeviceCodec codec, std::size_t largest, std::mt19937& random);
Sample mutate(Sample sample, std::mt19937& random);

}  // namespace zj::test
