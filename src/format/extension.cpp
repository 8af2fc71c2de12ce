#include "format/extension.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace zj {

Extension parse_extension(const Json& json, std::string_view what) {
  if (json.is_string()) return {.name = json.text()};
  if (!json["name"].is_string()) {
    fail(ErrorCode::metadata, "a {} must be a name or an object with a \"name\", not {}", what,
         json.excerpt());
  }
  const Json& configuration = json["configuration"];
  if (!configuration.is_blank() && !configuration.is_object()) {
    fail(ErrorCode::metadata, "the configuration of the {} {} must be an object, not {}", what,
         json["name"].excerpt(), configuration.excerpt());
  }
  return {.name = json["name"].text(),
          .configuration = configuration.is_object() ? configuration : Json(),
          .must_understand = !json["must_understand"].is_false()};
}

std::vector<Extension> parse_codecs(const Json& object, std::string_view key) {
  std::vector<Extension> codecs;
  for (const Json& codec : object.list(key)) codecs.push_back(parse_extension(codec, "codec"));
  return codecs;
}

Json configured(std::string_view name, std::vector<std::pair<std::string, Json>> configuration) {
  return Json::object_of(
      {{"name", Json::of(name)}, {"configuration", Json::object_of(std::move(configuration))}});
}

std::string dump_extensions(std::span<const Extension> extensions) {
  std::string out = "[";
  for (const Extension& extension : extensions) {
    out += (out.size() > 1 ? ",{\"name\":" : "{\"name\":") + quote(extension.name);
    if (!extension.configuration.is_null()) {
      out += ",\"configuration\":" + extension.configuration.dump();
    }
    out += extension.must_understand ? "}" : ",\"must_understand\":false}";
  }
  return out + ']';
}

void check_members(const Json& object, std::string_view what,
                   std::initializer_list<std::string_view> known) {
  for (const std::string& key : object.keys()) {
    if (std::ranges::count(known, key) == 0) {
      fail(ErrorCode::invalid_argument, "{} has the unknown member {}", what, quote(key));
    }
  }
}

}  // namespace zj
