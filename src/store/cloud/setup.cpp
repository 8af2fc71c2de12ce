#include "store/cloud/setup.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.hpp"
#include "store/http/curl.hpp"

namespace zj {
namespace {

Headers take_headers(StorageOptions& options) {
  constexpr std::array<std::string_view, 10> kOurs{
      "accept-encoding", "connection",    "content-length", "expect", "host",
      "if-match",        "if-none-match", "if-range",       "range",  "transfer-encoding"};
  const Json given = options.take("headers");
  if (!given.is_null() && !given.is_object()) {
    fail(ErrorCode::invalid_argument, "the storage option headers must map names to strings");
  }
  Headers headers;
  for (std::size_t i = 0; i < given.keys().size(); ++i) {
    const std::string name = lower_case(given.keys()[i]);
    const Json& value = given.items()[i];
    if (name.empty() || !is_word(name, "!#$%&'*+-.^_`|~")) {
      fail(ErrorCode::invalid_argument, "the name of a header holds a character that it may not");
    }
    if (std::ranges::count(kOurs, name) > 0) {
      fail(ErrorCode::invalid_argument, "the header {} is zarrjet's own to set", name);
    }
    if (!value.is_string() || !fits_header(value.text())) {
      fail(ErrorCode::invalid_argument, "the header {} must be a string without control characters",
           name);
    }
    headers[name] = trimmed(value.text());
  }
  return headers;
}

std::string take_certificates(StorageOptions& options) {
  const Json given = options.take("ca_bundle");
  if (given.is_string()) return given.text();
  if (given.is_null() || (given.is_bool() && !given.is_false())) return {};
  fail(ErrorCode::invalid_argument,
       "TLS is always verified; to trust a server, give its certificate's path as ca_bundle");
}

}  // namespace

std::string first_of(std::initializer_list<std::string> candidates) {
  const auto* found = std::ranges::find_if_not(candidates, &std::string::empty);
  return found != candidates.end() ? *found : "";
}

CloudSetup::CloudSetup(std::string_view scheme, std::string url, const RemoteOptions& remote)
    : scheme(scheme),
      url(std::move(url)),
      options(remote.storage_options),
      settings{.headers = take_headers(options), .credentials = remote.credentials} {
  Transport& transport = settings.transport;
  transport.certificates = take_certificates(options);
  transport.timeout = Seconds(options.number("timeout", transport.timeout.count(), 0.01, 86400));
  settings.connections = static_cast<std::size_t>(options.number("max_connections", 0, 1, 1024));
  settings.retries = static_cast<int>(options.number("retries", settings.retries, 0, 100));
  anonymous = options.flag("anon", false);
}

void CloudSetup::set_endpoint(const std::string& text) {
  Url& endpoint = settings.endpoint = Url::parse(text);
  endpoint.path.resize(endpoint.path.find_last_not_of('/') + 1);
  std::string user = std::exchange(endpoint.user, {});
  if (user.empty()) return;
  if (user.find(':') == std::string::npos) user += ':';
  settings.headers.emplace("authorization", "Basic " + to_base64(bytes_of(user)));
}

std::string CloudSetup::parse_bucket() {
  const std::string rest = url.substr(url.find("://") + 3);
  std::string bucket = rest.substr(0, rest.find('/'));
  if (trimmed(bucket, ".").empty() || !is_word(bucket, "-._")) {
    fail(ErrorCode::invalid_argument,
         "{}:// must be followed by a bucket's name; credentials and an endpoint go in "
         "storage_options",
         scheme);
  }
  settings.prefix = trimmed(std::string_view(rest).substr(bucket.size()), "/");
  settings.location =
      std::string(scheme) + "://" + bucket + (settings.prefix.empty() ? "" : "/") + settings.prefix;
  return bucket;
}

void CloudSetup::take_token() {
  constexpr std::array<std::string_view, 4> kLogins{"browser", "cache", "cloud", "google_default"};
  const std::string token = options.text("token");
  if (std::ranges::count(kLogins, token) > 0 || token.ends_with(".json")) {
    fail(ErrorCode::invalid_argument,
         "the storage option token must be an access token or \"anon\"; for other ways to sign in, "
         "give a credentials callback");
  }
  if (!token.empty() && token != "anon") {
    settings.credentials = [token] { return Credentials{.token = token}; };
  }
}

Settings CloudSetup::finish() {
  options.finish(scheme);
  if (anonymous || settings.headers.contains("authorization")) {
    settings.credentials = nullptr;
    settings.anonymous_reason.clear();
  }
  std::string& trusted = settings.transport.certificates;
  if (trusted.empty()) trusted = find_certificates();
  return std::move(settings);
}

}  // namespace zj
