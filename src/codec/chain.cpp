#include "codec/chain.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <ranges>

#include "base/error.hpp"
#include "codec/array_to_array/transpose.hpp"
#include "codec/array_to_bytes/bytes.hpp"
#include "codec/hook.hpp"
#include "codec/registry.hpp"
#include "codec/tiff/spellings.hpp"

namespace zj {
namespace {

/// The most that a chunk may decode to. One without codecs is read in parts, and may be larger.
constexpr std::uint64_t kMaxDecodedChunkBytes = std::uint64_t{64} << 30;

Stage first_stage(const ArrayMetadata& array) {
  Stage stage{.data_type = array.data_type,
              .regular = array.grid.regular,
              .v2_big_endian = array.v2_big_endian};
  for (std::size_t k = 0; k < array.shape.size(); ++k) {
    stage.granule.push_back(array.shape[k] == 0 ? 0 : array.grid.axes[k].granule());
  }
  return stage;
}

std::optional<CodecKind> kind_of(const std::string& name) {
  if (name == "transpose") return CodecKind::array_to_array;
  if (name == "bytes" || name == "endian" || name == "sharding_indexed") {
    return CodecKind::array_to_bytes;
  }
  const CodecEntry* entry = find_codec(name);
  return entry != nullptr ? std::optional(entry->kind) : std::nullopt;
}

/// As in v2, or as in v3 without numcodecs' prefix.
std::string short_name(const Extension& codec) {
  return codec.v2_id.empty() ? std::string(bare_name(codec.name)) : codec.v2_id;
}

std::string quoted_name(const Extension& codec) {
  return quote(codec.v2_id.empty() ? codec.name : codec.v2_id);
}

void check_position(CodecKind kind, const Stage& stage) {
  // A v2 filter takes whatever bytes it is given for an array.
  if (stage.v2_big_endian && kind == CodecKind::array_to_array) return;
  if (stage.serialized && kind != CodecKind::bytes_to_bytes) {
    fail(ErrorCode::metadata, "it takes an array, but follows a codec that gives bytes");
  }
  if (!stage.serialized && kind == CodecKind::bytes_to_bytes) {
    fail(ErrorCode::metadata, "it takes bytes, but no array-to-bytes codec comes before it");
  }
}

void require_shape(const Stage& stage) {
  if (stage.flattened) {
    fail(ErrorCode::unsupported, "it cannot follow a codec that changes the chunk's shape");
  }
}

// A filter may be unable to encode the fill value, and must decode all the same.
std::vector<std::uint8_t> padding_after(const Codec& filter, ConstBytes padding) {
  // Each v2 filter may widen every byte that it is given, which would grow without bound.
  if (padding.size() > 64 * kKiB) return {};
  try {
    const Encoded encoded = filter.encode(padding, {});
    return {encoded.bytes.begin(), encoded.bytes.end()};
  } catch (const Error&) {
    return {};
  }
}

Encoded encode_with(std::span<const std::shared_ptr<const Codec>> codecs, ConstBytes bytes,
                    ShapeView shape) {
  Encoded result{.bytes = bytes};
  for (const auto& codec : codecs) {
    Encoded next = codec->encode(result.bytes, shape);
    result.bytes = next.bytes;
    if (!result.misfit) result.misfit = next.misfit;
    if (next.owner) result.owner = std::move(next.owner);
  }
  return result;
}

}  // namespace

CodecChain::CodecChain(const ArrayMetadata& array)
    : CodecChain(array.codecs, first_stage(array), array.fill_value) {
  Shape shape;
  for (const GridAxis& axis : array.grid.axes) shape.push_back(axis.longest());
  const CodecChain* leaf = this;
  for (; leaf->sharding_ != nullptr; leaf = &leaf->sharding_->inner()) {
    shape = leaf->sharding_->chunk_shape();
  }
  const std::uint64_t size = checked_product(shape, leaf->element_size_).value_or(INT64_MAX);
  if (!leaf->steps_.empty() && size > kMaxDecodedChunkBytes) {
    fail(ErrorCode::unsupported, "a chunk decodes to {} bytes; the limit is {}", size,
         kMaxDecodedChunkBytes);
  }
}

CodecChain::CodecChain(const std::vector<Extension>& codecs, Stage stage, ConstBytes fill_value)
    : element_size_(stage.data_type.size),
      order_(stage.granule.size()),
      placement_{.item_size = element_size_},
      description_(dump_extensions(codecs)) {
  const std::vector<Extension> plain = without_chunky(codecs);
  if (plain.size() > kMaxCodecs) {
    fail(ErrorCode::unsupported, "there are {} codecs; the limit is {}", plain.size(), kMaxCodecs);
  }
  std::iota(order_.begin(), order_.end(), 0);
  stage.order = order_;
  granule_ = stage.granule;
  if (!stage.data_type.variable_length())
    stage.padding.assign(fill_value.begin(), fill_value.end());

  for (std::span<const Extension> later = plain; !later.empty();) {
    const Extension& codec = later.front();
    later = later.subspan(1);
    auto kind = append_native(codec, later, stage, fill_value);
    if (!kind) kind = append_hooked(codec, later, stage);
    encoder_names_.resize(encoders_.size(), quoted_name(codec));
    stage.serialized |= kind == CodecKind::array_to_bytes;
  }
  end_array(stage);
  if (!stage.serialized) {
    fail(ErrorCode::metadata, "the codecs {} lack an array-to-bytes codec such as \"bytes\"",
         description_);
  }
  sharded_ = sharding_ != nullptr;
  if (steps_.size() != 1) sharding_ = nullptr;
  granule_ = permute<std::int64_t>(granule_, order_);
  if (placed_ == 0) placement_.swap_unit = swap_unit_;
  program_ = find_program();
}

std::optional<CodecKind> CodecChain::append_native(const Extension& codec,
                                                   std::span<const Extension>& later, Stage& stage,
                                                   ConstBytes fill_value) {
  const auto kind = kind_of(codec.name);
  if (!kind) return std::nullopt;
  const CodecEntry* entry = find_codec(codec.name);
  if (kind == CodecKind::bytes_to_bytes) end_array(stage);
  try {
    check_position(*kind, stage);
    if (entry != nullptr) {
      append_registered(codec, *entry, stage);
      return kind;
    }
    if (codec.name == "transpose") {
      append_transpose(codec.configuration, stage);
    } else if (codec.name == "sharding_indexed") {
      append_sharding(codec.configuration, stage, fill_value);
      stage.opaque = true;
    } else {
      append_bytes(codec.configuration, stage);
    }
  } catch (const Error& error) {
    const Error located = error.at("codec " + quoted_name(codec));
    if (error.code() != ErrorCode::unsupported || entry == nullptr ||
        entry->origin != CodecOrigin::package) {
      throw Error(located);
    }
    return within(located.what(), [&] { return append_hooked(codec, later, stage); });
  }
  traits_.push_back({.name = short_name(codec), .kind = *kind});
  return kind;
}

void CodecChain::append_registered(const Extension& codec, const CodecEntry& entry, Stage& stage) {
  CodecTraits traits{.name = short_name(codec), .kind = entry.kind, .flags = entry.flags};
  if (auto step = entry.make(codec.configuration, stage)) {
    const bool filter = entry.kind == CodecKind::array_to_array && !stage.padding.empty();
    // A predictor leaves the fill value as it is, to zarr-python.
    if (!filter) {
      stage.padding.clear();
    } else if (entry.origin != CodecOrigin::package) {
      stage.padding = padding_after(*step, stage.padding);
    }
    const CodecRole role = step->role();
    if (role.host_only()) host_only_ += (host_only_.empty() ? "" : ", ") + traits.name;
    if (role.checksum) traits.flags |= kChecksum;
    if (role.compressor.framing == Compressor::stream) traits.stream = role.compressor.codec;
    add_step(std::move(step));
  }
  stage.opaque = entry.kind != CodecKind::array_to_array;
  traits_.push_back(std::move(traits));
}

std::optional<CodecKind> CodecChain::append_hooked(const Extension& codec,
                                                   std::span<const Extension>& later,
                                                   Stage& stage) {
  std::optional<HookedCodec> hooked;
  try {
    hooked = make_hooked(codec, later, stage);
  } catch (const Error& error) {
    if (!codec.must_understand && error.code() == ErrorCode::unsupported) return std::nullopt;
    throw;
  }
  if (hooked->kind == CodecKind::bytes_to_bytes) end_array(stage);
  within("codec " + quoted_name(codec), [&] { check_position(hooked->kind, stage); });
  hooked->next.serialized = stage.serialized;
  stage = std::move(hooked->next);
  host_only_ += (host_only_.empty() ? "" : ", ") + short_name(codec);
  constexpr std::uint32_t kFlags = kLossy | kHooked | kVersionBound;
  traits_.push_back({.name = short_name(codec), .kind = hooked->kind, .flags = kFlags});
  for (const Extension& joined : later.first(hooked->joined)) {
    traits_.push_back({.name = short_name(joined),
                       .kind = kind_of(joined.name).value_or(hooked->kind),
                       .flags = kFlags});
  }
  later = later.subspan(hooked->joined);
  add_step(std::move(hooked->codec));
  return hooked->kind;
}

void CodecChain::end_array(Stage& stage) {
  if (stage.serialized || traits_.empty() || (traits_.back().flags & kHooked) != 0) return;
  const CodecEntry* entry = find_codec(traits_.back().name);
  if (entry == nullptr || !entry->may_serialize) return;
  traits_.back().kind = CodecKind::array_to_bytes;
  stage.serialized = true;
}

void CodecChain::add_step(std::shared_ptr<const Codec> step) {
  const CodecRole role = step->role();
  if (!role.rounding) steps_.push_back(step);
  if (!role.steps.empty()) try_to_place(role.steps);
  encoders_.push_back(std::move(step));
}

void CodecChain::append_transpose(const Json& configuration, Stage& stage) {
  require_shape(stage);
  const std::vector<int> order = parse_transpose_order(configuration, order_.size());
  stage.granule = permute<std::int64_t>(stage.granule, order);
  if (steps_.size() == placed_) {
    order_ = permute<int>(order_, order);
  } else {
    add_step(make_transpose(order, stage));
    stage.order = permute<int>(stage.order, order);
  }
}

void CodecChain::append_bytes(const Json& configuration, Stage& stage) {
  const std::vector<WordRun> words = big_endian_words(configuration, stage);
  if (words.empty()) return;
  std::shared_ptr<const Codec> swap = make_byte_swap(stage.data_type.size, words);
  if (stage.padding.size() == stage.data_type.size)
    stage.padding = padding_after(*swap, stage.padding);
  if (steps_.empty() && stage.data_type.kind != Kind::structured) {
    swap_unit_ = words[0].word_size;
    encoders_.push_back(std::move(swap));
  } else {
    add_step(std::move(swap));
  }
}

void CodecChain::append_sharding(const Json& configuration, const Stage& stage,
                                 ConstBytes fill_value) {
  require_shape(stage);
  if (stage.nesting == kMaxShardNesting) {
    fail(ErrorCode::unsupported, "shards are nested more than {} deep", kMaxShardNesting);
  }
  std::vector<std::uint8_t> encoded_fill(fill_value.begin(), fill_value.end());
  try {
    for (const auto& step : steps_) encoded_fill = step->encode_fill(encoded_fill);
  } catch (const Error& error) {
    fail(ErrorCode::metadata, "the fill value cannot be encoded: {}", error.what());
  }
  auto sharding = std::make_shared<Sharding>(configuration, stage, std::move(encoded_fill));
  sharding_ = sharding.get();
  std::ranges::copy(sharding_->inner().traits(), std::back_inserter(traits_));
  add_step(std::move(sharding));
}

void CodecChain::try_to_place(std::span<const FilterStep> filter) {
  // A v2 filter may take the bytes for numbers of another size than the elements have.
  const bool by_element =
      number_size(filter.back().to) == placement_.item_size &&
      (swap_unit_ == 1 || swap_unit_ == element_size_) &&
      std::ranges::find(filter, FilterOp::accumulate, &FilterStep::op) == filter.end();
  if (!by_element || steps_.size() != placed_ + 1) return;
  FilterSteps steps(filter.begin(), filter.end());
  if (placed_ == 0 && swap_unit_ > 1) append_reversal(steps, swap_unit_);
  for (const FilterStep& later : placement_.filters) append_step(steps, later);
  placement_ = {.item_size = number_size(filter.front().from), .filters = std::move(steps)};
  ++placed_;
}

std::optional<DecodeProgram> CodecChain::find_program() const {
  // Every chunk must give each codec whole elements.
  std::vector<CodecRole> roles;
  ByteCount size{.most = static_cast<std::uint64_t>(
                     checked_product(granule_, placement_.item_size).value_or(1))};
  for (const auto& step : std::span(steps_).subspan(placed_)) {
    const CodecRole& role = roles.emplace_back(step->role());
    const unsigned element = role.steps.empty() ? role.shuffle : number_size(role.steps.back().to);
    if (size.most % element != 0) return std::nullopt;
    size = step->encoded_size(size, granule_);
  }
  DecodeProgram program;
  auto role = roles.rbegin();
  const auto end = roles.rend();
  for (; role != end && role->checksum; ++role) program.checksummed = true;
  if (role != end && role->compresses()) program.compressor = role++->compressor;
  if (role != end && role->shuffle > 1) program.shuffle = role++->shuffle;
  for (; role != end; ++role) {
    if (role->host_only() || role->checksum || role->compresses()) return std::nullopt;
    if (role->shuffle > 1) program.add_shuffle(role->shuffle);
    if (role->transposition != nullptr) program.add_transposition(*role->transposition);
    for (const FilterStep& step : role->steps) program.add_step(step);
    if (role->planes != nullptr) program.add_planes(*role->planes);
  }
  if (program.passes.size() > kMaxChunkPasses) return std::nullopt;
  return program;
}

std::optional<EncodeProgram> CodecChain::encode_program() const {
  EncodeProgram program;
  ByteCount size{
      .most = static_cast<std::uint64_t>(checked_product(granule_, element_size_).value_or(1))};
  for (const auto& codec : encoders_) {
    const CodecRole role = codec->role();
    if (role.checksum) {
      program.checksummed = true;
    } else if (program.checksummed || program.compressor.framing != Compressor::none) {
      return std::nullopt;
    } else if (role.compresses()) {
      program.compressor = role.compressor;
    } else if (role.shuffle > 1) {
      program.passes.push_back({.shuffle = role.shuffle});
    } else {
      const auto steps = codec->encode_steps(size.most);
      if (!steps) return std::nullopt;
      program.add_steps(*steps);
    }
    size = codec->encoded_size(size, granule_);
  }
  return program;
}

bool CodecChain::takes_any_values() const {
  return program_ && program_->passes.empty() && placed_ == 0 && !rounds();
}

std::string CodecChain::why_host_only() const {
  if (program_) return {};
  if (sharded_) return "another codec is applied to whole shards";
  return "a GPU does not decode " +
         (host_only_.empty() ? "this combination of codecs" : host_only_);
}

ConstBytes CodecChain::verify(ConstBytes stored) const {
  StringHeap strings;
  Output any_size({.most = UINT64_MAX, .exact = false}, nullptr, {}, strings);
  for (const auto& step : std::views::reverse(steps_)) {
    if (!step->role().checksum) break;
    stored = step->decode(stored, any_size);
  }
  return stored;
}

ByteCount CodecChain::encoded_size(ShapeView shape) const {
  ByteCount size{.most = element_size_};
  for (const std::int64_t length : shape) size = size.times(length);
  for (const auto& step : steps_) size = step->encoded_size(size, shape);
  return size;
}

void CodecChain::decode_from(std::size_t first, ConstBytes stored, ShapeView shape, Bytes out,
                             StringHeap& strings) const {
  std::array<ByteCount, kMaxCodecs + 1> sizes;
  sizes[first] = {.most = out.size()};
  for (std::size_t i = first + 1; i < steps_.size(); ++i) {
    sizes[i] = steps_[i - 1]->encoded_size(sizes[i - 1], shape);
  }
  std::unique_ptr<std::uint8_t[]> held;
  for (std::size_t i = steps_.size(); i-- > first;) {
    Output output(sizes[i], i == first ? out.data() : nullptr, shape, strings);
    stored = steps_[i]->decode(stored, output);
    if (auto memory = output.release()) held = std::move(memory);
  }
  if (stored.size() != out.size()) {
    fail_corrupt("the chunk has {} bytes, but the metadata implies {}", stored.size(), out.size());
  }
  if (stored.data() != out.data()) std::memcpy(out.data(), stored.data(), out.size());
}

void CodecChain::require_encodable() const {
  ByteCount size{.most = element_size_};
  for (const std::int64_t length : granule_) size = size.times(length);
  for (std::size_t i = 0; i < encoders_.size(); ++i) {
    within("codec " + encoder_names_[i], [&] { encoders_[i]->require_encodable(size); });
    size = encoders_[i]->encoded_size(size, granule_);
  }
}

bool CodecChain::rounds() const {
  return std::ranges::any_of(encoders_, [](const auto& codec) { return codec->role().rounding; });
}

Compression CodecChain::compression() const {
  for (const auto& step : steps_) {
    if (step->role().compresses()) return step->compression();
  }
  return {};
}

Encoded CodecChain::encode(Bytes elements, ShapeView shape) const {
  return encode_with(encoders_, elements, shape);
}

std::uint64_t CodecChain::checksum_size() const {
  const std::array<std::uint8_t, 8> any{};
  return add_checksums(any).bytes.size() - any.size();
}

Encoded CodecChain::add_checksums(ConstBytes compressed) const {
  const auto first =
      std::ranges::find_if(steps_, [](const auto& step) { return step->role().checksum; });
  return encode_with({first, steps_.end()}, compressed, {});
}

}  // namespace zj
