#pragma once

#include <functional>
#include <string>

#include "store/credentials.hpp"
#include "store/http/exchange.hpp"

namespace zj {

/// A URL, its options and the environment, checked and resolved. docs/reference/remote.md lists
/// them.
struct Settings {
  /// The store's root, for errors. It holds no secret.
  std::string location;
  /// The root itself, or a bucket's endpoint. It has no host where the region decides that.
  Url endpoint;
  /// The root's key in the bucket, without slashes at its ends.
  std::string prefix;
  /// Where the first call goes; empty for a server without regions.
  std::string region;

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
};

}  // namespace zj
