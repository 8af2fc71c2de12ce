// Listings in pages: S3's ListObjectsV2, which Google Cloud Storage has too, and Azure's List
// Blobs.
#include <algorithm>
#include <set>
#include <utility>

#include "base/text.hpp"
#include "store/cloud/cloud.hpp"
#include "store/cloud/xml.hpp"

namespace zj {
namespace {

/// The text of each `field` in each of the `elements`.
std::vector<std::string> names_in(pugi::xml_node result, const char* elements, const char* field) {
  const bool encoded = std::string_view(result.child_value("EncodingType")) == "url";
  std::vector<std::string> names;
  for (const pugi::xml_node element : result.children(elements)) {
    for (const pugi::xml_node entry : element.children(field)) {
      std::string name = entry.child_value();
      if (encoded) std::ranges::replace(name, '+', ' ');
      names.push_back(encoded ? percent_decode(name) : name);
    }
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

/// Of those of `keys` that `below` keeps.
std::vector<std::string> tags_below(const std::string& prefix, const std::vector<std::string>& keys,
                                    const std::vector<std::string>& tags) {
  std::vector<std::string> kept;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (keys[i].starts_with(prefix)) kept.push_back(tags.size() == keys.size() ? tags[i] : "");
  }
  return kept;
}

std::vector<std::string> folders_below(const std::string& prefix,
                                       const std::vector<std::string>& names) {
  std::vector<std::string> folders;
  for (std::string& name : below(prefix, names)) {
    if (name.ends_with('/')) name.pop_back();
    if (is_folder_name(name)) folders.push_back(std::move(name));
  }
  return folders;
}

pugi::xml_node whole_result(const Xml& xml, std::string_view name) {
  if (!xml.is_whole(name)) fail(ErrorCode::store, "the answer to a listing is not a whole one");
  return xml.find(name);
}

}  // namespace

bool is_folder_name(std::string_view name) {
  return !name.empty() && name != "." && name != ".." && name.find('/') == std::string::npos;
}

ListingPage parse_listing(std::string_view answer, const std::string& start) {
  const Xml xml(answer);
  const pugi::xml_node result = whole_result(xml, "ListBucketResult");
  const auto keys = names_in(result, "Contents", "Key");
  const auto prefixes = names_in(result, "CommonPrefixes", "Prefix");
  ListingPage listing{
      .page = {.keys = below(start, keys),
               .prefixes = folders_below(start, prefixes),
               .tags = tags_below(start, keys, names_in(result, "Contents", "ETag"))}};
  if (xml.text("IsTruncated") != "true") return listing;
  // A server that has only the first version of the call gives no token.
  const std::string token = xml.text("NextContinuationToken");
  const std::string last =
      std::max(keys.empty() ? "" : keys.back(), prefixes.empty() ? "" : prefixes.back());
  listing.next = token.empty() ? "&marker=" + percent_encode(last)
                               : "&continuation-token=" + percent_encode(token);
  return listing;
}

ListingPage parse_blob_listing(std::string_view answer, const std::string& start) {
  const Xml xml(answer);
  const pugi::xml_node result = whole_result(xml, "EnumerationResults");
  Page found;
  for (const pugi::xml_node entry : result.child("Blobs").children()) {
    const pugi::xml_node name = entry.child("Name");
    const std::string_view type = entry.child("Properties").child_value("ResourceType");
    auto& names = std::string_view(entry.name()) == "BlobPrefix" ? found.prefixes
                  : type == "directory"                          ? found.directories
                                                                 : found.keys;
    if (name.empty()) continue;
    names.push_back(name.attribute("Encoded").as_bool() ? percent_decode(name.child_value())
                                                        : name.child_value());
    if (&names == &found.keys)
      found.tags.emplace_back(entry.child("Properties").child_value("Etag"));
  }
  const std::string_view marker = result.child_value("NextMarker");
  return {.page = {.keys = below(start, found.keys),
                   .prefixes = folders_below(start, found.prefixes),
                   .directories = below(start, found.directories),
                   .tags = tags_below(start, found.keys, found.tags)},
          .next = marker.empty() ? "" : "&marker=" + percent_encode(marker)};
}

ListingPage Cloud::list_page(Client& client, const std::string& start, Depth depth,
                             std::size_t page_size, const std::string& place) const {
  const std::string query =
      formatted("list-type=2&encoding-type=url&max-keys={}&prefix={}{}", page_size,
                percent_encode(start), depth == Depth::shallow ? "&delimiter=%2F" : "");
  return parse_listing(client.require({.query = query + place}).body, start);
}

bool Cloud::list(Client& client, const std::string& prefix, Depth depth, std::size_t page_size,
                 const PageVisitor& visit) const {
  std::string start = client.full_key(prefix);
  if (!start.empty() && !start.ends_with('/')) start += '/';
  std::set<std::string> places;
  for (std::string place; places.insert(place).second;) {
    auto [page, next] = list_page(client, start, depth, page_size, place);
    if (!visit(page)) return false;
    if (next.empty()) return true;
    place = std::move(next);
  }
  fail(ErrorCode::store, "the pages of a listing go round in a circle");
}

}  // namespace zj
