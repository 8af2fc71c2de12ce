// nlohmann's parser is strict. A first pass over the text overwrites what Python accepts and that
// parser does not, keeping every position for messages. Numbers are taken from the original.
#include <algorithm>
#include <bit>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
#include "format/json.hpp"

namespace zj {
namespace {

// The UTF-16 unit of the escape "\uXXXX" at `at`, or 0.
unsigned escaped_unit(std::string_view text, std::size_t at) {
  const std::string_view escape = text.substr(std::min(at, text.size()), 6);
  return escape.size() == 6 && escape.starts_with("\\u")
             ? parse_count(escape.substr(2), 16).value_or(0)
             : 0;
}

// An unpaired surrogate becomes U+FFFD.
void replace_lone_surrogates(std::string& text) {
  for (std::size_t at = text.find('\\'); at < text.size(); at = text.find('\\', at + 2)) {
    const unsigned unit = escaped_unit(text, at);
    if (unit >> 10U == 0x36 && escaped_unit(text, at + 6) >> 10U == 0x37) {
      at += 6;
    } else if (unit >> 11U == 0x1B) {
      text.replace(at + 2, 4, "fffd");
    }
  }
}

// Where the string that opens at `at` closes.
std::size_t closing_quote(std::string_view text, std::size_t at) {
  for (++at; at < text.size() && text[at] != '"'; ++at) at += text[at] == '\\' ? 1 : 0;
  return at;
}

// Takes `rest` up to the end of its first number, and returns that number: empty if there is none.
std::string_view take_number(std::string_view& rest) {
  for (std::size_t at = 0; at < rest.size(); ++at) {
    const char c = rest[at];
    if (c == '"') {
      at = closing_quote(rest, at);
    } else if ((c >= '0' && c <= '9') || c == '-' || c == 'N' || c == 'I') {
      const auto number = rest.substr(at, rest.find_first_of(",]} \t\r\n", at) - at);
      rest.remove_prefix(at + number.size());
      return number;
    }
  }
  return {};
}

bool non_finite(std::string_view number) {
  if (number == "NaN" || number == "Infinity" || number == "-Infinity") return true;
  const bool may_overflow = number.size() > 300 || number.find_first_of("eE") != std::string::npos;
  return may_overflow && std::isinf(parse_double(number).value_or(0));
}

std::string make_strict(std::string_view original) {
  std::string strict(original);
  replace_lone_surrogates(strict);
  std::string_view rest = original;
  for (auto number = take_number(rest); !number.empty(); number = take_number(rest)) {
    if (!non_finite(number)) continue;
    const std::size_t at = number.data() - original.data();
    strict.replace(at, number.size(), number.size(), ' ');
    strict[at] = '0';
  }
  return strict;
}

}  // namespace

/// Receives nlohmann's SAX events.
class JsonBuilder {
 public:
  explicit JsonBuilder(std::string_view original)
      : unread_(original),
        counts_(count_items(original)),
        recent_(std::bit_ceil(std::clamp<std::size_t>(original.size() / 64, 1, 65536))) {}

  Json take() { return std::move(root_); }

  bool null() { return add({}); }
  bool boolean(bool value) { return add_scalar(Json::Type::boolean, value ? "true" : "false"); }
  bool number_integer(std::int64_t) { return add_number(); }
  bool number_unsigned(std::uint64_t) { return add_number(); }
  bool number_float(double, const std::string&) { return add_number(); }
  bool string(const std::string& value) { return add_scalar(Json::Type::string, value); }
  static bool binary(nlohmann::json::binary_t&) { return false; }
  bool start_object(std::size_t) { return open(Json::Type::object); }
  bool start_array(std::size_t) { return open(Json::Type::list); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }
  bool key(const std::string& name) {
    open_.back().key = name;
    return true;
  }
  static bool parse_error(std::size_t, const std::string&, const std::exception& error) {
    // Neither the exception's id nor the offending bytes, which need not be text, help the reader.
    std::string_view cause = error.what();
    cause = cause.substr(cause.find("] ") + 2);
    fail(ErrorCode::metadata, "invalid JSON: {}", cause.substr(0, cause.find("; last read")));
  }

 private:
  struct ItemCount {
    /// Which list or object, in the order in which they open.
    std::uint32_t container;
    std::uint32_t items;
  };

  struct Open {
    Json container;
    /// Of the member whose value comes next.
    std::string key;
  };

  // The sizes of the lists and objects that have several items, in order, so that none has to grow.
  // It stops where the parser will: at too deep a nesting.
  static std::vector<ItemCount> count_items(std::string_view text) {
    std::vector<ItemCount> counts;
    std::vector<ItemCount> open;
    std::uint32_t containers = 0;
    std::size_t values = 0;
    for (std::size_t at = 0; at < text.size() && open.size() <= kMaxJsonDepth; ++at) {
      const char c = text[at];
      if (c == '"') {
        at = closing_quote(text, at);
      } else if ((c == ',' || c == '[' || c == '{') && ++values > kMaxJsonValues) {
        fail(ErrorCode::unsupported, "the JSON has more than {} values", kMaxJsonValues);
      } else if (c == '[' || c == '{') {
        open.push_back({.container = containers++, .items = 1});
      } else if (c == ',' && !open.empty()) {
        ++open.back().items;
      } else if ((c == ']' || c == '}') && !open.empty()) {
        if (open.back().items > 1) counts.push_back(open.back());
        open.pop_back();
      }
    }
    std::ranges::sort(counts, {}, &ItemCount::container);
    return counts;
  }

  bool add(Json value) {
    if (open_.empty()) {
      root_ = std::move(value);
    } else {
      open_.back().container.append(std::move(open_.back().key), std::move(value));
    }
    return true;
  }
  Json& recent(std::size_t hash, Json::Type type) {
    return recent_[(hash + static_cast<std::size_t>(type)) % recent_.size()];
  }
  bool add_scalar(Json::Type type, const std::string& text) {
    Json& known = recent(std::hash<std::string>()(text), type);
    if (known.type() != type || known.text() != text) known = Json(type, text);
    return add(known);
  }
  bool add_number() { return add_scalar(Json::Type::number, std::string(take_number(unread_))); }
  bool open(Json::Type type) {
    if (open_.size() == kMaxJsonDepth) {
      fail(ErrorCode::unsupported, "the JSON is nested more than {} deep", kMaxJsonDepth);
    }
    const bool counted = next_count_ < counts_.size() && counts_[next_count_].container == opened_;
    open_.push_back({.container = Json(type, counted ? counts_[next_count_++].items : 1)});
    ++opened_;
    return true;
  }
  bool close() {
    Json closed = std::move(open_.back().container);
    open_.pop_back();
    const auto items = closed.items();
    if (items.size() > (closed.is_list() ? 1 : 0)) return add(std::move(closed));
    Json& known =
        recent(items.empty() ? 0 : std::hash<void*>()(items[0].body_) / 16, closed.type());
    if (known.type() != closed.type() ||
        !std::ranges::equal(known.items(), items, {}, &Json::body_, &Json::body_)) {
      known = std::move(closed);
    }
    return add(known);
  }

  /// The original text after the last number.
  std::string_view unread_;
  std::vector<ItemCount> counts_;
  std::size_t next_count_ = 0;
  std::uint32_t opened_ = 0;
  /// By their hash, the latest scalars, empty containers and lists of one item. These take the most
  /// memory for their text, and are the ones that recur, so equal ones share it.
  std::vector<Json> recent_;
  Json root_;
  std::vector<Open> open_;
};

Json Json::parse(std::string_view text) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    fail(ErrorCode::metadata, "the text is UTF-16, but Zarr metadata must be UTF-8");
  }
  // nlohmann's parser would take it for the end.
  if (const std::size_t nul = text.find('\0'); nul != std::string::npos)
    fail(ErrorCode::metadata, "invalid JSON: byte {} is a NUL", nul);
  JsonBuilder builder(text);
  nlohmann::json::sax_parse(make_strict(text), &builder);
  return builder.take();
}

}  // namespace zj
