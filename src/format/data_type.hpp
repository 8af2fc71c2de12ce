#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace zj {

/// The values are those of `zj_kind`.
enum class Kind : std::uint8_t {
  boolean,
  signed_integer,
  unsigned_integer,
  floating,
  bfloat16,
  complex,
  datetime,
  timedelta,
  fixed_bytes,
  fixed_text,  ///< UTF-32
  raw,
  structured,
  text,   ///< variable-length UTF-8
  bytes,  ///< variable-length
};

/// A variable-length element in memory. It has the layout of `zj_string`.
struct StringRef {
  const char* data;
  std::size_t size;
};

/// An element as it is held in memory, in native byte order. Stored byte order is a codec's matter.
struct DataType {
  Kind kind = Kind::unsigned_integer;
  /// Bytes per element; `sizeof(StringRef)` for the variable-length kinds.
  std::size_t size = 1;
  /// The Zarr v3 name, for messages: "float32", "string", "numpy.datetime64".
  std::string name;
  /// JSON that tells the type whole: a little-endian NumPy type string ("<f4", "|b1", "<M8[10ms]",
  /// "<U4"), a v2-style list of fields, or one of "bfloat16", "string" and "bytes".
  std::string descriptor;

  /// Bool and numbers: the types that may go to a GPU.
  [[nodiscard]] bool numeric() const { return kind <= Kind::complex; }
  [[nodiscard]] bool variable_length() const { return kind == Kind::text || kind == Kind::bytes; }
};

}  // namespace zj
