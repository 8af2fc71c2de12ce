// `vlen-utf8` and `vlen-bytes`: a count of elements, then each one's length and bytes.
#include "codec/array_to_bytes/vlen.hpp"

#include <algorithm>
#include <cstring>

#include "base/error.hpp"
#include "base/text.hpp"
#include "codec/registry.hpp"

namespace zj {
namespace {

class VariableLength final : public Codec {
 public:
  explicit VariableLength(bool text) : text_(text) {}

  ByteCount encoded_size(ByteCount, ShapeView) const override {
    return {.most = kMaxVariableLengthBytes, .exact = false};
  }

  ConstBytes decode(ConstBytes encoded, Output& out) const override {
    const std::uint64_t count = out.size().most / sizeof(StringRef);
    const auto copy = std::make_shared<StringBuffers>();
    out.strings().push_back(copy);
    ConstBytes rest = copy->emplace_back(encoded.begin(), encoded.end());
    if (const std::uint32_t stored = take_number(rest); stored != count) {
      fail_corrupt("the chunk holds {} strings, but the metadata implies {}", stored, count);
    }
    const Bytes decoded = out.take(out.size().most, "string");
    for (std::uint64_t i = 0; i < count; ++i) {
      const std::string_view element = as_text(take(rest, take_number(rest)));
      if (text_ && !is_utf8(element)) fail_corrupt("string {} is not valid UTF-8", i);
      const StringRef string{.data = element.data(), .size = element.size()};
      std::memcpy(&decoded[i * sizeof string], &string, sizeof string);
    }
    if (!rest.empty()) fail_corrupt("{} bytes follow the last string", rest.size());
    return decoded;
  }

  Encoded encode(ConstBytes decoded, ShapeView) const override {
    ByteCount size{.most = 4};
    for (std::size_t at = 0; at < decoded.size(); at += sizeof(StringRef)) {
      size = size.plus(4).plus(string_at(decoded, at).size());
    }
    if (size.most > kMaxVariableLengthBytes) {
      fail(ErrorCode::unsupported, "the strings of a chunk take {} bytes; the limit is {}",
           size.most, kMaxVariableLengthBytes);
    }
    Encoded encoded = Encoded::allocate(size.most);
    std::uint8_t* next = put_number(encoded.owner.get(), decoded.size() / sizeof(StringRef));
    for (std::size_t at = 0; at < decoded.size(); at += sizeof(StringRef)) {
      const std::string_view element = string_at(decoded, at);
      if (text_ && !is_utf8(element)) {
        fail(ErrorCode::invalid_argument, "string {} of the chunk is not valid UTF-8",
             at / sizeof(StringRef));
      }
      next = std::ranges::copy(element, put_number(next, element.size())).out;
    }
    return encoded;
  }

 private:
  static std::uint8_t* put_number(std::uint8_t* to, std::size_t number) {
    store_le(to, number, 4);
    return to + 4;
  }
  static ConstBytes take(ConstBytes& rest, std::size_t size) {
    if (size > rest.size()) fail_corrupt("the chunk is truncated: it ends before its last string");
    return std::exchange(rest, rest.subspan(size)).first(size);
  }
  static std::uint32_t take_number(ConstBytes& rest) {
    return load_le<std::uint32_t>(take(rest, 4).data());
  }

  bool text_;
};

}  // namespace

// The two codecs store the same bytes, so it is the data type that asks for valid UTF-8.
std::unique_ptr<Codec> make_vlen(const Json&, Stage& stage) {
  if (!stage.data_type.variable_length()) {
    fail(ErrorCode::metadata, "it cannot store the data type {}", stage.data_type.name);
  }
  return std::make_unique<VariableLength>(stage.data_type.kind == Kind::text);
}

}  // namespace zj
