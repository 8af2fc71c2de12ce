#include "remote/url.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <utility>

#include "base/error.hpp"
#include "format/text.hpp"

namespace zj {
namespace {

/// The byte that an escape at the start of `text` stands for.
std::optional<std::uint64_t> escaped_byte(std::string_view text) {
  return text.size() >= 3 && text[0] == '%' ? parse_count(text.substr(1, 2), 16) : std::nullopt;
}

std::string for_the_wire(std::string_view text) {
  std::string result;
  for (; !text.empty(); text.remove_prefix(1)) {
    result += escaped_byte(text) ? "%" : percent_encode(text.substr(0, 1), "/?:@!$&'()*+,;=");
  }
  return result;
}

std::optional<std::string> entity_text(std::string_view name) {
  constexpr std::array<std::pair<std::string_view, const char*>, 5> kNamed{
      {{"amp", "&"}, {"lt", "<"}, {"gt", ">"}, {"quot", "\""}, {"apos", "'"}}};
  for (const auto& [known, text] : kNamed) {
    if (name == known) return text;
  }
  if (!name.starts_with('#')) return std::nullopt;
  const auto number =
      name.starts_with("#x") ? parse_count(name.substr(2), 16) : parse_count(name.substr(1));
  if (!number) return std::nullopt;
  const auto unit = static_cast<std::uint32_t>(*number);
  return from_utf32({reinterpret_cast<const std::uint8_t*>(&unit), sizeof(unit)});
}

}  // namespace

Url Url::parse(std::string_view text) {
  Url url;
  const std::size_t mark = text.find("://");
  const std::string scheme = lower_case(text.substr(0, mark));
  if (mark == std::string::npos || (scheme != "http" && scheme != "https")) {
    fail(ErrorCode::invalid_argument, "the URL must start with http:// or https://");
  }
  url.secure = scheme == "https";
  text = text.substr(0, text.find('#')).substr(mark + 3);
  if (const std::size_t question = text.find('?'); question != std::string::npos) {
    url.query = for_the_wire(text.substr(question + 1));
    text = text.substr(0, question);
  }
  std::string_view host = text.substr(0, text.find('/'));
  url.path = for_the_wire(text.substr(host.size()));
  if (const std::size_t at = host.rfind('@'); at != std::string::npos) {
    url.user = percent_decode(host.substr(0, at));
    host.remove_prefix(at + 1);
  }
  const std::size_t colon = host.ends_with(']') ? std::string::npos : host.rfind(':');
  const std::string_view name = host.substr(0, colon);
  const std::uint64_t usual = url.secure ? 443 : 80;
  const auto port = colon == std::string::npos ? usual : parse_count(host.substr(colon + 1));
  const bool bracketed = name.starts_with('[') && name.ends_with(']');
  if (name.empty() || !is_word(name, bracketed ? "[]:." : "-._") || !port || *port > 65535) {
    fail(ErrorCode::invalid_argument, "the URL has no valid host and port");
  }
  url.host = lower_case(name) + (*port == usual ? "" : ':' + std::to_string(*port));
  return url;
}

bool Url::is_loopback() const {
  const std::string name = host.substr(0, host.find(':'));
  return name == "localhost" || host.starts_with("[::1]") ||
         (name.starts_with("127.") && name.find_first_not_of("0123456789.") == std::string::npos);
}

std::string percent_encode(std::string_view text, std::string_view kept) {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  std::string result;
  for (const char& c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (is_word({&c, 1}, "-._~") || kept.find(c) != std::string::npos) {
      result += c;
    } else {
      result += {'%', kDigits[byte / 16], kDigits[byte % 16]};
    }
  }
  return result;
}

std::string percent_decode(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const auto byte = escaped_byte(text);
    result += byte ? static_cast<char>(*byte) : text[0];
    text.remove_prefix(byte ? 3 : 1);
  }
  return result;
}

std::string lower_case(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
  }
  return result;
}

std::string_view trimmed(std::string_view text, std::string_view blanks) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(blanks)));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

bool is_word(std::string_view text, std::string_view others) {
  return std::ranges::all_of(text, [others](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
           others.find(c) != std::string::npos;
  });
}

std::optional<std::uint64_t> parse_count(std::string_view text, int base) {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

std::string environment(const char* name) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): the library never changes the environment
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::vector<std::string_view> xml_elements(std::string_view xml, std::string_view name) {
  const std::string start = '<' + std::string(name) + '>';
  const std::string end = "</" + start.substr(1);
  std::vector<std::string_view> found;
  for (std::size_t at = xml.find(start); at != std::string::npos; at = xml.find(start, at)) {
    const std::size_t first = at + start.size();
    at = xml.find(end, first);
    if (at != std::string::npos) found.push_back(xml.substr(first, at - first));
  }
  return found;
}

std::string xml_text(std::string_view xml, std::string_view name) {
  const auto found = xml_elements(xml, name);
  return found.empty() ? "" : xml_unescape(found.front());
}

std::string xml_unescape(std::string_view text) {
  constexpr std::size_t kLongestEntity = 12;
  std::string result;
  while (!text.empty()) {
    const std::size_t end =
        text[0] == '&' ? text.substr(0, kLongestEntity).find(';') : std::string::npos;
    const auto entity =
        end != std::string::npos ? entity_text(text.substr(1, end - 1)) : std::nullopt;
    result += entity ? *entity : text.substr(0, 1);
    text.remove_prefix(entity ? end + 1 : 1);
  }
  return result;
}

}  // namespace zj
