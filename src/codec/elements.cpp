#include "codec/elements.hpp"

#include <algorithm>
#include <cstring>

#include "base/text.hpp"
#include "codec/array_to_bytes/vlen.hpp"

namespace zj {

void fill_elements(Bytes elements, const DataType& type, ConstBytes value) {
  if (elements.empty()) return;
  const StringRef text = string_ref(value);
  const void* element = value.data();
  std::memcpy(elements.data(), type.variable_length() ? &text : element, type.size);
  for (std::size_t size = type.size; size < elements.size(); size *= 2) {
    std::memcpy(&elements[size], elements.data(), std::min(size, elements.size() - size));
  }
}

bool all_equal(ConstBytes elements, const DataType& type, ConstBytes value) {
  if (!type.variable_length()) {
    // The first element is the value, and each of the others equals the one before it.
    const ConstBytes rest = elements.subspan(type.size);
    return std::ranges::equal(elements.first(type.size), value) &&
           std::memcmp(elements.data(), rest.data(), rest.size()) == 0;
  }
  for (std::size_t at = 0; at < elements.size(); at += type.size) {
    if (string_at(elements, at) != as_text(value)) return false;
  }
  return true;
}

}  // namespace zj
