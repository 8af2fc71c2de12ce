#pragma once

#include <functional>
#include <string>

#include "store/http/exchange.hpp"
#include "store/http/remote.hpp"

namespace zj {

enum class Service : std::uint8_t { http, s3, gcs };

/// A URL, its options and the environment, checked and resolved. docs/remote.md lists them.
struct Settings {
  Service service = Service::http;
  /// The store's root, for errors. It holds no secret.
  std::string location;
  /// The root itself, or a bucket's endpoint. For Amazon's own S3 it has no host.
  Url endpoint;
  std::string bucket;
  /// The root's key in the bucket, without slashes at its ends.
  std::string prefix;
  std::string region;
  /// Whether the bucket is named in the host, and not in the path.
  bool virtual_host = false;

  /// They go to the store's own origin and nowhere else.
  Headers headers;
  /// May block. Empty for anonymous access.
  std::function<Credentials()> credentials;
  /// Why access is anonymous, if the user did not ask for that.
  std::string anonymous_reason;

  Transport transport;
  /// To one origin; 0 leaves that to the client.
  std::size_t connections = 0;
  int retries = 6;
  std::uint64_t part_size = 16 * kMiB;
  bool conditional_writes = true;
};

/// Nothing for a scheme that no service has.
std::optional<Service> service_of(std::string_view url);
/// Throws `invalid_argument`, and quotes no value that could be a secret.
Settings resolve_settings(const std::string& url, const RemoteOptions& remote);

/// Whether `text` can be a header's value, and end no line.
bool fits_header(std::string_view text);
bool is_region(std::string_view text);

}  // namespace zj
