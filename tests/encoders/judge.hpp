// Runs the native encoders on the host, and judges their streams by the formats' own libraries.
#pragma once

#include <array>
#include <span>
#include <string_view>
#include <vector>

#include "gpu/kernels/encode/on_host.hpp"
#include "reference.hpp"

namespace zj::test {

inline constexpr std::array kEncodedCodecs{DeviceCodec::lz4, DeviceCodec::zstd,
                                           DeviceCodec::deflate};

/// In one call. `skew` misaligns the inputs and outputs, which end where their allocations do, and
/// is what the outputs and the scratch hold beforehand.
std::vector<Data> native_encode(const encode::Options& options, std::span<const Data> inputs,
                                unsigned skew = 0);

/// What is wrong with a stream for these values; empty if nothing is.
std::string_view fault_of(DeviceCodec codec, ConstBytes stream, const Data& values);

/// What the codec's own library makes at its level.
std::size_t reference_size(DeviceCodec codec, int level, ConstBytes values);

/// Pieces of `size` bytes.
std::vector<Data> cut(ConstBytes values, std::size_t size);

}  // namespace zj::test
