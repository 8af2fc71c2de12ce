#include "store/cloud/listing.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.hpp"
#include "store/cloud/xml.hpp"

namespace zj {
namespace {

/// The text of `field` in each of the `elements`.
std::vector<std::string> names_in(std::string_view xml, std::string_view elements,
                                  std::string_view field) {
  const bool encoded = xml_text(xml, "EncodingType") == "url";
  std::vector<std::string> names;
  for (const std::string_view element : xml_elements(xml, elements)) {
    std::string name = xml_text(element, field);
    if (encoded) std::ranges::replace(name, '+', ' ');
    names.push_back(encoded ? percent_decode(name) : name);
  }
  return names;
}

std::vector<std::string> below(const std::string& prefix, const std::vector<std::string>& names) {
  std::vector<std::string> rests;
  for (const std::string& name : names) {
    if (name.starts_with(prefix)) rests.push_back(name.substr(prefix.size()));
  }
  return rests;
}

bool is_name(std::string_view name) {
  return !name.empty() && name != "." && name != ".." && name.find('/') == std::string::npos;
}

}  // namespace

void list_bucket(Client& client, const std::string& prefix, Depth depth, std::size_t page_size,
                 const std::function<bool(const Page&)>& visit) {
  std::string start = client.full_key(prefix);
  if (!start.empty() && !start.ends_with('/')) start += '/';
  const std::string query =
      formatted("list-type=2&encoding-type=url&max-keys={}&prefix={}{}", page_size,
                percent_encode(start), depth == Depth::shallow ? "&delimiter=%2F" : "");
  std::set<std::string> places;
  for (std::string place; places.insert(place).second;) {
    const std::string xml = client.require({.query = query + place}).body;
    if (xml.find("</ListBucketResult>") == std::string::npos) {
      fail(ErrorCode::store, "the answer to a listing is not a whole one");
    }
    const auto keys = names_in(xml, "Contents", "Key");
    const auto prefixes = names_in(xml, "CommonPrefixes", "Prefix");
    Page page{.keys = below(start, keys)};
    for (std::string& name : below(start, prefixes)) {
      if (name.ends_with('/')) name.pop_back();
      if (is_name(name)) page.prefixes.push_back(std::move(name));
    }
    if (!visit(page) || xml_text(xml, "IsTruncated") != "true") return;
    // A server that has only the first version of the call gives no token.
    const std::string token = xml_text(xml, "NextContinuationToken");
    const std::string last =
        std::max(keys.empty() ? "" : keys.back(), prefixes.empty() ? "" : prefixes.back());
    place = token.empty() ? "&marker=" + percent_encode(last)
                          : "&continuation-token=" + percent_encode(token);
  }
  fail(ErrorCode::store, "the pages of a listing go round in a circle");
}

std::vector<std::string> list_index_page(Client& client, const std::string& prefix) {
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
    std::string name = percent_decode(xml_unescape(rest.substr(0, rest.find(quote))));
    if (name.starts_with(own_path)) name.erase(0, own_path.size());
    if (name.starts_with("./")) name.erase(0, 2);
    shows_node |= name == "zarr.json" || name == ".zgroup";
    if (name.ends_with('/') && is_name(name.erase(name.size() - 1))) names.insert(std::move(name));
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

}  // namespace zj
