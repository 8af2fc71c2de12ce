// As much of XML as S3's answers need.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace zj {

/// The content of each element `name` that has no attributes, still escaped.
std::vector<std::string_view> xml_elements(std::string_view xml, std::string_view name);
/// The text of the first such element; empty if there is none.
std::string xml_text(std::string_view xml, std::string_view name);
std::string xml_unescape(std::string_view text);

}  // namespace zj
