#include "format/json.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/error.hpp"

namespace zj {
namespace {

[[noreturn]] void fail_type(std::string_view key, std::string_view wanted, const Json& found) {
  fail(ErrorCode::metadata, "\"{}\" must be {}, not {}", key, wanted, found.excerpt());
}

// For a number that no double holds: whether it is too large, as opposed to too small.
bool overflows(std::string_view text) {
  const std::size_t mark = std::min(text.find_first_of("eE"), text.size());
  const auto point = static_cast<double>(std::min(text.find('.'), mark));
  const auto first_digit = static_cast<double>(text.find_first_of("123456789"));
  const double exponent = mark < text.size() ? parse_double(text.substr(mark + 1)).value_or(0) : 0;
  return point - first_digit + exponent > 0;
}

}  // namespace

std::optional<double> parse_double(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error == std::errc::invalid_argument || end != text.end()) return std::nullopt;
  if (error == std::errc::result_out_of_range) {
    return std::copysign(overflows(text) ? HUGE_VAL : 0.0, text.starts_with('-') ? -1.0 : 1.0);
  }
  return value;
}

std::string quote(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string out = "\"";
  for (const char c : text) {
    const auto code = static_cast<unsigned char>(c);
    if (code < 0x20) {
      out += "\\u00";
      out += kDigits[code / 16];
      out += kDigits[code % 16];
      continue;
    }
    if (c == '"' || c == '\\') out += '\\';
    out += c;
  }
  return out + '"';
}

Json Json::of(std::string_view text) {
  Json json;
  json.type_ = Type::string;
  json.text_ = text;
  return json;
}

Json Json::of(std::int64_t number) {
  Json json;
  json.type_ = Type::number;
  json.text_ = std::to_string(number);
  return json;
}

Json Json::list_of(std::vector<Json> items) {
  Json json;
  json.type_ = Type::list;
  json.items_ = std::move(items);
  return json;
}

Json Json::list_of(std::span<const std::int64_t> numbers) {
  std::vector<Json> items;
  for (const std::int64_t number : numbers) items.push_back(of(number));
  return list_of(std::move(items));
}

Json Json::object_of(std::vector<std::pair<std::string, Json>> members) {
  Json json;
  json.type_ = Type::object;
  for (auto& [key, value] : members) {
    json.keys_.push_back(std::move(key));
    json.items_.push_back(std::move(value));
  }
  return json;
}

Json& Json::edit(std::string_view key) {
  if (is_null()) type_ = Type::object;
  if (!is_object()) fail(ErrorCode::metadata, "expected an object, not {}", excerpt());
  for (std::size_t i = keys_.size(); i-- > 0;) {
    if (keys_[i] == key) return items_[i];
  }
  keys_.emplace_back(key);
  return items_.emplace_back();
}

void Json::erase(std::string_view key) {
  for (auto i = std::ssize(keys_); i-- > 0;) {
    if (keys_[i] != key) continue;
    keys_.erase(keys_.begin() + i);
    items_.erase(items_.begin() + i);
  }
}

std::optional<std::int64_t> Json::to_integer() const {
  if (!is_number()) return std::nullopt;
  const std::string_view text = text_;
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error == std::errc{} && end == text.end()) return value;
  const double real = parse_double(text).value_or(NAN);
  if (std::abs(real) >= 0x1p63 || real != std::trunc(real)) return std::nullopt;
  return static_cast<std::int64_t>(real);
}

const Json& Json::operator[](std::string_view key) const {
  static const Json null;
  // Of repeated keys the last counts, as in Python.
  for (std::size_t i = keys_.size(); i-- > 0;) {
    if (keys_[i] == key) return items_[i];
  }
  return null;
}

const Json& Json::required(std::string_view key) const {
  const Json& member = (*this)[key];
  if (member.is_null()) fail(ErrorCode::metadata, "\"{}\" is missing", key);
  return member;
}

const std::string& Json::string(std::string_view key) const {
  const Json& member = required(key);
  if (!member.is_string()) fail_type(key, "a string", member);
  return member.text_;
}

std::string Json::string_or(std::string_view key, std::string_view fallback) const {
  return (*this)[key].is_null() ? std::string(fallback) : string(key);
}

std::int64_t Json::integer(std::string_view key, std::int64_t least, std::int64_t most) const {
  const Json& member = required(key);
  const auto value = member.to_integer();
  if (!value || *value < least || *value > most) {
    fail(ErrorCode::metadata, "\"{}\" must be an integer from {} to {}, not {}", key, least, most,
         member.excerpt());
  }
  return *value;
}

std::int64_t Json::integer_or(std::string_view key, std::int64_t fallback, std::int64_t least,
                              std::int64_t most) const {
  return (*this)[key].is_null() ? fallback : integer(key, least, most);
}

double Json::number(std::string_view key) const {
  const Json& member = required(key);
  const auto value = parse_double(member.text_);
  if (!value) fail_type(key, "a number", member);
  return *value;
}

std::span<const Json> Json::list(std::string_view key) const {
  const Json& member = required(key);
  if (!member.is_list()) fail_type(key, "a list", member);
  return member.items_;
}

std::span<const Json> Json::list_or_empty(std::string_view key) const {
  return (*this)[key].is_null() ? std::span<const Json>() : list(key);
}

std::size_t Json::choice_or(std::string_view key, std::size_t fallback,
                            std::initializer_list<std::string_view> names) const {
  const Json& member = (*this)[key];
  if (member.is_null()) return fallback;
  const auto* found = std::ranges::find(names, member.text_);
  if (found != names.end()) return found - names.begin();
  std::string wanted;
  for (const std::string_view name : names) wanted += (wanted.empty() ? "" : " or ") + quote(name);
  fail_type(key, wanted, member);
}

void Json::write(std::string& out, std::optional<std::string_view> omitted) const {
  if (!is_list() && !is_object()) {
    out += is_null() ? "null" : is_string() ? quote(text_) : text_;
    return;
  }
  out += is_list() ? '[' : '{';
  const char* separator = "";
  for (std::size_t i = 0; i < items_.size(); ++i) {
    if (is_object() && keys_[i] == omitted) continue;
    out += std::exchange(separator, ",");
    if (is_object()) out += quote(keys_[i]) + ':';
    items_[i].write(out, std::nullopt);
  }
  out += is_list() ? ']' : '}';
}

std::string Json::dump(std::optional<std::string_view> omitted) const {
  std::string out;
  write(out, omitted);
  return out;
}

void Json::write_indented(std::string& out, std::size_t depth) const {
  const auto nested = [](const Json& item) { return item.is_list() || item.is_object(); };
  if (items_.empty() || (is_list() && std::ranges::none_of(items_, nested))) {
    write(out, std::nullopt);
    return;
  }
  out += is_list() ? '[' : '{';
  for (std::size_t i = 0; i < items_.size(); ++i) {
    out.append(i == 0 ? "\n" : ",\n").append(2 * (depth + 1), ' ');
    if (is_object()) out += quote(keys_[i]) + ": ";
    items_[i].write_indented(out, depth + 1);
  }
  out.append("\n").append(2 * depth, ' ') += is_list() ? ']' : '}';
}

std::string Json::pretty() const {
  std::string out;
  write_indented(out, 0);
  return out + '\n';
}

std::string Json::excerpt() const {
  std::size_t size = 80;
  std::string text = dump();
  if (text.size() <= size) return text;
  while ((text[size] & 0xC0) == 0x80) --size;  // not inside a UTF-8 sequence
  return text.substr(0, size) + "...";
}

}  // namespace zj
