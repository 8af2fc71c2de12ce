// JSON as Zarr writers produce it, in a form that keeps nlohmann's large header out of other files.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace zj {

inline constexpr std::size_t kMaxJsonDepth = 128;
inline constexpr std::size_t kMaxJsonValues = 10'000'000;

/// A JSON value. Members keep their order and numbers their spelling, so `dump` loses
/// neither big integers nor the bare NaN and Infinity that Python writes.
class Json {
 public:
  /// Null.
  Json() = default;
  /// Throws `metadata` for invalid text and `unsupported` beyond the limits above.
  static Json parse(std::string_view text);
  static Json of(std::string_view text);
  static Json of(std::int64_t number);
  static Json list_of(std::vector<Json> items);
  static Json list_of(std::span<const std::int64_t> numbers);
  static Json object_of(std::vector<std::pair<std::string, Json>> members);

  [[nodiscard]] bool is_null() const { return type_ == Type::null; }
  [[nodiscard]] bool is_bool() const { return type_ == Type::boolean; }
  [[nodiscard]] bool is_number() const { return type_ == Type::number; }
  [[nodiscard]] bool is_string() const { return type_ == Type::string; }
  [[nodiscard]] bool is_list() const { return type_ == Type::list; }
  [[nodiscard]] bool is_object() const { return type_ == Type::object; }
  [[nodiscard]] bool is_false() const { return is_bool() && text_ == "false"; }

  /// A string's content, or the spelling of a number or bool.
  [[nodiscard]] const std::string& text() const { return text_; }
  /// A list's items, or an object's values in the order of `keys`.
  [[nodiscard]] std::span<const Json> items() const { return items_; }
  [[nodiscard]] std::span<const std::string> keys() const { return keys_; }
  /// The value of a number that is whole and fits, however it is spelled.
  [[nodiscard]] std::optional<std::int64_t> to_integer() const;

  /// An object's member; null if it is absent or this is no object.
  const Json& operator[](std::string_view key) const;

  /// The member to change, which is added as null if it is absent. Null becomes an object, and any
  /// other type is a `metadata` error.
  Json& edit(std::string_view key);
  void erase(std::string_view key);

  // Typed members. A wrong type is a `metadata` error that names the key, and so is a null or
  // absent member that has no fallback.
  [[nodiscard]] const Json& required(std::string_view key) const;
  [[nodiscard]] const std::string& string(std::string_view key) const;
  [[nodiscard]] std::string string_or(std::string_view key, std::string_view fallback) const;
  [[nodiscard]] std::int64_t integer(std::string_view key, std::int64_t least,
                                     std::int64_t most) const;
  [[nodiscard]] std::int64_t integer_or(std::string_view key, std::int64_t fallback,
                                        std::int64_t least, std::int64_t most) const;
  [[nodiscard]] double number(std::string_view key) const;
  [[nodiscard]] std::span<const Json> list(std::string_view key) const;
  [[nodiscard]] std::span<const Json> list_or_empty(std::string_view key) const;
  /// The position in `names` of a string member.
  [[nodiscard]] std::size_t choice_or(std::string_view key, std::size_t fallback,
                                      std::initializer_list<std::string_view> names) const;

  /// Compact text, less the member `omitted` of an object.
  [[nodiscard]] std::string dump(std::optional<std::string_view> omitted = {}) const;
  /// Indented text, as documents are stored.
  [[nodiscard]] std::string pretty() const;
  /// The beginning of `dump`, for messages.
  [[nodiscard]] std::string excerpt() const;

 private:
  enum class Type : std::uint8_t { null, boolean, number, string, list, object };
  friend class JsonBuilder;

  void write(std::string& out, std::optional<std::string_view> omitted) const;
  void write_indented(std::string& out, std::size_t depth) const;

  Type type_ = Type::null;
  std::string text_;
  std::vector<Json> items_;
  std::vector<std::string> keys_;
};

/// `text` as a JSON string.
std::string quote(std::string_view text);

/// A decimal number, NaN or Infinity, with an optional sign, rounded to the nearest double.
std::optional<double> parse_double(std::string_view text);

}  // namespace zj
