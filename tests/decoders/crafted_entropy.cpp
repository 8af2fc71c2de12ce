#include "crafted_entropy.hpp"

#include <bit>

namespace zj::test {

FseTable::FseTable(std::vector<int> shares, std::uint32_t log)
    : shares_(std::move(shares)), log_(log), states_(shares_.size()) {
  const std::uint32_t size = 1U << log;
  std::uint32_t common = size;
  for (std::size_t symbol = 0; symbol < shares_.size(); ++symbol) {
    if (shares_[symbol] < 0) states_[symbol] = {--common};
  }
  for (std::uint32_t symbol = 0, at = 0; symbol < shares_.size(); ++symbol) {
    for (; std::ssize(states_[symbol]) < shares_[symbol]; at = (at + (size * 5 / 8) + 3) % size) {
      if (at < common) states_[symbol].push_back(at);
    }
    std::ranges::sort(states_[symbol]);
  }
}

FseTable FseTable::any(const Numbers& symbols, std::uint32_t largest_log, std::mt19937& random) {
  std::vector<int> shares(std::max(std::ranges::max(symbols), 1U) + 1);
  const auto rare = [&] { return random() % 2 == 0 ? -1 : 1; };
  for (const std::uint32_t symbol : symbols) shares[symbol] = rare();
  if (std::ranges::min(symbols) == std::ranges::max(symbols)) shares[symbols[0] == 0] = rare();
  const std::uint32_t used = shares.size() - std::ranges::count(shares, 0);
  const std::uint32_t log =
      std::clamp<std::uint32_t>(5 + (random() % 6), used > 32 ? 6 : 5, largest_log);
  for (std::uint32_t left = (1U << log) - used, more = 0; left > 0; left -= more) {
    int& share = shares[symbols[random() % symbols.size()]];
    more = 1 + any_scale(left - 1, random);
    share = std::abs(share) + static_cast<int>(more);
  }
  return {shares, log};
}

Data FseTable::description() const {
  BitWriter out;
  out.put({log_ - 5, 4});
  for (std::uint32_t symbol = 0, left = 1U << log_; left > 0;) {
    const int share = shares_[symbol++];
    const std::uint32_t value = share + 1;
    const std::uint32_t bits = std::bit_width(left + 1);
    const std::uint32_t spare = (1U << bits) - 2 - left;
    out.put({value + (value >= 1U << (bits - 1) ? spare : 0), value < spare ? bits - 1 : bits});
    left -= std::abs(share);
    for (std::uint32_t zeros = share == 0 ? 3 : 0; zeros == 3; out.put({zeros, 2})) {
      for (zeros = 0; zeros < 3 && shares_[symbol] == 0; ++symbol) ++zeros;
    }
  }
  return out.bytes();
}

BitField FseTable::step_back(BitField& state, std::uint32_t symbol) const {
  const Numbers& states = states_[symbol];
  BitField field{state.value + (1U << log_), 0};
  while (field.value >> field.bits >= 2 * states.size()) ++field.bits;
  state.value = states[(field.value >> field.bits) - states.size()];
  return field;
}

HuffmanTree::HuffmanTree(std::mt19937& random) {
  const std::size_t count = 2 + any_scale(254, random);
  symbols_ = distinct(count, count + any_scale(256 - count, random), random);
  const Numbers lengths =
      any_code(symbols_, std::ranges::max(symbols_) + 1, 11 + (random() % 2), random);
  const std::uint32_t log = std::ranges::max(lengths);
  for (const std::uint32_t bits : lengths) weights_.push_back(bits == 0 ? 0 : log + 1 - bits);
  weights_.pop_back();
  codes_.resize(lengths.size());
  for (std::uint32_t bits = log, next = 0; bits > 0; --bits, next /= 2) {
    for (std::size_t symbol = 0; symbol < lengths.size(); ++symbol) {
      if (lengths[symbol] == bits) codes_[symbol] = {next++, bits};
    }
  }
}

Data HuffmanTree::description(std::mt19937& random) const {
  const std::size_t count = weights_.size();
  // libzstd has no room to decode a weight of 12.
  const bool codable = count >= 2 && std::ranges::max(weights_) < 12;
  Data bytes(1);
  if (count <= 128 && (!codable || random() % 2 == 0)) {
    bytes[0] = 127 + count;
    for (std::size_t i = 0; i < count; i += 2)
      bytes.push_back((16 * weights_[i]) + (i + 1 < count ? weights_[i + 1] : 0));
    return bytes;
  }
  if (!codable) return {};
  const FseTable table = FseTable::any(weights_, 6, random);
  BitWriter out;
  std::vector<BitField> states(2);
  for (std::size_t i = count; i-- > 0;) {
    if (i + 2 >= count) {
      states[i % 2] = table.last_state(weights_[i]);
    } else {
      out.put(table.step_back(states[i % 2], weights_[i]));
    }
  }
  for (const BitField field : {states[1], states[0], BitField{1, 1}}) out.put(field);
  append(bytes, table.description());
  append(bytes, out.bytes());
  bytes[0] = bytes.size() - 1;
  return bytes.size() <= 128 ? bytes : Data{};
}

Data HuffmanTree::literals(std::size_t count, bool four, std::mt19937& random) const {
  // Only the shortest codes, only the longest, or any: a guess may never fall into step.
  const std::size_t favoured = 1 + any_scale(symbols_.size() - 1, random);
  const std::size_t first = random() % 2 == 0 ? 0 : symbols_.size() - favoured;
  const std::size_t each = four ? (count + 3) / 4 : count;
  Data jumps;
  Data streams;
  for (int left = four ? 4 : 1; left-- > 0; count -= each) {
    BitWriter out;
    for (std::size_t i = 0; i < (left > 0 ? each : count); ++i)
      out.put(codes_[symbols_[first + (random() % favoured)]]);
    out.put({1, 1});
    if (left > 0) append(jumps, out.bytes().size(), 2);
    append(streams, out.bytes());
  }
  append(jumps, streams);
  return jumps;
}

}  // namespace zj::test
