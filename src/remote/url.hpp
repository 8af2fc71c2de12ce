// URLs, and the other text that HTTP and S3 are made of.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace zj {

/// An http or https URL. All but `user` is as it goes on the wire.
struct Url {
  bool secure = false;
  /// "name:password", decoded; or empty.
  std::string user;
  /// In lower case, with its port unless that is the scheme's own.
  std::string host;
  /// Empty, or from its first '/' on.
  std::string path;
  std::string query;

  /// Encodes what may not stand in a URL, and keeps escapes. Throws `invalid_argument`, without
  /// quoting `text`.
  static Url parse(std::string_view text);

  [[nodiscard]] std::string origin() const { return (secure ? "https://" : "http://") + host; }
  [[nodiscard]] bool is_loopback() const;
};

/// Escapes every byte but RFC 3986's unreserved characters and those in `kept`.
std::string percent_encode(std::string_view text, std::string_view kept = "");
std::string percent_decode(std::string_view text);

std::string lower_case(std::string_view text);
std::string_view trimmed(std::string_view text, std::string_view blanks = " \t\r\n");
/// Whether every character is an ASCII letter, a digit or in `others`.
bool is_word(std::string_view text, std::string_view others);
/// Nothing unless all of `text` is such a number.
std::optional<std::uint64_t> parse_count(std::string_view text, int base = 10);
/// Empty if it is not set.
std::string environment(const char* name);

/// The content of each element `name` that has no attributes, still escaped. That is all that S3's
/// answers need of XML.
std::vector<std::string_view> xml_elements(std::string_view xml, std::string_view name);
/// The text of the first such element; empty if there is none.
std::string xml_text(std::string_view xml, std::string_view name);
std::string xml_unescape(std::string_view text);

}  // namespace zj
