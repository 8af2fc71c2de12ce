// numcodecs' `astype` and `quantize`. Both decode by a cast.
#include "codec/filter.hpp"
#include "codec/registry.hpp"

namespace zj {
namespace {

class AsType final : public NumberFilter {
 public:
  using NumberFilter::NumberFilter;

 private:
  void decode_numbers(ConstBytes encoded, Bytes decoded) const override {
    convert(types().encoded, encoded, types().decoded, decoded);
  }
};

std::unique_ptr<Codec> make_cast(std::string_view name, const FilterTypes& types) {
  return types.decoded == types.encoded ? nullptr : std::make_unique<AsType>(name, types);
}

}  // namespace

std::unique_ptr<Codec> make_astype(const Json& configuration, Stage& stage) {
  return make_cast("astype",
                   parse_filter_types(configuration, "decode_dtype", "encode_dtype", stage));
}

std::unique_ptr<Codec> make_quantize(const Json& configuration, Stage& stage) {
  return make_cast("quantize", parse_filter_types(configuration, "dtype", "astype", stage));
}

}  // namespace zj
