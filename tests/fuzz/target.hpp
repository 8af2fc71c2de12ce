// libFuzzer's targets for the parsers of stored bytes. They share one program, which
// scripts/fuzz.sh builds.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <random>
#include <source_location>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "base/types.hpp"

namespace zj::fuzz {

using Data = std::vector<std::uint8_t>;

struct Target {
  std::string_view name;
  /// Aborts if an invariant fails. Returns whether the parser accepted the input.
  bool (*run)(ConstBytes input);
  /// Valid inputs.
  std::vector<Data> (*seeds)();
  /// The entries of its dictionary.
  std::vector<std::string> (*words)();
  /// Optional: a change that keeps the input's syntax, or nothing if it has none.
  std::optional<Data> (*mutate)(ConstBytes input, std::mt19937& random) = nullptr;
};

Target metadata_target();
Target blosc_target();
Target shard_target();
Target frames_target();
Target container_target();
Target zip_target();

/// Valid inputs may ask for far more, which would only be slow.
inline constexpr std::uint64_t kLargestDecoded = 64 * kKiB;

/// Aborts unless `holds`.
void require(bool holds, std::string_view invariant,
             std::source_location where = std::source_location::current());

/// Aborts unless the error has one of `codes` and a message that can be shown.
void require_code(const Error& error, std::initializer_list<ErrorCode> codes);

/// The result of `work`, or nothing if it throws an Error with one of `codes`. Any other exception
/// is a finding.
template <class Work>
auto attempt(std::initializer_list<ErrorCode> codes, const Work& work)
    -> std::optional<decltype(work())> {
  try {
    return work();
  } catch (const Error& error) {
    require_code(error, codes);
    return std::nullopt;
  }
}

inline bool inside(ByteRange range, std::uint64_t size) {
  return range.offset <= size && range.size <= size - range.offset;
}

/// Seeded bytes that compress.
Data sample_values(std::size_t size);
void append_number(Data& data, std::uint64_t number, std::size_t size);
/// Dictionary entries: each of `numbers` as `size` little-endian bytes.
std::vector<std::string> number_words(std::size_t size,
                                      std::initializer_list<std::uint64_t> numbers);

}  // namespace zj::fuzz
