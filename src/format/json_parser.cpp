// nlohmann's parser is strict. A first pass over the text notes how each number is spelled and
// overwrites what Python accepts and that parser does not, keeping every position for messages.
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "format/json.hpp"

namespace zj {
namespace {

// The UTF-16 unit of the escape "\uXXXX" at `at`, or 0.
unsigned escaped_unit(std::string_view text, std::size_t at) {
  const std::string_view escape = text.substr(std::min(at, text.size()), 6);
  unsigned unit = 0;
  if (escape.size() == 6 && escape.starts_with("\\u")) {
    std::from_chars(escape.begin() + 2, escape.end(), unit, 16);
  }
  return unit;
}

// Returns the end of the string that opens at `at`. An unpaired surrogate becomes U+FFFD.
std::size_t pass_string(std::string& text, std::size_t at) {
  for (++at; at < text.size() && text[at] != '"'; ++at) {
    if (text[at] != '\\') continue;
    const unsigned unit = escaped_unit(text, at);
    if (unit >> 10U == 0x36 && escaped_unit(text, at + 6) >> 10U == 0x37) {
      at += 6;
    } else if (unit >> 11U == 0x1B) {
      text.replace(at + 2, 4, "fffd");
    }
    ++at;
  }
  return at + 1;
}

bool non_finite(std::string_view number) {
  if (number == "NaN" || number == "Infinity" || number == "-Infinity") return true;
  const bool may_overflow = number.size() > 300 || number.find_first_of("eE") != std::string::npos;
  return may_overflow && std::isinf(parse_double(number).value_or(0));
}

[[noreturn]] void fail_too_many_values() {
  fail(ErrorCode::unsupported, "the JSON has more than {} values", kMaxJsonValues);
}

// It needs no memory, so it comes first.
void check_value_count(std::string_view text) {
  if (text.size() <= kMaxJsonValues) return;
  std::size_t values = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') {
      in_string = !in_string;
    } else if (in_string) {
      at += c == '\\' ? 1 : 0;
    } else if ((c == ',' || c == '[' || c == '{') && ++values > kMaxJsonValues) {
      fail_too_many_values();
    }
  }
}

struct StrictText {
  std::string text;
  /// Views of the original text, in order.
  std::vector<std::string_view> numbers;
};

StrictText make_strict(std::string_view original) {
  StrictText strict{.text = std::string(original)};
  for (std::size_t at = 0; at < original.size();) {
    const char c = original[at];
    if (c == '"') {
      at = pass_string(strict.text, at);
    } else if ((c >= '0' && c <= '9') || c == '-' || c == 'N' || c == 'I') {
      const auto number = original.substr(at, original.find_first_of(",]} \t\r\n", at) - at);
      if (non_finite(number)) {
        strict.text.replace(at, number.size(), number.size(), ' ');
        strict.text[at] = '0';
      }
      strict.numbers.push_back(number);
      at += number.size();
    } else {
      ++at;
    }
    if (strict.numbers.size() > kMaxJsonValues + 1) fail_too_many_values();
  }
  return strict;
}

}  // namespace

/// Receives nlohmann's SAX events.
class JsonBuilder {
 public:
  explicit JsonBuilder(std::span<const std::string_view> numbers) : numbers_(numbers) {}

  Json take() { return std::move(root_); }

  bool null() { return add(Json::Type::null, {}); }
  bool boolean(bool value) { return add(Json::Type::boolean, value ? "true" : "false"); }
  bool number_integer(std::int64_t) { return add_number(); }
  bool number_unsigned(std::uint64_t) { return add_number(); }
  bool number_float(double, const std::string&) { return add_number(); }
  bool string(std::string& value) { return add(Json::Type::string, std::move(value)); }
  static bool binary(nlohmann::json::binary_t&) { return false; }
  bool start_object(std::size_t) { return open(Json::Type::object); }
  bool start_array(std::size_t) { return open(Json::Type::list); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }
  bool key(std::string& name) {
    open_.back()->keys_.push_back(std::move(name));
    return true;
  }
  static bool parse_error(std::size_t, const std::string&, const std::exception& error) {
    // Neither the exception's id nor the offending bytes, which need not be text, help the reader.
    std::string_view cause = error.what();
    cause = cause.substr(cause.find("] ") + 2);
    fail(ErrorCode::metadata, "invalid JSON: {}", cause.substr(0, cause.find("; last read")));
  }

 private:
  bool add(Json::Type type, std::string text) {
    Json& value = open_.empty() ? root_ : open_.back()->items_.emplace_back();
    value.type_ = type;
    value.text_ = std::move(text);
    return true;
  }
  bool add_number() { return add(Json::Type::number, std::string(numbers_[next_number_++])); }
  bool open(Json::Type type) {
    if (open_.size() == kMaxJsonDepth) {
      fail(ErrorCode::unsupported, "the JSON is nested more than {} deep", kMaxJsonDepth);
    }
    add(type, {});
    open_.push_back(open_.empty() ? &root_ : &open_.back()->items_.back());
    return true;
  }
  bool close() {
    open_.pop_back();
    return true;
  }

  std::span<const std::string_view> numbers_;
  std::size_t next_number_ = 0;
  Json root_;
  std::vector<Json*> open_;
};

Json Json::parse(std::string_view text) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    fail(ErrorCode::metadata, "the text is UTF-16, but Zarr metadata must be UTF-8");
  }
  // nlohmann's parser would take it for the end.
  if (const std::size_t nul = text.find('\0'); nul != std::string::npos)
    fail(ErrorCode::metadata, "invalid JSON: byte {} is a NUL", nul);
  check_value_count(text);
  const StrictText strict = make_strict(text);
  JsonBuilder builder(strict.numbers);
  nlohmann::json::sax_parse(strict.text, &builder);
  return builder.take();
}

}  // namespace zj
