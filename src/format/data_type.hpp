#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/types.hpp"
#include "format/kind.hpp"

namespace zj {

/// A variable-length element in memory. It has the layout of `zj_string`.
struct StringRef {
  const char* data;
  std::size_t size;
};

/// The variable-length element whose own bytes are `value`. Its `data` is never null.
inline StringRef string_ref(ConstBytes value) {
  return {.data = value.empty() ? "" : reinterpret_cast<const char*>(value.data()),
          .size = value.size()};
}

/// Consecutive numbers of one size inside an element: what a byte order applies to.
struct WordRun {
  std::size_t offset;
  std::size_t word_size;
  std::size_t count;

  bool operator==(const WordRun&) const = default;
};

struct Field;

/// An element as it is held in memory, in native byte order. Stored byte order is a codec's matter.
struct DataType {
  Kind kind = Kind::unsigned_integer;
  /// Bytes per element; `sizeof(StringRef)` for the variable-length kinds.
  std::size_t size = 1;
  /// The Zarr v3 name, for messages: "float32", "string", "numpy.datetime64".
  std::string name;
  /// JSON that tells the type whole: a little-endian NumPy type string ("<f4", "|b1", "<M8[10ms]",
  /// "<U4"), a v2-style list of fields, "string", "bytes", or the name of a number that
  /// NumPy lacks, such as "bfloat16".
  std::string descriptor;
  /// The fields of a structured type, packed in this order.
  std::vector<Field> fields;
  /// Every number of more than one byte in an element.
  std::vector<WordRun> words;

  /// Bool and numbers: the types that may go to a GPU.
  [[nodiscard]] bool numeric() const { return kind <= Kind::complex || is_small(kind); }
  [[nodiscard]] bool variable_length() const { return kind == Kind::text || kind == Kind::bytes; }
};

struct Field {
  std::string name;
  DataType type;
  /// The number of elements, which differs from 1 for a subarray.
  std::size_t count = 1;
};

/// A v2 data type, which also says how it is stored.
struct StoredType {
  DataType type;
  /// The part of `type.words` that is stored big-endian.
  std::vector<WordRun> big_endian;
};

inline constexpr std::size_t kMaxElementBytes = 64 * kMiB;

class Json;

/// Bool or a number. `size` must be one that the kind has.
DataType numeric_type(Kind kind, std::size_t size);
/// `kind` is `text` or `bytes`.
DataType variable_length_type(Kind kind);

/// Parses a v3 `data_type`.
DataType parse_data_type(const Json& json);
/// Parses a v2 `dtype` other than the object type: a NumPy type string or name, or a list of
/// fields.
StoredType parse_dtype(const Json& json);

/// Reverses the bytes of `words` in each element of `element_size` bytes.
void reverse_words(Bytes elements, std::size_t element_size, std::span<const WordRun> words);

}  // namespace zj
