// A web server. It is often the front of a bucket, so its errors are read as a cloud's.
#include <set>
#include <utility>

#include "base/text.hpp"
#include "store/cloud/cloud.hpp"
#include "store/cloud/xml.hpp"

namespace zj {
namespace {

class WebServer final : public Cloud {
 public:
  using Cloud::Cloud;

  [[nodiscard]] std::string spell(const std::string& key) const override {
    return percent_encode(key, "/");
  }

  bool list(Client& /*client*/, const std::string& /*prefix*/, Depth /*depth*/,
            std::size_t /*page_size*/, const PageVisitor& /*visit*/) const override {
    return false;
  }

  [[nodiscard]] std::shared_ptr<const Cloud> above() const override {
    Url root = address("");
    if (root.path.empty()) return nullptr;
    root.path.resize(root.path.rfind('/'));
    return std::make_shared<WebServer>(std::move(root));
  }

  /// Those that the index page for `prefix` links to. Throws `unsupported` if there is no such
  /// page.
  [[nodiscard]] std::vector<std::string> folders(Client& client,
                                                 const std::string& prefix) const override;
};

std::vector<std::string> WebServer::folders(Client& client, const std::string& prefix) const {
  const std::string folder = prefix + '/';
  const Response response = client.send({.key = folder, .decodes = true}).get();
  if (!response.ok() && (response.failure || response.status >= 500 || response.status == 401)) {
    throw client.refusal(response);
  }
  const std::string own_path =
      percent_decode(client.settings().endpoint.path) + (prefix.empty() ? "" : "/") + folder;
  const std::string_view html = response.ok() ? std::string_view(response.body) : "";
  const std::string lower = lower_case(html);
  constexpr std::string_view kLink = "href=";
  std::set<std::string> names;
  bool shows_node = lower.find("index of") != std::string::npos;
  for (std::size_t at = 0; (at = lower.find(kLink, at)) != std::string::npos;) {
    at += kLink.size();
    const std::string_view rest = trimmed(html.substr(at), "\"'");
    const char quote = at < html.size() && html[at] == '\'' ? '\'' : '"';
    const Xml link(formatted("<a href={0}{1}{0}/>", quote, rest.substr(0, rest.find(quote))));
    std::string name = percent_decode(link.find("a").attribute("href").value());
    if (name.starts_with(own_path)) name.erase(0, own_path.size());
    if (name.starts_with("./")) name.erase(0, 2);
    shows_node |= name == "zarr.json" || name == ".zgroup";
    if (name.ends_with('/') && is_folder_name(name.erase(name.size() - 1)))
      names.insert(std::move(name));
  }
  if (names.empty() && !shows_node) {
    fail(
        ErrorCode::unsupported,
        "the server does not list this folder (HTTP {}), so the group needs consolidated metadata; "
        "its members can still be opened by name",
        response.status);
  }
  return {names.begin(), names.end()};
}

}  // namespace

std::shared_ptr<Cloud> connect_web(CloudSetup& setup) {
  setup.scheme = "http";  // errors call both schemes that, since they have the same options
  setup.set_endpoint(setup.url);
  const Url& root = setup.settings.endpoint;
  setup.settings.location = root.origin() + root.path;
  setup.take_token();
  return std::make_shared<WebServer>(root);
}

}  // namespace zj
