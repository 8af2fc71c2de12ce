#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "format/json.hpp"

namespace zj {

/// A v3 extension point: a codec, data type, chunk grid, key encoding or storage transformer.
struct Extension {
  std::string name;
  /// An object, or null.
  Json configuration;
  bool must_understand = true;
  /// The `id` of a v2 codec, or the stored name of one that this stands for.
  std::string v2_id;
};

/// Parses an object or a short-hand name. `what` names the extension point in errors.
Extension parse_extension(const Json& json, std::string_view what);

/// Parses the list of codecs `object[key]`.
std::vector<Extension> parse_codecs(const Json& object, std::string_view key);

/// An extension point as it is stored.
Json configured(std::string_view name, std::vector<std::pair<std::string, Json>> configuration);

/// A JSON list.
std::string dump_extensions(std::span<const Extension> extensions);

/// Throws for a member of `object` that is not among `known`.
void check_members(const Json& object, std::string_view what,
                   std::initializer_list<std::string_view> known);

}  // namespace zj
