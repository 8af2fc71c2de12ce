#include "format/netcdf.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"

namespace zj {
namespace {

using FieldOrder = std::array<std::string_view, 8>;

// Plain Zarr from netCDF-C has no mark but the order of its fields, which no other writer shares.
constexpr FieldOrder kNetcdfFields{"zarr_format", "shape", "dtype",      "chunks",
                                   "fill_value",  "order", "compressor", "filters"};
constexpr FieldOrder kOwnFields{"zarr_format", "shape", "chunks",  "dtype",
                                "fill_value",  "order", "filters", "compressor"};

bool begins_with_fields(const Json& document, const FieldOrder& fields) {
  return std::ranges::mismatch(fields, document.keys()).in1 == fields.end();
}

/// The key of one of NCZarr's members, which older versions write in upper case; or `name`.
std::string nczarr_key(const Json& object, std::string_view name) {
  const auto found = std::ranges::find_if(object.keys(), [&](std::string_view key) {
    return key.size() == name.size() && lower_case(key) == name;
  });
  return found != object.keys().end() ? *found : std::string(name);
}

const Json& nczarr_array(const Json& object) { return object[nczarr_key(object, "_nczarr_array")]; }

/// Attributes are no sign of this, since other tools copy them to a .zarray of their own.
bool is_by_netcdf(const Json& document) {
  return begins_with_fields(document, kNetcdfFields) || !nczarr_array(document).is_null();
}

/// netCDF-C has only strings and the character, ">S1". It takes a string for a pointer.
std::int64_t netcdf_type_size(const Json& dtype, const DataType& type) {
  return type.kind == Kind::fixed_bytes && !dtype.text().ends_with("U1") && dtype.text() != ">S1"
             ? 8
             : type.size;
}

}  // namespace

Json in_numcodecs_terms(Json codec, const Json& document, const Json& attributes,
                        const DataType& type) {
  // Before version 4.9.3 it puts these numbers in quotes, which numcodecs cannot read.
  bool quoted = false;
  for (const char* key : {"elementsize", "level"}) {
    const auto number = codec[key].is_string() ? parse_double(codec[key].text()) : std::nullopt;
    if (!number || std::isnan(*number) || std::abs(*number) > UINT32_MAX) continue;
    codec.edit(key) = Json::of(static_cast<std::int64_t>(*number));
    quoted = true;
  }
  // It prints a negative level as unsigned.
  const std::int64_t level = codec["level"].to_integer().value_or(0);
  if (codec["id"].text() == "zstd" && level > INT32_MAX && std::in_range<std::uint32_t>(level)) {
    codec.edit("level") = Json::of(level - UINT32_MAX - 1);
  }
  const Json& given = codec["elementsize"];
  if (codec["id"].text() != "shuffle" || (!given.is_null() && given.to_integer() != 0)) {
    return codec;
  }
  // netCDF-C never shuffles twice.
  const auto is_shuffle = [](const Json& filter) { return filter["id"].text() == "shuffle"; };
  if (std::ranges::count_if(document["filters"].items(), is_shuffle) > 1) return codec;
  const std::int64_t size = netcdf_type_size(document["dtype"], type);
  if (quoted || is_by_netcdf(document) || !nczarr_array(attributes).is_null()) {
    codec.edit("elementsize") = Json::of(size);
  } else if (!given.is_null() && size > 1 && !begins_with_fields(document, kOwnFields)) {
    fail(ErrorCode::unsupported,
         "the shuffle has an \"elementsize\" of 0, which netCDF-C and numcodecs read differently, "
         "and nothing tells which wrote it; change it to {} for netCDF-C, or to 1 for numcodecs",
         size);
  }
  return codec;
}

Json dtype_in_numpy_terms(const Json& document) {
  const Json& dtype = document.required("dtype");
  const bool character = dtype.text() == "<U1" || dtype.text() == ">U1";
  return character && is_by_netcdf(document) ? Json::of("|S1") : dtype;
}

Json fill_value_in_zarr_terms(const Json& document, const DataType& type) {
  const Json& given = document["fill_value"];
  // A character that is a digit is written as a number.
  const bool is_text = given.is_string() || (given.is_number() && type.size == 1);
  if (type.kind != Kind::fixed_bytes || !is_text || !is_by_netcdf(document)) return given;
  const std::vector<std::uint8_t> bytes(given.text().begin(), given.text().end());
  return Json::of(to_base64(bytes));
}

std::vector<std::string> nczarr_dimensions(const Json& document, const Json& attributes) {
  const Json& member = nczarr_array(nczarr_array(document).is_null() ? attributes : document);
  const Json& listed = member[member["dimrefs"].is_null() ? "dimension_references" : "dimrefs"];
  std::vector<std::string> paths;
  for (const Json& path : listed.items()) paths.push_back(path.text());
  return paths;
}

bool is_nczarr_root(const Json& document) {
  return !document[nczarr_key(document, "_nczarr_superblock")].is_null();
}

bool set_nczarr_length(Json& document, std::string_view dimension, std::int64_t length) {
  const std::string group = nczarr_key(document, "_nczarr_group");
  const char* const list = document[group]["dims"].is_null() ? "dimensions" : "dims";
  const Json old = document[group][list][dimension];
  // An unlimited dimension is an object.
  if (old.is_null() || (old.is_object() ? old["size"] : old).to_integer() == length) return false;
  Json& entry = document.edit(group).edit(list).edit(dimension);
  (old.is_object() ? entry.edit("size") : entry) = Json::of(length);
  return true;
}

void forget_nczarr_types(Json& attributes, const Json& updates,
                         std::span<const std::string> removed) {
  const std::string notes = nczarr_key(attributes, "_nczarr_attr");
  if (!attributes[notes]["types"].is_object()) return;
  std::vector<std::string> outdated(removed.begin(), removed.end());
  for (const std::string& name : attributes[notes]["types"].keys()) {
    const Json& value = updates[name];
    if (!value.is_null() && value.dump() != attributes[name].dump()) outdated.push_back(name);
  }
  attributes.edit(notes).edit("types").update(Json::object_of({}), outdated);
}

}  // namespace zj
