#include "format/data_type.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "format/extension.hpp"
#include "format/json.hpp"

namespace zj {
namespace {

static_assert(std::endian::native == std::endian::little, "native order is taken to be little");

constexpr std::size_t kMaxWordRuns = std::size_t{1} << 16U;

struct Numeric {
  std::string_view name;
  std::string_view descriptor;
  Kind kind;
  std::size_t size;
};

constexpr auto kNumerics = std::to_array<Numeric>({
    {"bool", "|b1", Kind::boolean, 1},
    {"int8", "|i1", Kind::signed_integer, 1},
    {"int16", "<i2", Kind::signed_integer, 2},
    {"int32", "<i4", Kind::signed_integer, 4},
    {"int64", "<i8", Kind::signed_integer, 8},
    {"uint8", "|u1", Kind::unsigned_integer, 1},
    {"uint16", "<u2", Kind::unsigned_integer, 2},
    {"uint32", "<u4", Kind::unsigned_integer, 4},
    {"uint64", "<u8", Kind::unsigned_integer, 8},
    {"float16", "<f2", Kind::floating, 2},
    {"float32", "<f4", Kind::floating, 4},
    {"float64", "<f8", Kind::floating, 8},
    {"bfloat16", "bfloat16", Kind::bfloat16, 2},
    {"complex64", "<c8", Kind::complex, 8},
    {"complex128", "<c16", Kind::complex, 16},
    {"complex_float32", "<c8", Kind::complex, 8},
    {"complex_float64", "<c16", Kind::complex, 16},
    {"float8_e3m4", "float8_e3m4", Kind::float8_e3m4, 1},
    {"float8_e4m3", "float8_e4m3", Kind::float8_e4m3, 1},
    {"float8_e4m3b11fnuz", "float8_e4m3b11fnuz", Kind::float8_e4m3b11fnuz, 1},
    {"float8_e4m3fn", "float8_e4m3fn", Kind::float8_e4m3fn, 1},
    {"float8_e4m3fnuz", "float8_e4m3fnuz", Kind::float8_e4m3fnuz, 1},
    {"float8_e5m2", "float8_e5m2", Kind::float8_e5m2, 1},
    {"float8_e5m2fnuz", "float8_e5m2fnuz", Kind::float8_e5m2fnuz, 1},
    {"float8_e8m0fnu", "float8_e8m0fnu", Kind::float8_e8m0fnu, 1},
    {"float4_e2m1fn", "float4_e2m1fn", Kind::float4_e2m1fn, 1},
    {"int2", "int2", Kind::int2, 1},
    {"int4", "int4", Kind::int4, 1},
    {"uint2", "uint2", Kind::uint2, 1},
    {"uint4", "uint4", Kind::uint4, 1},
});

[[noreturn]] void fail_unsupported(std::string_view name) {
  fail(ErrorCode::unsupported, "the data type {} is not supported", quote(name));
}

std::optional<std::uint32_t> parse_length(std::string_view digits) {
  const auto value = parse_count(digits);
  return value && *value <= UINT32_MAX ? std::optional<std::uint32_t>(*value) : std::nullopt;
}

void check_size(std::uint64_t size) {
  if (size == 0 || size > kMaxElementBytes) {
    fail(ErrorCode::unsupported, "an element has {} bytes; from 1 to {} are supported", size,
         kMaxElementBytes);
  }
}

DataType simple_type(Kind kind, std::size_t size, std::string_view name,
                     std::string_view descriptor, std::size_t word_size) {
  check_size(size);
  DataType type{
      .kind = kind, .size = size, .name = std::string(name), .descriptor = quote(descriptor)};
  if (word_size > 1) type.words = {{0, word_size, size / word_size}};
  return type;
}

std::optional<DataType> named_numeric_type(std::string_view name) {
  const auto* found = std::ranges::find(kNumerics, name, &Numeric::name);
  if (found == kNumerics.end()) return std::nullopt;
  return numeric_type(found->kind, found->size);
}

DataType fixed_length_type(Kind kind, std::size_t size) {
  if (kind == Kind::fixed_text) {
    if (size % 4 != 0) fail(ErrorCode::metadata, "{} bytes are not whole UTF-32 units", size);
    return simple_type(kind, size, "fixed_length_utf32", "<U" + std::to_string(size / 4), 4);
  }
  const bool raw = kind == Kind::raw;
  return simple_type(kind, size, raw ? "raw_bytes" : "null_terminated_bytes",
                     (raw ? "|V" : "|S") + std::to_string(size), 1);
}

DataType time_type(Kind kind, std::string_view unit, std::int64_t scale) {
  constexpr std::array<std::string_view, 14> kUnits{"Y",  "M",  "W",  "D",  "h",  "m",  "s",
                                                    "ms", "us", "ns", "ps", "fs", "as", "generic"};
  if (unit == "\u03BCs" || unit == "\u00B5s") unit = "us";
  if (std::ranges::find(kUnits, unit) == kUnits.end()) {
    fail(ErrorCode::metadata, "{} is not a unit of time", quote(unit));
  }
  const bool date = kind == Kind::datetime;
  std::string descriptor = date ? "<M8" : "<m8";
  if (unit != "generic") {
    descriptor += '[' + (scale == 1 ? "" : std::to_string(scale)) + std::string(unit) + ']';
  }
  return simple_type(kind, 8, date ? "numpy.datetime64" : "numpy.timedelta64", descriptor, 8);
}

// `suffix` is what follows "M8" or "m8": nothing, "[ms]" or "[10ms]".
std::optional<DataType> parse_time_suffix(Kind kind, std::string_view suffix) {
  if (suffix.empty()) return time_type(kind, "generic", 1);
  if (!suffix.starts_with('[') || !suffix.ends_with(']')) return std::nullopt;
  const std::size_t unit = suffix.find_first_not_of("0123456789", 1);
  const auto scale = unit == 1 ? 1 : parse_length(suffix.substr(1, unit - 1)).value_or(0);
  if (scale == 0 || scale > INT32_MAX) return std::nullopt;
  return time_type(kind, suffix.substr(unit, suffix.size() - unit - 1), scale);
}

// `code` is a NumPy type string less its byte order, or a NumPy name.
std::optional<DataType> parse_type_code(std::string_view code) {
  if (auto type = named_numeric_type(code)) return type;
  for (const Numeric& numeric : kNumerics) {
    if (numeric.descriptor != numeric.name && numeric.descriptor.substr(1) == code) {
      return numeric_type(numeric.kind, numeric.size);
    }
  }
  if (code == "int") return numeric_type(Kind::signed_integer, 8);
  if (code == "float") return numeric_type(Kind::floating, 8);
  if (code.starts_with("M8")) return parse_time_suffix(Kind::datetime, code.substr(2));
  if (code.starts_with("m8")) return parse_time_suffix(Kind::timedelta, code.substr(2));
  const auto length = code.empty() ? std::nullopt : parse_length(code.substr(1));
  if (!length) return std::nullopt;
  if (code[0] == 'S') return fixed_length_type(Kind::fixed_bytes, *length);
  if (code[0] == 'V') return fixed_length_type(Kind::raw, *length);
  if (code[0] == 'U') return fixed_length_type(Kind::fixed_text, std::size_t{4} * *length);
  return std::nullopt;
}

void append_words(std::vector<WordRun>& all, std::span<const WordRun> words, std::size_t offset) {
  for (const WordRun& run : words) {
    WordRun* last = all.empty() ? nullptr : &all.back();
    if (last != nullptr && last->word_size == run.word_size &&
        last->offset + (last->word_size * last->count) == offset + run.offset) {
      last->count += run.count;
    } else {
      all.push_back({offset + run.offset, run.word_size, run.count});
    }
  }
  if (all.size() > kMaxWordRuns) {
    fail(ErrorCode::unsupported, "a structured type has more than {} fields", kMaxWordRuns);
  }
}

class StructBuilder {
 public:
  void add(const std::string& name, StoredType field, ShapeView shape) {
    // NumPy describes the padding of an aligned type as fields without a name.
    if (!name.empty() && !names_.insert(name).second) {
      fail(ErrorCode::metadata, "two fields are named {}", quote(name));
    }
    DataType& type = result_.type;
    const std::uint64_t size = checked_product(shape, field.type.size).value_or(INT64_MAX);
    if (size > 0) check_size(type.size + size);
    for (std::size_t at = 0; at < size && !field.type.words.empty(); at += field.type.size) {
      append_words(type.words, field.type.words, type.size + at);
      append_words(result_.big_endian, field.big_endian, type.size + at);
    }
    type.size += size;
    type.descriptor += (type.fields.empty() ? "[[" : ",[") + quote(name);
    type.descriptor += ',' + field.type.descriptor;
    for (std::size_t k = 0; k < shape.size(); ++k) {
      type.descriptor += (k == 0 ? ",[" : ",") + std::to_string(shape[k]);
    }
    type.descriptor += shape.empty() ? "]" : "]]";
    const std::size_t count = size / field.type.size;
    type.fields.push_back({.name = name, .type = std::move(field.type), .count = count});
  }

  StoredType finish() {
    check_size(result_.type.size);
    result_.type.descriptor += ']';
    return std::move(result_);
  }

 private:
  StoredType result_{.type = {.kind = Kind::structured, .size = 0, .name = "struct"}};
  std::set<std::string> names_;
};

[[noreturn]] void fail_field(const Json& field) {
  fail(ErrorCode::metadata, "{} is not a field of a structured type", field.excerpt());
}

Shape parse_subarray_shape(const Json& field) {
  Shape shape;
  if (field.items().size() < 3) return shape;
  if (field.items()[2].is_null()) fail_field(field);
  for (const Json& item : field.items()[2].as_list()) {
    shape.push_back(item.to_integer().value_or(-1));
    if (shape.back() < 0 || shape.size() > kMaxRank) fail_field(field);
  }
  return shape;
}

DataType parse_struct(const Json& configuration) {
  StructBuilder builder;
  for (const Json& field : configuration.list("fields")) {
    const bool pair = field.is_list() && field.items().size() == 2;
    const Json& name = pair ? field.items()[0] : field["name"];
    if (!name.is_string()) fail_field(field);
    DataType type = parse_data_type(pair ? field.items()[1] : field.required("data_type"));
    if (type.variable_length()) {
      fail(ErrorCode::metadata, "the field {} has a variable length", name.excerpt());
    }
    builder.add(name.text(), {.type = std::move(type)}, {});
  }
  return builder.finish().type;
}

template <class Word>
void reverse_each(std::uint8_t* at, std::size_t count, Word (*reverse)(Word)) {
  for (; count > 0; --count, at += sizeof(Word)) {
    Word word;
    std::memcpy(&word, at, sizeof word);
    word = reverse(word);
    std::memcpy(at, &word, sizeof word);
  }
}

void reverse_run(std::uint8_t* at, std::size_t word_size, std::size_t count) {
  if (word_size == 2) {
    reverse_each(at, count, +[](std::uint16_t word) { return __builtin_bswap16(word); });
  } else if (word_size == 4) {
    reverse_each(at, count, +[](std::uint32_t word) { return __builtin_bswap32(word); });
  } else {
    reverse_each(at, count, +[](std::uint64_t word) { return __builtin_bswap64(word); });
  }
}

}  // namespace

DataType numeric_type(Kind kind, std::size_t size) {
  const Numeric& numeric = *std::ranges::find_if(
      kNumerics, [&](const Numeric& entry) { return entry.kind == kind && entry.size == size; });
  return simple_type(kind, size, numeric.name, numeric.descriptor,
                     kind == Kind::complex ? size / 2 : size);
}

DataType variable_length_type(Kind kind) {
  const std::string_view name = kind == Kind::text ? "string" : "bytes";
  return simple_type(kind, sizeof(StringRef), name, name, 1);
}

DataType parse_data_type(const Json& json) {
  const Extension extension = parse_extension(json, "data type");
  const std::string& name = extension.name;
  const Json& configuration = extension.configuration;
  const auto sized = [&](Kind kind) {
    return fixed_length_type(kind, configuration.integer("length_bytes", 0, INT64_MAX));
  };
  const auto timed = [&](Kind kind) {
    return time_type(kind, configuration.string("unit"),
                     configuration.integer_or("scale_factor", 1, 1, INT32_MAX));
  };
  if (auto type = named_numeric_type(name)) return *type;
  if (name == "string" || name == "variable_length_utf8") return variable_length_type(Kind::text);
  if (name == "bytes" || name == "variable_length_bytes" || name == "binary") {
    return variable_length_type(Kind::bytes);
  }
  if (name == "fixed_length_utf32") return sized(Kind::fixed_text);
  if (name == "null_terminated_bytes") return sized(Kind::fixed_bytes);
  if (name == "raw_bytes") return sized(Kind::raw);
  if (name == "numpy.datetime64") return timed(Kind::datetime);
  if (name == "numpy.timedelta64") return timed(Kind::timedelta);
  if (name == "struct" || name == "structured") return parse_struct(configuration);
  const auto bits = name.starts_with('r') ? parse_length(name.substr(1)) : std::nullopt;
  if (!bits || *bits % 8 != 0) fail_unsupported(name);
  return fixed_length_type(Kind::raw, *bits / 8);
}

StoredType parse_dtype(const Json& json) {
  if (json.is_list()) {
    StructBuilder builder;
    for (const Json& field : json.items()) {
      const auto parts = field.items();
      if (!field.is_list() || parts.size() < 2 || parts.size() > 3 || !parts[0].is_string()) {
        fail_field(field);
      }
      builder.add(parts[0].text(), parse_dtype(parts[1]), parse_subarray_shape(field));
    }
    return builder.finish();
  }
  if (!json.is_string()) {
    fail(ErrorCode::metadata, "a dtype must be a string or a list, not {}", json.excerpt());
  }
  const std::string_view text = json.text();
  const auto type = parse_type_code(text.substr(text.find_first_of("<>|=") == 0 ? 1 : 0));
  if (!type) fail_unsupported(text);
  return {.type = *type, .big_endian = text[0] == '>' ? type->words : std::vector<WordRun>()};
}

void reverse_words(Bytes elements, std::size_t element_size, std::span<const WordRun> words) {
  if (words.size() == 1 && words[0].word_size * words[0].count == element_size) {
    reverse_run(elements.data(), words[0].word_size, elements.size() / words[0].word_size);
    return;
  }
  for (std::size_t at = 0; at < elements.size() && !words.empty(); at += element_size) {
    for (const WordRun& run : words) {
      reverse_run(&elements[at + run.offset], run.word_size, run.count);
    }
  }
}

}  // namespace zj
