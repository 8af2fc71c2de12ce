#include "format/netcdf.hpp"

#include <algorithm>
#include <array>
#include <cmath>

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

bool has_nczarr_member(const Json& object) {
  return std::ranges::any_of(
      object.keys(), [](std::string_view key) { return lower_case(key) == "_nczarr_array"; });
}

/// netCDF-C has only strings and the character, ">S1". It takes a string for a pointer.
std::int64_t netcdf_type_size(const Json& dtype, const DataType& type) {
  return type.kind == Kind::fixed_bytes && dtype.text() != ">S1" ? 8 : type.size;
}

}  // namespace

Json in_numcodecs_terms(Json codec, const Json& document, const Json& attributes,
                        const DataType& type) {
  // Before version 4.9.3 it puts these numbers in quotes, which numcodecs cannot read.
  bool quoted = false;
  for (const char* key : {"elementsize", "level"}) {
    const auto number = codec[key].is_string() ? parse_double(codec[key].text()) : std::nullopt;
    if (!number || std::isnan(*number) || std::abs(*number) > INT32_MAX) continue;
    codec.edit(key) = Json::of(static_cast<std::int64_t>(*number));
    quoted = true;
  }
  const Json& given = codec["elementsize"];
  if (codec["id"].text() != "shuffle" || (!given.is_null() && given.to_integer() != 0)) {
    return codec;
  }
  // netCDF-C never shuffles twice.
  const auto is_shuffle = [](const Json& filter) { return filter["id"].text() == "shuffle"; };
  if (std::ranges::count_if(document["filters"].items(), is_shuffle) > 1) return codec;
  const std::int64_t size = netcdf_type_size(document["dtype"], type);
  if (quoted || has_nczarr_member(document) || has_nczarr_member(attributes) ||
      begins_with_fields(document, kNetcdfFields)) {
    codec.edit("elementsize") = Json::of(size);
  } else if (!given.is_null() && size > 1 && !begins_with_fields(document, kOwnFields)) {
    fail(ErrorCode::unsupported,
         "the shuffle has an \"elementsize\" of 0, which netCDF-C and numcodecs read differently, "
         "and nothing tells which wrote it; change it to {} for netCDF-C, or to 1 for numcodecs",
         size);
  }
  return codec;
}

}  // namespace zj
