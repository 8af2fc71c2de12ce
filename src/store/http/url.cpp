#include "store/http/url.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace zj {
namespace {

std::string for_the_wire(std::string_view text) {
  std::string result;
  for (; !text.empty(); text.remove_prefix(1)) {
    result += escaped_byte(text) ? "%" : percent_encode(text.substr(0, 1), "/?:@!$&'()*+,;=");
  }
  return result;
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

}  // namespace zj
