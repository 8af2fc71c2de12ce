#include "codec/codec.hpp"

#include <algorithm>
#include <tuple>

#include "base/error.hpp"

namespace zj {

Encoded Encoded::allocate(std::size_t size) {
  auto memory = std::make_unique_for_overwrite<std::uint8_t[]>(size);
  const ConstBytes bytes(memory.get(), size);
  return {.bytes = bytes, .owner = std::move(memory)};
}

Encoded Encoded::copy_of(ConstBytes bytes) {
  Encoded copy = allocate(bytes.size());
  std::ranges::copy(bytes, copy.owner.get());
  return copy;
}

ByteCount ByteCount::plus(std::uint64_t bytes) const {
  std::uint64_t sum = 0;
  return {.most = __builtin_add_overflow(most, bytes, &sum) ? UINT64_MAX : sum, .exact = exact};
}

ByteCount ByteCount::times(std::uint64_t factor) const {
  std::uint64_t product = 0;
  return {.most = __builtin_mul_overflow(most, factor, &product) ? UINT64_MAX : product,
          .exact = exact};
}

void Output::check(std::uint64_t size, std::string_view codec) const {
  if (size_.exact ? size != size_.most : size > size_.most) {
    fail_corrupt("the {} data holds {} bytes, but the metadata implies {}{}", codec, size,
                 size_.exact ? "" : "at most ", size_.most);
  }
}

Bytes Output::allocate(std::uint64_t size) {
  if (memory_ != nullptr) return {memory_, size};
  owned_.reset();
  owned_ = std::make_unique_for_overwrite<std::uint8_t[]>(size);
  return {owned_.get(), size};
}

Bytes Output::take(std::uint64_t size, std::string_view codec) {
  check(size, codec);
  return allocate(size);
}

ConstBytes Output::fill(std::uint64_t guess, std::string_view codec, const Decoder& decode) {
  ByteCount capacity = size_.exact ? size_ : ByteCount{std::max(guess, 4 * kKiB)};
  for (;; capacity = capacity.times(4)) {
    const Bytes room = allocate(std::min(capacity.most, size_.most));
    if (const auto size = decode(room)) {
      check(*size, codec);
      return room.first(*size);
    }
    if (room.size() == size_.most) {
      fail_corrupt("the {} data holds more than the {} bytes that the metadata {}", codec,
                   size_.most, size_.exact ? "implies" : "allows");
    }
  }
}

Encoded Codec::encode(ConstBytes, ShapeView) const {
  fail(ErrorCode::unsupported, "it can be read, but not written");
}

std::optional<FilterSteps> Codec::encode_steps(std::uint64_t size) const {
  const CodecRole decoding = role();
  if (decoding.steps.empty() || decoding.planes != nullptr) return std::nullopt;
  FilterSteps steps(decoding.steps.rbegin(), decoding.steps.rend());
  for (FilterStep& step : steps) {
    const bool sums = step.op == FilterOp::accumulate && step.from <= Number::u64;
    if (!sums && step.op != FilterOp::reverse) return std::nullopt;
    if (size % number_size(step.from) != 0) return std::nullopt;
    if (sums) step.op = FilterOp::difference;
  }
  return steps;
}

void Codec::require_encodable(ByteCount) const {
  // Some libraries refuse a null pointer even to no bytes.
  const std::uint8_t unread = 0;
  std::ignore = encode(ConstBytes(&unread, 1).first(0), {});
}

}  // namespace zj
