#include "node/gene_order.hpp"

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "view/conversion.hpp"

namespace zj {
namespace {

using GeneNames = std::vector<std::string>;

/// "X" and "raw/X" have their table beside them, and "layers/NAME" has that of "X". The columns of
/// other matrices are no genes.
std::optional<Node> find_var(const Node& matrix) {
  if (matrix.ancestor_name(1) == "layers") return matrix.relative(2, "var");
  return matrix.ancestor_name(0) == "X" ? matrix.relative(1, "var") : std::nullopt;
}

/// Text of any kind, or an int64.
std::string spell_name(Kind kind, ConstBytes element) {
  if (kind == Kind::signed_integer) {
    return std::to_string(static_cast<std::int64_t>(load_le<std::uint64_t>(element.data(), 8)));
  }
  if (kind == Kind::text || kind == Kind::bytes) {
    StringRef text{};
    std::memcpy(&text, element.data(), sizeof text);
    return {text.data, text.size};
  }
  std::string text =
      kind == Kind::fixed_text ? from_utf32(element) : std::string(element.begin(), element.end());
  text.erase(text.find_last_not_of('\0') + 1);
  return text;
}

/// Empty unless it is an array of at most `most` texts or integers, in one dimension.
GeneNames read_names(const Node& node, std::int64_t most, const GeneOrder::Read& read) {
  if (!node.array()) return {};
  View view = select(node.array(), {});
  if (view.shape.size() != 1 || view.shape.front() > most) return {};
  if (view.data_type.kind == Kind::signed_integer ||
      view.data_type.kind == Kind::unsigned_integer) {
    view = astype(std::move(view), Kind::signed_integer, 8);
  }
  // Before anndata 0.7 the table was one structured array, whose first field is the index.
  const DataType& whole = view.data_type;
  const DataType& type = whole.fields.empty() ? whole : whole.fields.front().type;
  constexpr std::array kSpelled{Kind::signed_integer, Kind::text, Kind::bytes, Kind::fixed_text,
                                Kind::fixed_bytes};
  if (std::ranges::count(kSpelled, type.kind) == 0) return {};
  if (type.kind == Kind::signed_integer && type.size != 8) return {};

  std::vector<std::uint8_t> elements(byte_size(view, whole.size));
  const auto strings = read(view, elements.data());
  GeneNames names;
  for (ConstBytes rest = elements; !rest.empty(); rest = rest.subspan(whole.size)) {
    names.push_back(spell_name(type.kind, rest.first(type.size)));
  }
  return names;
}

/// As `read_names`, but strings that may be missing are a group.
GeneNames read_column(const std::optional<Node>& column, std::int64_t most,
                      const GeneOrder::Read& read) {
  const auto values = column && !column->array() ? column->relative(0, "values") : column;
  return values ? read_names(*values, most, read) : GeneNames();
}

/// The member of `table` that an attribute of `node` names.
std::optional<Node> named_member(const Node& table, const Node& node, const char* attribute) {
  const Json attributes = Json::parse(node.metadata().attributes);
  if (!attributes[attribute].is_string()) return std::nullopt;
  return table.relative(0, attributes[attribute].text());
}

/// Empty where the table has no index in a known encoding.
GeneNames read_index(const Node& var, std::int64_t count, const GeneOrder::Read& read) {
  if (var.array()) return read_names(var, count, read);
  const auto index = named_member(var, var, "_index");
  if (!index) return {};
  // anndata 0.7 stored only the codes there, and the categories elsewhere in the table.
  const auto listed =
      index->array() ? named_member(var, *index, "categories") : index->relative(0, "categories");
  if (!listed) return read_column(index, count, read);

  const GeneNames categories = read_column(listed, kMaxExtent, read);
  if (categories.empty()) return {};
  GeneNames names = read_column(index->array() ? index : index->relative(0, "codes"), count, read);
  for (std::string& name : names) {
    const auto code = parse_count(name);
    name = code && *code < categories.size() ? categories[*code] : "";
  }
  return names;
}

/// Empty too where they are in a codec or a data type that cannot be read.
GeneNames find_names(const Node& matrix, std::int64_t count, const GeneOrder::Read& read) {
  try {
    const auto var = find_var(matrix);
    return var ? read_index(*var, count, read) : GeneNames();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unsupported) throw;
    return {};
  }
}

}  // namespace

void GeneOrder::require_same(const Node& group, std::int64_t columns) {
  GeneNames names = find_names(group, columns, read_);
  if (std::ssize(names) != columns) return;
  if (location_.empty()) {
    location_ = group.location();
    names_ = std::move(names);
    return;
  }
  const auto [ours, theirs] = std::ranges::mismatch(names, names_);
  if (ours == names.end() || theirs == names_.end()) return;
  fail(
      ErrorCode::invalid_argument,
      "the matrices differ in their genes or in the order of those: by the index of var, column {} "
      "is {} in {}, but {} in {}",
      ours - names.begin(), *ours, group.location(), *theirs, location_);
}

}  // namespace zj
