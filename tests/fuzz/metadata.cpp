// An input is a document (see documents.hpp). An array that it describes is taken as far as its
// codec chain, which then encodes and decodes a chunk.

#include "format/metadata.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "chunks.hpp"
#include "codec/array_to_array/transpose.hpp"
#include "codec/elements.hpp"
#include "documents.hpp"
#include "format/dumping.hpp"
#include "format/editing.hpp"
#include "format/fill_value.hpp"

namespace zj::fuzz {
namespace {

template <class Work>
auto unless_refused(const Work& work) {
  return attempt({ErrorCode::metadata, ErrorCode::unsupported}, work);
}

std::optional<NodeMetadata> load_document(std::string_view name, std::string_view text) {
  const auto read = [&](const std::string& wanted) {
    return wanted == name ? std::optional(std::string(text)) : std::nullopt;
  };
  return unless_refused([&] { return load_node(read, true); }).value_or(std::nullopt);
}

void check_grid(const ArrayMetadata& array) {
  require(array.shape.size() <= kMaxRank && array.grid.axes.size() == array.shape.size(),
          "the grid has the array's rank");
  for (std::size_t k = 0; k < array.shape.size(); ++k) {
    const GridAxis& axis = array.grid.axes[k];
    for (const std::int64_t index : {std::int64_t{0}, array.shape[k] / 2, array.shape[k] - 1}) {
      if (array.shape[k] == 0) break;
      const std::int64_t chunk = axis.chunk_of(index);
      const std::int64_t length = axis.length(chunk);
      require(axis.start(chunk) <= index && index < axis.start(chunk) + length,
              "an element lies in its chunk");
      require(length <= axis.longest() && length % axis.granule() == 0,
              "the longest chunk and the granule hold for every chunk");
    }
  }
}

void check_data_type(const ArrayMetadata& array) {
  const DataType& type = array.data_type;
  require(type.variable_length() || array.fill_value.size() == type.size,
          "the fill value is one element");
  if (type.size > kKiB) return;
  if (const auto dumped = unless_refused([&] { return dump_data_type(type); })) {
    require(parse_data_type(*dumped).descriptor == type.descriptor, "a data type can be stored");
    const auto fill = unless_refused([&] { return dump_fill_value(array.fill_value, {type}, 3); });
    const bool any_bytes = type.kind == Kind::structured;  // a v2 bool field may hold 2
    require(!fill || parse_fill_value(*fill, type) == array.fill_value || any_bytes,
            "a fill value can be stored");
  }
}

/// Whether every codec must give back the very bytes that it was given.
bool lossless(const std::string& codecs) {
  return std::ranges::none_of(
      std::array{"round", "quantize", "scale", "cast", "astype", "delta", "categorize", "packbits"},
      [&](const char* word) { return codecs.find(word) != std::string::npos; });
}

void check_chain(const ArrayMetadata& array, const CodecChain& chain) {
  const DataType& type = array.data_type;
  Shape shape;
  for (const GridAxis& axis : array.grid.axes) shape.push_back(axis.length(0));
  shape = permute<std::int64_t>(shape, chain.order());
  const ByteCount bound = chain.encoded_size(shape);
  const auto encodable = unless_refused([&] {
    chain.require_encodable();
    return true;
  });
  const auto size = static_cast<std::size_t>(checked_product(shape, type.size).value());
  if (size > 4 * kKiB || std::ranges::count(array.shape, 0) > 0) return;
  decode_on_host(chain, sample_values(bound.exact ? std::min(bound.most, kLargestDecoded) : 200),
                 shape, size);
  if (!encodable) return;

  Data values = sample_values(size);
  if (type.variable_length()) fill_elements(values, type, array.fill_value);
  Data elements = values;
  const auto encoded =
      attempt({ErrorCode::invalid_argument, ErrorCode::metadata, ErrorCode::unsupported},
              [&] { return chain.encode(elements, shape); });
  if (!encoded) return;
  const Data stored(encoded->bytes.begin(), encoded->bytes.end());
  require(bound.exact ? stored.size() == bound.most : stored.size() <= bound.most,
          "a chunk has the size that its chain says");
  auto decoded = decode_on_host(chain, stored, shape, size);
  if (!lossless(chain.description())) return;
  require(decoded.has_value(), "what a chain encodes, it decodes");
  if (const std::size_t unit = chain.swap_unit(); unit > 1) {
    reverse_words(*decoded, unit, {{{.offset = 0, .word_size = unit, .count = 1}}});
  }
  require(type.variable_length() || decoded == values, "a chunk decodes to what was encoded");
}

void check_resizing(const NodeMetadata& node, std::string_view name) {
  Shape shape = node.array->shape;
  for (std::int64_t& extent : shape) extent = std::min(extent + 7, kMaxExtent);
  Json document = Json::parse(node.document);
  set_shape(document, shape);
  // Chunks that lay beyond the old shape are only now looked at, and may be too large.
  const auto resized = load_document(name, document.pretty());
  require(!resized || resized->array->shape == shape, "a resized array has the new shape");
  if (resized) check_grid(*resized->array);
}

bool check_node(const NodeMetadata& node) {
  require(Json::parse(node.attributes).is_object(), "the attributes are an object");
  if (!node.array) return true;
  const std::string_view name = kDocumentNames[node.zarr_format == 3 ? 0 : 1];
  const auto again = load_document(name, node.document);
  require(again && again->document == node.document, "a node's document describes it");
  check_grid(*node.array);
  check_data_type(*node.array);
  check_resizing(node, name);
  const auto chain = unless_refused([&] { return CodecChain(*node.array); });
  if (chain) check_chain(*node.array, *chain);
  return chain.has_value();
}

bool check_members(const Consolidated& consolidated, const std::string& path) {
  bool all = true;
  for (const std::string& name : consolidated.members(path)) {
    require(!name.empty() && name.find('/') == std::string::npos, "a member has a name");
    const std::string below = path.empty() ? name : formatted("{}/{}", path, name);
    const auto member = unless_refused([&] { return consolidated.find(below); });
    require(!member || *member, "a member that is listed is found");
    all &= member && check_node(**member) && check_members(consolidated, below);
  }
  return all;
}

void check_editing(const Consolidated& before, const Json& document, int zarr_format) {
  const auto edited = unless_refused([&] {
    ConsolidatedCopies copies(document, zarr_format);
    copies.erase("no such node");
    return Json::parse(copies.text());
  });
  if (!edited) return;
  auto members = before.members("");
  std::erase(members, "no such node");
  require(Consolidated(*edited, zarr_format).members("") == members, "editing keeps the members");
}

bool run_metadata(ConstBytes input) {
  if (input.empty()) return false;
  const std::string_view text = as_text(input.subspan(1));
  const auto json = unless_refused([&] { return Json::parse(text); });
  if (!json) return false;
  const std::string dumped = json->dump();
  require(is_utf8(dumped) && Json::parse(json->pretty()).dump() == dumped, "JSON can be stored");

  const auto node = load_document(kDocumentNames[input[0] % std::size(kDocumentNames)], text);
  if (!node || !check_node(*node)) return false;
  if (!node->consolidated) return true;
  check_editing(*node->consolidated, *json, node->zarr_format);
  return check_members(*node->consolidated, "");
}

}  // namespace

Target metadata_target() {
  return {"metadata", run_metadata, document_seeds, document_words, mutate_document};
}

}  // namespace zj::fuzz
