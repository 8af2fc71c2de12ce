// Checksums of decoded streams. No decoder checks any.
//
// Adler-32 and CRC-32 are sums over the bytes, each weighted by its distance from the end. So a
// stream is cut into parts, with a team for each, and the team that finishes last adds them up.
#pragma once

#include <cstdint>

#include "gpu/kernels/decode/stream_table.hpp"
#include "gpu/kernels/decode/xxh64.hpp"

namespace zj::decode {

/// A quad for each thread.
inline constexpr std::uint32_t kCheckRow = 16 * kThreads;

/// Some rows of a stream's body, which is all of it up to the last aligned address. Parts and rows
/// count from the body's end, so the first row may start before the stream.
struct CheckPart {
  Input body;
  std::uint32_t rows;
  /// The bytes that follow it in the body.
  std::uint32_t behind;

  /// Calls `add(quad, at)` for a thread's quad of each row in turn.
  ZJ_TEAM void each_quad(std::uint32_t thread, auto add) const {
    constexpr std::uint32_t kTogether = 4;
    const auto end = static_cast<std::int32_t>(body.size - behind);
    std::int32_t at = end - static_cast<std::int32_t>((rows * kCheckRow) - (16 * thread));
    while (at < end) {
      if (at < 0 || end - at <= static_cast<std::int32_t>((kTogether - 1) * kCheckRow)) {
        add(quad_at(body, at), at);
        at += kCheckRow;
        continue;
      }
      Quad quads[kTogether];
      ZJ_UNROLL
      for (std::uint32_t k = 0; k < kTogether; ++k) {
        quads[k] = load<Quad>(body.data + at + (k * kCheckRow));
      }
      ZJ_UNROLL
      for (const Quad& quad : quads) add(quad, 0);
      at += kTogether * kCheckRow;
    }
  }
};

/// RFC 1950: the sum of the bytes, and their sum weighted by distance from the end.
struct Adler32 {
  static constexpr std::uint32_t kModulus = 65521;

  struct Memory {
    std::uint32_t plain;
    std::uint32_t weighted;
  };

  /// The weighted sum is the upper half.
  std::uint32_t value = 0;

  ZJ_TEAM static Adler32 of(std::uint32_t plain, std::uint32_t weighted) {
    return {(plain % kModulus) | ((weighted % kModulus) << 16U)};
  }
  [[nodiscard]] ZJ_TEAM std::uint32_t plain() const { return value & 0xFFFFU; }
  [[nodiscard]] ZJ_TEAM std::uint32_t weighted() const { return value >> 16U; }
  ZJ_TEAM Adler32 operator+(Adler32 other) const {
    return of(plain() + other.plain(), weighted() + other.weighted());
  }

  ZJ_TEAM static Adler32 of_part(Team& team, Memory& memory, const CheckPart& part) {
    serially(team, [&] { memory = {}; });
    team.each([&](std::uint32_t thread) {
      // Within quads, and by the rows behind them. A part is too short to overflow these.
      std::uint32_t plain = 0;
      std::uint32_t by_bytes = 0;
      std::uint32_t by_rows = 0;
      part.each_quad(thread, [&](const Quad& quad, std::int32_t /*at*/) {
        by_rows += plain;
        ZJ_UNROLL
        for (std::uint32_t i = 0; i < 4; ++i) {
          plain = add_byte_products(plain, quad.words[i], 0x01010101U);
          by_bytes = add_byte_products(by_bytes, quad.words[i], 0x0D0E0F10U - (i * 0x04040404U));
        }
      });
      if (plain == 0) return;
      const std::uint32_t behind = part.behind + (16 * (kThreads - 1 - thread));
      const std::uint32_t weighted = by_bytes + (by_rows % kModulus * kCheckRow) +
                                     (plain % kModulus * (behind % kModulus) % kModulus);
      add_to(memory.plain, plain);
      add_to(memory.weighted, weighted % kModulus);
    });
    return of(memory.plain, memory.weighted);
  }

  /// Called on the sum of the parts.
  [[nodiscard]] ZJ_TEAM std::uint32_t finish(Input body, Input tail) const {
    std::uint32_t first = plain() + 1;
    std::uint32_t second = weighted() + body.size;
    for (std::uint32_t i = 0; i < tail.size; ++i) second += first += tail.data[i];
    return of(first, second).value;
  }
};

/// Polynomials modulo that of CRC-32. They are reflected: the top bit is the constant term.
namespace polynomial {

inline constexpr std::uint32_t kOne = 1U << 31U;
inline constexpr std::uint32_t kModulus = 0xEDB88320U;

ZJ_HOST_DEVICE constexpr std::uint32_t times_x(std::uint32_t value, std::uint32_t times = 1) {
  for (; times > 0; --times) value = (value >> 1U) ^ ((value & 1U) != 0 ? kModulus : 0);
  return value;
}

ZJ_HOST_DEVICE constexpr std::uint32_t multiply(std::uint32_t a, std::uint32_t b) {
  std::uint32_t product = 0;
  for (int bit = 0; bit < 32; ++bit, a <<= 1U, b = times_x(b)) product ^= a >= kOne ? b : 0;
  return product;
}

}  // namespace polynomial

/// RFC 1952. Each word of a thread's quads has a remainder of its own, which moves on by rows.
struct Crc32 {
  /// Tables of 32 entries have each in a bank of its own.
  static constexpr std::uint32_t kDigitBits = 5;
  static constexpr std::uint32_t kDigits = 7;

  /// For each digit of a remainder, what it becomes a row later.
  struct Memory {
    std::uint32_t digits[kDigits][kWarp];
  };

  struct Constants {
    Memory row;
    /// These move a remainder from each word of a row to the row's end, and on by 2^i parts.
    std::uint32_t words[kCheckRow / 4];
    std::uint32_t parts[16];
    /// Four bytes that leave the remainder with which a CRC starts.
    std::uint32_t prefix;
  };

  /// Not a constructor: nvcc 12.9 leaves a static constant that has one all zeros.
  ZJ_HOST_DEVICE static constexpr Constants make_constants() {
    using namespace polynomial;
    Constants made{.prefix = ~0U};
    std::uint32_t power = kOne;
    for (std::uint32_t i = kCheckRow / 4; i-- > 0;) made.words[i] = power = times_x(power, 32);
    for (std::uint32_t i = 0; i < kDigits * kWarp; ++i) {
      made.row.digits[i / kWarp][i % kWarp] =
          multiply(i % kWarp << (i / kWarp * kDigitBits), power);
    }
    for (std::size_t size = kCheckRow; size < Check::kPart; size *= 2) {
      power = multiply(power, power);
    }
    for (std::uint32_t& part : made.parts) {
      part = power;
      power = multiply(power, power);
    }
    for (int bit = 0; bit < 32; ++bit) {
      made.prefix = made.prefix >= kOne ? ((made.prefix ^ kModulus) << 1U) | 1U : made.prefix << 1U;
    }
    return made;
  }

  std::uint32_t value = 0;

  ZJ_TEAM Crc32 operator+(Crc32 other) const { return {value ^ other.value}; }

  ZJ_TEAM static Crc32 of_part(Team& team, Memory& memory, const CheckPart& part) {
    static constexpr Constants kConstants = make_constants();
    team.each([&](std::uint32_t thread) {
      if (thread >= kDigits * kWarp) return;
      memory.digits[thread / kWarp][thread % kWarp] =
          kConstants.row.digits[thread / kWarp][thread % kWarp];
    });
    Own<Crc32> unused;
    Crc32 sum = team.scan(unused, [&](std::uint32_t thread) {
      Quad remainders{};
      part.each_quad(thread, [&](const Quad& quad, std::int32_t at) {
        ZJ_UNROLL
        for (std::int32_t i = 0; i < 4; ++i) {
          const std::uint32_t prefix = at < 0 ? word_of(kConstants.prefix, at + (4 * i)) : 0;
          remainders.words[i] = next_row(memory, remainders.words[i]) ^ quad.words[i] ^ prefix;
        }
      });
      Crc32 own;
      if (16 * (kThreads - 1 - thread) >= part.body.size + 4) return own;
      ZJ_UNROLL
      for (std::uint32_t i = 0; i < 4; ++i) {
        own.value ^= polynomial::multiply(remainders.words[i], kConstants.words[(4 * thread) + i]);
      }
      return own;
    });
    team.apart([&](std::uint32_t thread) {
      for (std::uint32_t left = thread == 0 ? part.behind / Check::kPart : 0; left != 0;) {
        sum.value = polynomial::multiply(sum.value, kConstants.parts[highest_one(left)]);
        left ^= 1U << highest_one(left);
      }
    });
    return sum;
  }

  /// Called on the sum of the parts.
  [[nodiscard]] ZJ_TEAM std::uint32_t finish(Input body, Input tail) const {
    std::uint32_t crc = body.size > 0 ? value : ~0U;
    for (std::uint32_t i = 0; i < tail.size; ++i) crc = polynomial::times_x(crc ^ tail.data[i], 8);
    return ~crc;
  }

 private:
  ZJ_TEAM static std::uint32_t next_row(const Memory& memory, std::uint32_t remainder) {
    std::uint32_t next = 0;
    ZJ_UNROLL
    for (std::uint32_t i = 0; i < kDigits; ++i) {
      next ^= memory.digits[i][(remainder >> (i * kDigitBits)) % kWarp];
    }
    return next;
  }

  /// What the word at an offset holds of the four bytes before the stream.
  ZJ_TEAM static std::uint32_t word_of(std::uint32_t prefix, std::int32_t at) {
    if (at <= -8 || at >= 0) return 0;
    return at < -4 ? prefix << (8 * (-4 - at)) : prefix >> (8 * (at + 4));
  }
};

/// The work of a team for each row of a table of checks.
class CheckStreams {
 public:
  union Memory {
    Adler32::Memory adler32;
    Crc32::Memory crc32;
    xxh64::Hasher::Memory xxh64;
  };

  ZJ_TEAM static void run(Team& team, Memory& memory, const StreamTable& streams, Check& check) {
    const Input input{.data = in_global_memory(streams.outputs[check.stream]),
                      .size = static_cast<std::uint32_t>(streams.valid_size(check.stream))};
    digest(team, memory, input, check, [&](std::uint32_t found) {
      if (found != check.digest) streams.statuses[check.stream] = kBadChecksum;
    });
  }

  /// One thread of one of the stream's teams calls `take(digest)`.
  ZJ_TEAM static void digest(Team& team, Memory& memory, Input input, Check& check, auto take) {
    if (check.checksum == DigestKind::adler32) {
      add_part<Adler32>(team, memory.adler32, input, check, take);
    } else if (check.checksum == DigestKind::crc32) {
      add_part<Crc32>(team, memory.crc32, input, check, take);
    } else {
      xxh64::Hasher::hash(team, memory.xxh64, input, take);
    }
  }

  /// For a stream that is to be compressed.
  ZJ_TEAM static void run(Team& team, Memory& memory, const EncodeTable& streams, Check& check,
                          std::uint32_t* digests) {
    const Input input{.data = in_global_memory(streams.inputs[check.stream]),
                      .size = static_cast<std::uint32_t>(streams.input_sizes[check.stream])};
    digest(team, memory, input, check, [&](std::uint32_t found) { digests[check.stream] = found; });
  }

 private:
  /// The result of `Sum::of_part` is valid in the first thread.
  template <class Sum>
  ZJ_TEAM static void add_part(Team& team, auto& memory, Input input, Check& check, auto judge) {
    const std::uint32_t tail = least(input.size, misalignment(input.data + input.size, 16));
    const Input body = input.part(0, input.size - tail);
    Sum sum = Sum::of_part(team, memory, part_of(body, check));
    if (check.parts > 1) {
      Check* all = &check - check.part;
      if (!team.any([&](std::uint32_t thread) {
            if (thread != 0) return false;
            store_latest(&check.sum, sum.value);
            return count_up(all->finished) == check.parts;
          })) {
        return;
      }
      Own<Sum> unused;
      sum = team.scan(unused, [&](std::uint32_t thread) {
        Sum own;
        for (std::uint32_t i = thread; i < check.parts; i += kThreads) {
          own = own + Sum{load_latest(&all[i].sum)};
        }
        return own;
      });
    }
    serially(team, [&] { judge(sum.finish(body, input.from(body.size))); });
  }

  /// The last part takes all that is left. The parts also cover the four bytes before the body.
  ZJ_TEAM static CheckPart part_of(Input body, const Check& check) {
    const std::uint32_t behind = check.part * Check::kPart;
    const std::uint32_t covered = body.size > 0 ? body.size + 4 : 0;
    const std::uint32_t rows = ceil_div(covered - least(covered, behind), kCheckRow);
    const bool last = check.part + 1 == check.parts;
    return {.body = body,
            .rows = last ? rows : least(rows, Check::kPart / kCheckRow),
            .behind = behind};
  }
};

}  // namespace zj::decode
