// numcodecs' `categorize`: a string is stored as its label's number, from 1. The empty string
// is stored as 0, and is what every number without a label decodes to.
#include <cstring>
#include <unordered_map>

#include "base/error.hpp"
#include "base/text.hpp"
#include "codec/array_to_array/numbers.hpp"
#include "codec/array_to_bytes/vlen.hpp"
#include "codec/registry.hpp"

namespace zj {
namespace {

class Categorize final : public Codec {
 public:
  Categorize(std::span<const Json> labels, StoredType decoded, NumberType encoded)
      : decoded_(std::move(decoded)), encoded_(encoded) {
    labels_->emplace_back();
    for (const Json& label : labels) {
      const std::string& text = label.text();
      labels_->push_back(decoded_.type.variable_length() ? Label(text.begin(), text.end())
                                                         : to_utf32(text));
    }
    for (std::size_t i = 1; i < labels_->size(); ++i) numbers_[trimmed(as_text((*labels_)[i]))] = i;
  }

  ByteCount encoded_size(ByteCount decoded, ShapeView) const override {
    decoded.most /= decoded_.type.size;
    return decoded.times(encoded_.size);
  }

  ConstBytes decode(ConstBytes encoded, Output& out) const override {
    if (encoded.size() % encoded_.size != 0) {
      fail_corrupt("the categorize data has {} bytes, which is not a multiple of {}",
                   encoded.size(), encoded_.size);
    }
    const std::size_t size = decoded_.type.size;
    const std::size_t count = encoded.size() / encoded_.size;
    const Bytes decoded = out.take(ByteCount{count}.times(size).most, "categorize");
    std::ranges::fill(decoded, 0);
    for (std::size_t i = 0; i < count; ++i) {
      const auto number = load_one<std::uint64_t>(encoded_, encoded.subspan(i * encoded_.size));
      const Label& label = (*labels_)[number < labels_->size() ? number : 0];
      if (decoded_.type.variable_length()) {
        const StringRef string = string_ref(label);
        std::memcpy(&decoded[i * size], &string, size);
      } else {
        std::copy_n(label.begin(), std::min(label.size(), size), &decoded[i * size]);
      }
    }
    reverse_words(decoded, size, decoded_.big_endian);
    if (decoded_.type.variable_length()) out.strings().push_back(labels_);
    return decoded;
  }

  Encoded encode(ConstBytes decoded, ShapeView) const override {
    const std::size_t size = decoded_.type.size;
    if (decoded.size() % size != 0) {
      fail(ErrorCode::metadata, "categorize is given {} bytes, which is not a multiple of {}",
           decoded.size(), size);
    }
    if (!encoded_.floating() && labels_->size() - 1 > encoded_.most()) {
      fail(ErrorCode::metadata, "\"astype\" cannot number {} labels", labels_->size() - 1);
    }
    const Encoded native = Encoded::copy_of(decoded);
    reverse_words(native.room(), size, decoded_.big_endian);
    std::vector<std::uint64_t> numbers(decoded.size() / size);
    Encoded encoded = Encoded::allocate(numbers.size() * encoded_.size);
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      const std::string_view text = decoded_.type.variable_length()
                                        ? string_at(decoded, i * size)
                                        : trimmed(as_text(native.bytes.subspan(i * size, size)));
      if (const auto found = numbers_.find(text); found != numbers_.end()) {
        numbers[i] = found->second;
      } else if (!text.empty() && !encoded.misfit) {
        encoded.misfit.emplace(ErrorCode::invalid_argument,
                               "categorize cannot store a string that is not one of its labels");
      }
    }
    store<std::uint64_t>(encoded_, numbers, encoded.owner.get());
    return encoded;
  }

 private:
  using Label = std::vector<std::uint8_t>;

  // Text of fixed length is compared without the zeros that pad it.
  std::string_view trimmed(std::string_view text) const {
    return decoded_.type.variable_length() ? text : text.substr(0, text.find_last_not_of('\0') + 1);
  }

  StoredType decoded_;
  NumberType encoded_;
  std::shared_ptr<StringBuffers> labels_ = std::make_shared<StringBuffers>();
  /// The keys point into `labels_`.
  std::unordered_map<std::string_view, std::uint64_t> numbers_;
};

}  // namespace

std::unique_ptr<Codec> make_categorize(const Json& configuration, Stage& stage) {
  if (!stage.v2_big_endian) fail(ErrorCode::unsupported, "it is supported only in Zarr v2");
  // In an array of objects, this is the codec that gives bytes.
  StoredType decoded = std::exchange(stage.serialized, true)
                           ? parse_dtype(configuration.required("dtype"))
                           : StoredType{stage.data_type};
  const Json& astype = configuration["astype"];
  const StoredType encoded =
      astype.is_null() ? StoredType{numeric_type(Kind::unsigned_integer, 1)} : parse_dtype(astype);
  const bool text = decoded.type.kind == Kind::text || decoded.type.kind == Kind::fixed_text;
  if (!text || !number_of(encoded.type.kind, encoded.type.size)) {
    fail(ErrorCode::unsupported, "storing {} as {} is not supported", decoded.type.name,
         encoded.type.name);
  }
  stage.data_type = encoded.type;
  stage.v2_big_endian = encoded.big_endian;
  return std::make_unique<Categorize>(
      configuration.list("labels"), std::move(decoded),
      NumberType{encoded.type.kind, encoded.type.size, !encoded.big_endian.empty()});
}

}  // namespace zj
