#include "store/cloud/xml.hpp"

#include <array>
#include <optional>

#include "base/text.hpp"

namespace zj {
namespace {

std::optional<std::string> entity_text(std::string_view name) {
  constexpr std::array<std::pair<std::string_view, const char*>, 5> kNamed{
      {{"amp", "&"}, {"lt", "<"}, {"gt", ">"}, {"quot", "\""}, {"apos", "'"}}};
  for (const auto& [known, text] : kNamed) {
    if (name == known) return text;
  }
  if (!name.starts_with('#')) return std::nullopt;
  const auto number =
      name.starts_with("#x") ? parse_count(name.substr(2), 16) : parse_count(name.substr(1));
  if (!number) return std::nullopt;
  const auto unit = static_cast<std::uint32_t>(*number);
  return from_utf32({reinterpret_cast<const std::uint8_t*>(&unit), sizeof(unit)});
}

}  // namespace

std::vector<std::string_view> xml_elements(std::string_view xml, std::string_view name) {
  const std::string start = '<' + std::string(name) + '>';
  const std::string end = "</" + start.substr(1);
  std::vector<std::string_view> found;
  for (std::size_t at = xml.find(start); at != std::string::npos; at = xml.find(start, at)) {
    const std::size_t first = at + start.size();
    at = xml.find(end, first);
    if (at != std::string::npos) found.push_back(xml.substr(first, at - first));
  }
  return found;
}

std::string xml_text(std::string_view xml, std::string_view name) {
  const auto found = xml_elements(xml, name);
  return found.empty() ? "" : xml_unescape(found.front());
}

std::string xml_unescape(std::string_view text) {
  constexpr std::size_t kLongestEntity = 12;
  std::string result;
  while (!text.empty()) {
    const std::size_t end =
        text[0] == '&' ? text.substr(0, kLongestEntity).find(';') : std::string::npos;
    const auto entity =
        end != std::string::npos ? entity_text(text.substr(1, end - 1)) : std::nullopt;
    result += entity ? *entity : text.substr(0, 1);
    text.remove_prefix(entity ? end + 1 : 1);
  }
  return result;
}

}  // namespace zj
