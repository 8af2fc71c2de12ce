// Valid streams that no encoder would write. Each draws a few habits and keeps to them, so that
// some fill a decoder's arrays to the brim, and others use the corners of their format.
#pragma once

#include "samples.hpp"

namespace zj::test {

/// Of LZ4, Snappy or blosclz.
Sample craft_tokens(DeviceCodec codec, std::mt19937& random);
Sample craft_deflate(std::mt19937& random);
Sample craft_zstd(std::mt19937& random);

/// What misleads a decoder that guesses where Deflate's blocks or symbols start.
enum class DeflateTrap : std::uint8_t {
  stored_decoys,
  coded_decoys,
  never_in_step,
  dense_matches,
  fixed_run
};
/// Starts with one or two such stretches, each of about `bits`, which are at least 8.
Sample craft_deflate(DeflateTrap trap, std::size_t bits, std::mt19937& random);

/// `capacity` is exactly what the stream decodes to.
inline Sample craft(DeviceCodec codec, std::mt19937& random) {
  if (codec == DeviceCodec::deflate) return craft_deflate(random);
  return codec == DeviceCodec::zstd ? craft_zstd(random) : craft_tokens(codec, random);
}

}  // namespace zj::test
