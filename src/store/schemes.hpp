// Opens the stores behind a URL, by a table of schemes.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "store/credentials.hpp"
#include "store/store.hpp"

namespace zj {

struct RemoteOptions {
  /// A JSON object, as docs/reference/remote.md describes it. Empty for none.
  std::string storage_options;
  /// Called on any thread when credentials are first needed, about to expire or refused. It may
  /// block and throw. Empty for none.
  std::function<Credentials()> credentials;
};

/// Whether `location` starts with a scheme that `open_remote` takes.
bool is_remote(std::string_view location);
/// The usual spelling of that scheme, or else null.
const char* remote_scheme(std::string_view location);
/// Those schemes for a message, as in "a://, b:// and c://".
std::string remote_schemes();
/// The store of the keys below `url`. Contacts nothing.
std::shared_ptr<Store> open_remote(const std::string& url, const RemoteOptions& options);

}  // namespace zj
