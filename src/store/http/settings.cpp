#include "store/http/settings.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/system.hpp"
#include "base/text.hpp"
#include "store/cloud/aws_profile.hpp"
#include "store/http/curl.hpp"
#include "store/http/storage_options.hpp"

namespace zj {
namespace {

std::string first_of(std::initializer_list<std::string> candidates) {
  const auto* found = std::ranges::find_if_not(candidates, &std::string::empty);
  return found != candidates.end() ? *found : "";
}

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

/// Turns a name and password in the URL into a header, which no redirect carries elsewhere.
void set_endpoint(Settings& settings, const std::string& text) {
  Url& url = settings.endpoint = Url::parse(text);
  url.path.resize(url.path.find_last_not_of('/') + 1);
  std::string user = std::exchange(url.user, {});
  if (user.empty()) return;
  if (user.find(':') == std::string::npos) user += ':';
  settings.headers.emplace("authorization", "Basic " + to_base64(bytes_of(user)));
}

/// What follows the bucket is a key, in which no character is special.
void set_bucket(Settings& settings, std::string_view scheme, std::string_view url) {
  url = url.substr(url.find("://") + 3);
  settings.bucket = url.substr(0, url.find('/'));
  if (trimmed(settings.bucket, ".").empty() || !is_word(settings.bucket, "-._")) {
    fail(ErrorCode::invalid_argument,
         "{}:// must be followed by a bucket's name; credentials and an endpoint go in "
         "storage_options",
         scheme);
  }
  settings.prefix = trimmed(url.substr(settings.bucket.size()), "/");
  settings.location = std::string(scheme) + "://" + settings.bucket +
                      (settings.prefix.empty() ? "" : "/") + settings.prefix;
}

void take_token(Settings& settings, StorageOptions& options) {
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

void take_s3_credentials(Settings& settings, StorageOptions& options, const std::string& profile) {
  Credentials given{.access_key = options.text("key"),
                    .secret_key = options.text("secret"),
                    .token = options.text("token")};
  if (given.access_key.empty() != given.secret_key.empty() ||
      (given.access_key.empty() && !given.token.empty())) {
    fail(ErrorCode::invalid_argument, "the storage options key and secret must both be given");
  }
  if (!given.access_key.empty()) {
    settings.credentials = [given] { return given; };
  } else if (!settings.credentials) {
    settings.credentials = find_aws_credentials(profile);
    if (settings.credentials) return;
    settings.anonymous_reason =
        "no keys were found in storage_options, the environment or a profile";
  }
}

void take_s3(Settings& settings, StorageOptions& options, bool anonymous) {
  const std::string name = options.text("profile");
  AwsProfile profile = read_aws_profile(name);
  if (!name.empty() && profile.empty()) {
    fail(ErrorCode::invalid_argument, "there is no AWS profile {}", quote(name));
  }
  if (anonymous) {
    for (const char* unused : {"key", "secret", "token"}) options.take(unused);
  } else {
    take_s3_credentials(settings, options, name);
  }
  settings.region = first_of({options.text("region"), environment("AWS_REGION"),
                              environment("AWS_DEFAULT_REGION"), profile["region"], "us-east-1"});
  if (!is_region(settings.region)) {
    fail(ErrorCode::invalid_argument, "{} is not the name of a region", quote(settings.region));
  }
  const std::string endpoint =
      first_of({options.text("endpoint_url"), environment("AWS_ENDPOINT_URL_S3"),
                environment("AWS_ENDPOINT_URL"), profile["endpoint_url"]});
  settings.endpoint.secure = true;
  if (!endpoint.empty()) set_endpoint(settings, endpoint);

  const std::string style = first_of({options.text("addressing_style"), "auto"});
  if (style != "auto" && style != "path" && style != "virtual") {
    fail(ErrorCode::invalid_argument, "addressing_style must be auto, path or virtual");
  }
  // Amazon's certificates cover one label before their own name.
  const bool label =
      is_word(settings.bucket, "-") && settings.bucket == lower_case(settings.bucket);
  settings.virtual_host = style == "virtual" || (style == "auto" && endpoint.empty() && label);
  if (options.flag("requester_pays", false)) settings.headers["x-amz-request-payer"] = "requester";
  std::string& trusted = settings.transport.certificates;
  trusted = first_of({trusted, environment("AWS_CA_BUNDLE"), profile["ca_bundle"]});
  settings.conditional_writes = options.flag("conditional_writes", true);
  settings.part_size = static_cast<std::uint64_t>(
      options.number("part_size", static_cast<double>(settings.part_size), 5 * kMiB, 5120 * kMiB));
}

void take_gcs(Settings& settings, StorageOptions& options) {
  take_token(settings, options);
  std::string emulator = environment("STORAGE_EMULATOR_HOST");
  if (!emulator.empty() && emulator.find("://") == std::string::npos) emulator.insert(0, "http://");
  set_endpoint(settings, first_of({options.text("endpoint_url"), emulator,
                                   "https://storage.googleapis.com"}));
  if (!settings.credentials) settings.anonymous_reason = "no token was given";
}

}  // namespace

bool fits_header(std::string_view text) {
  return std::ranges::none_of(text,
                              [](unsigned char c) { return (c < ' ' && c != '\t') || c == 127; });
}

bool is_region(std::string_view text) {
  return !text.empty() && text.size() < 64 && is_word(text, "-_");
}

std::optional<Service> service_of(std::string_view url) {
  const std::size_t mark = url.find("://");
  const std::string scheme = mark != std::string::npos ? lower_case(url.substr(0, mark)) : "";
  if (scheme == "http" || scheme == "https") return Service::http;
  if (scheme == "s3" || scheme == "s3a") return Service::s3;
  if (scheme == "gs" || scheme == "gcs") return Service::gcs;
  return std::nullopt;
}

Settings resolve_settings(const std::string& url, const RemoteOptions& remote) {
  const auto service = service_of(url);
  if (!service) fail(ErrorCode::invalid_argument, "the URL's scheme must be http, https, s3 or gs");
  StorageOptions options(remote.storage_options);
  Settings settings{
      .service = *service, .headers = take_headers(options), .credentials = remote.credentials};
  Transport& transport = settings.transport;
  transport.certificates = take_certificates(options);
  transport.timeout = Seconds(options.number("timeout", transport.timeout.count(), 0.01, 86400));
  settings.connections = static_cast<std::size_t>(options.number("max_connections", 0, 1, 1024));
  settings.retries = static_cast<int>(options.number("retries", settings.retries, 0, 100));
  const bool anonymous = options.flag("anon", false);

  const char* scheme = *service == Service::http ? "http" : *service == Service::s3 ? "s3" : "gs";
  if (*service == Service::http) {
    set_endpoint(settings, url);
    settings.location = settings.endpoint.origin() + settings.endpoint.path;
    take_token(settings, options);
  } else if (set_bucket(settings, scheme, url); *service == Service::s3) {
    take_s3(settings, options, anonymous);
  } else {
    take_gcs(settings, options);
  }
  options.finish(scheme);
  if (anonymous || settings.headers.contains("authorization")) {
    settings.credentials = nullptr;
    settings.anonymous_reason.clear();
  }
  if (transport.certificates.empty()) transport.certificates = find_certificates();
  return settings;
}

}  // namespace zj
