// Stores behind a URL: HTTP, S3 and Google Cloud Storage.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "store/store.hpp"

namespace zj {

struct Credentials {
  std::string access_key;
  std::string secret_key;
  /// S3's session token, or a bearer token.
  std::string token;
  /// In seconds since 1970; 0 for never.
  double expiry = 0;
};

struct RemoteOptions {
  /// A JSON object, as docs/remote.md describes it. Empty for none.
  std::string storage_options;
  /// Called on any thread when credentials are first needed, about to expire or refused. It may
  /// block and throw. Empty for none.
  std::function<Credentials()> credentials;
};

/// Whether `location` starts with a scheme that `open_remote` takes.
bool is_remote(std::string_view location);
/// The store of the keys below `url`. Contacts nothing.
std::shared_ptr<Store> open_remote(const std::string& url, const RemoteOptions& options);
}  // namespace zj
