#pragma once

#include <string>
#include <string_view>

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
}  // namespace zj
