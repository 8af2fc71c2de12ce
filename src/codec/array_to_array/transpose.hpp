// The `transpose` codec, and the strided copies that do and undo it.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "codec/codec.hpp"

namespace zj {

/// Item k of the result is item `order[k]` of `items`.
template <class T>
std::vector<T> permute(std::span<const T> items, std::span<const int> order) {
  std::vector<T> permuted(order.size());
  for (std::size_t k = 0; k < order.size(); ++k) permuted[k] = items[order[k]];
  return permuted;
}

/// The strides in bytes of an array in C order.
Shape c_strides(ShapeView shape, std::size_t element_size);

/// Copies an array in C order to where `strides` put its elements.
void scatter(ConstBytes source, ShapeView shape, std::size_t element_size, std::uint8_t* target,
             ShapeView strides);

/// The inverse of `scatter`.
void gather(const std::uint8_t* source, ShapeView strides, ShapeView shape,
            std::size_t element_size, Bytes target);

std::vector<int> parse_transpose_order(const Json& configuration, std::size_t rank);

/// For a transpose that follows another codec, and so cannot be left to placement.
std::unique_ptr<Codec> make_transpose(std::vector<int> order, const Stage& stage);

}  // namespace zj
