#include "store/schemes.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.hpp"
#include "store/cloud/azure.hpp"
#include "store/cloud/cloud.hpp"

namespace zj {
namespace {

std::shared_ptr<Cloud> connect_http(CloudSetup& setup) {
  return is_blob_url(Url::parse(setup.url)) ? connect_azure(setup) : connect_web(setup);
}

struct Scheme {
  const char* name;
  /// Other spellings, and then empty ones.
  std::array<std::string_view, 3> aliases;
  std::shared_ptr<Cloud> (*connect)(CloudSetup&);
};

constexpr auto kSchemes = std::to_array<Scheme>({
    {.name = "http", .connect = connect_http},
    {.name = "https", .connect = connect_http},
    {.name = "s3", .aliases = {"s3a"}, .connect = connect_s3},
    {.name = "gs", .aliases = {"gcs"}, .connect = connect_gcs},
    {.name = "az", .aliases = {"abfs", "abfss", "azure"}, .connect = connect_azure},
});

const Scheme* scheme_of(std::string_view url) {
  const std::size_t mark = url.find("://");
  if (mark == 0 || mark == std::string::npos) return nullptr;
  const std::string name = lower_case(url.substr(0, mark));
  const auto* found = std::ranges::find_if(kSchemes, [&](const Scheme& scheme) {
    return scheme.name == name || std::ranges::count(scheme.aliases, name) > 0;
  });
  return found != kSchemes.end() ? found : nullptr;
}

}  // namespace

bool is_remote(std::string_view location) { return scheme_of(location) != nullptr; }

const char* remote_scheme(std::string_view location) {
  const Scheme* scheme = scheme_of(location);
  return scheme != nullptr ? scheme->name : nullptr;
}

std::string remote_schemes() {
  std::string text;
  for (const Scheme& scheme : kSchemes) {
    if (!text.empty()) text += &scheme == &kSchemes.back() ? " and " : ", ";
    text.append(scheme.name).append("://");
  }
  return text;
}

std::shared_ptr<Store> open_remote(const std::string& url, const RemoteOptions& options) {
  const Scheme* scheme = scheme_of(url);
  if (scheme == nullptr)
    fail(ErrorCode::invalid_argument, "the URL's scheme is none of {}", remote_schemes());
  CloudSetup setup(scheme->name, url, options);
  auto cloud = scheme->connect(setup);
  return open_cloud(std::move(cloud), setup.finish());
}

}  // namespace zj
