// The `bytes` codec. Elements are stored as they are in memory, except for their byte order.
#pragma once

#include <memory>
#include <vector>

#include "codec/codec.hpp"

namespace zj {

/// The words of each element that are stored reversed.
std::vector<WordRun> big_endian_words(const Json& configuration, const Stage& stage);

/// For chains in which the reversal cannot be left to placement.
std::unique_ptr<Codec> make_byte_swap(std::size_t element_size, std::vector<WordRun> words);

}  // namespace zj
