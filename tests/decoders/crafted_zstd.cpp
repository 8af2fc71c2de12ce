#include <array>
#include <bit>
#include <optional>

#include "crafted.hpp"
#include "crafted_entropy.hpp"

namespace zj::test {
namespace {

constexpr std::size_t kLargestBlock = 128 * kKiB;
enum Field : std::uint8_t { kLiterals, kOffset, kMatch };

/// For each field its codes, and the extra bits of each.
struct Sequences {
  std::array<Numbers, 3> codes;
  std::array<std::vector<BitField>, 3> extras;

  void add(Field field, std::uint32_t value) {
    static const Numbers kLiteralBits{1, 1, 1, 1,  2,  2,  3,  3,  4,  6,
                                      7, 8, 9, 10, 11, 12, 13, 14, 15, 16};
    static const Numbers kMatchBits{1, 1, 1, 1,  2,  2,  3,  3,  4,  4, 5,
                                    7, 8, 9, 10, 11, 12, 13, 14, 15, 16};
    const auto bits_of = [&](std::uint32_t code) {
      if (field == kOffset) return code;
      if (field == kLiterals) return code < 16 ? 0 : kLiteralBits[code - 16];
      return code < 32 ? 0 : kMatchBits[code - 32];
    };
    std::uint32_t code = 0;
    value -= field == kLiterals ? 0 : field == kOffset ? 1 : 3;
    for (; value >= 1U << bits_of(code); ++code) value -= 1U << bits_of(code);
    codes.at(field).push_back(code);
    extras.at(field).push_back({value, bits_of(code)});
  }
};

FseTable predefined(Field field) {
  if (field == kLiterals) {
    return {{4, 3, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 1, 1,  1,  2,  2,
             2, 2, 2, 2, 2, 2, 2, 3, 2, 1, 1, 1, 1, 1, -1, -1, -1, -1},
            6};
  }
  std::vector<int> shares = field == kOffset ? std::vector{1, 1, 1, 1, 1, 1, 2, 2, 2}
                                             : std::vector{1, 4, 3, 2, 2, 2, 2, 2, 2};
  shares.resize(field == kOffset ? 24 : 46, 1);
  shares.resize(field == kOffset ? 29 : 53, -1);
  return {shares, field == kOffset ? 5U : 6U};
}

class ZstdWriter {
 public:
  explicit ZstdWriter(std::mt19937& random) : random_(random) {}

  Sample write() {
    Data frame{0x28, 0xB5, 0x2F, 0xFD, 0, 0x70};  // a window of 16 MiB
    for (auto left = 1 + any_scale(20, random_); left-- > 0;) {
      if (random_() % 3 == 0) draw_habits();
      const std::size_t type = std::min<std::size_t>(random_() % 12, 2);
      const std::size_t length = type == 2 ? 0 : any_scale(scale_, random_);
      const Data content = type == 2 ? compressed() : noise(type == 0 ? length : 1, random_);
      append(frame, (8 * (type == 2 ? content.size() : length)) + (2 * type) + (left == 0), 3);
      append(frame, content);
      size_ += length;
      if (size_ > 150000) scale_ = 100;
    }
    return {.stream = frame, .capacity = size_};
  }

 private:
  void draw_habits() {
    most_literals_ = random_() % 4 == 0 ? 68000 : any_scale(8, random_);
    longest_ = any_scale(random_() % 4 == 0 ? kLargestBlock : 4, random_);
    fewest_literals_ = random_() % 2;
    offsets_ = distinct(1 + (random_() % 4), 4, random_);
  }

  Data compressed() {
    // So many literals fit a block even with the longest codes.
    const std::size_t most_literals = std::min<std::size_t>(scale_, 70000);
    const std::size_t start = size_;
    std::size_t literals = 0;
    Sequences sequences;
    // A batch has 1024 sequences, and from 0x7F00 their count takes three bytes.
    const std::array<std::size_t, 3> counts{any_scale(5000, random_), 1022 + (random_() % 5),
                                            0x7EFE + (random_() % 4)};
    for (auto left = counts.at(random_() % 8 / 3); left > 0; --left) {
      const std::size_t before =
          std::max(any_scale(most_literals_, random_), size_ == 0 ? 1 : fewest_literals_);
      const std::size_t match = 3 + any_scale(longest_, random_);
      if (literals + before > most_literals || size_ - start + before + match > scale_) break;
      literals += before;
      size_ += before;
      sequences.add(kLiterals, before);
      sequences.add(kOffset, any_offset(before != 0));
      sequences.add(kMatch, match);
      size_ += match;
    }
    const std::size_t room = std::min(most_literals - literals, scale_ - (size_ - start));
    const std::size_t trailing = random_() % 4 == 0 ? room : any_scale(room, random_);
    size_ += trailing;
    Data content = literal_section(literals + trailing);
    append(content, sequence_section(sequences));
    return content;
  }

  std::uint32_t any_offset(bool has_literals) {
    const std::uint32_t offset = offsets_[random_() % offsets_.size()];
    const std::size_t index = offset - (has_literals ? 1 : 0);
    std::size_t distance = offset == 0 ? 0 : index == 3 ? repeats_[0] - 1 : repeats_[index];
    const bool repeated = distance != 0 && distance <= size_;
    if (!repeated) distance = size_ - any_scale(size_ - 1, random_);
    if (!repeated && random_() % 2 == 0) distance = size_ + 1 - distance;
    repeats_.erase(repeats_.begin() + (repeated && index < 3 ? index : 2));
    repeats_.insert(repeats_.begin(), distance);
    return repeated ? offset : distance + 3;
  }

  Data literal_section(std::size_t count) {
    std::uint64_t kind = count == 0 ? random_() % 2 : random_() % 4;
    if (kind == 3 && !tree_) kind = 2;
    Data section;
    if (kind < 2) {
      const std::size_t width =
          std::max<std::size_t>(1 + (random_() % 3), 1 + (count > 31) + (count > 4095));
      append(section, kind + (width == 1 ? 8 * count : (16 * count) + (width == 2 ? 4 : 12)),
             width);
      append(section, noise(kind == 0 ? count : 1, random_));
      return section;
    }
    Data body;
    while (kind == 2 && body.empty()) body = tree_.emplace(random_).description(random_);
    const bool four = count > 500 || (count >= 6 && random_() % 2 == 0);
    append(body, tree_.value().literals(count, four, random_));
    const std::size_t larger = std::max(count, body.size());
    const std::uint64_t format =
        four ? std::max<std::size_t>(1 + (random_() % 3), 1 + (larger > 1023) + (larger > 16383))
             : 0;
    const std::size_t width = std::max<std::size_t>(format, 1) + 2;
    append(section, kind + (4 * format) + (16 * count) + (body.size() << ((4 * width) + 2)), width);
    append(section, body);
    return section;
  }

  /// Returns the mode, and appends what describes the table.
  std::uint32_t choose_table(Field field, const Numbers& codes, Data& section) {
    std::optional<FseTable>& table = tables_.at(field);
    const auto has = [&](std::uint32_t code) { return table->has(code); };
    if (table && random_() % 4 != 0 && std::ranges::all_of(codes, has)) return 3;
    if (std::ranges::min(codes) == std::ranges::max(codes) && random_() % 2 == 0) {
      std::vector<int> shares(codes[0]);
      shares.push_back(1);
      table.emplace(shares, 0);
      section.push_back(codes[0]);
      return 1;
    }
    if (random_() % 3 == 0) {
      table = predefined(field);
      return 0;
    }
    table = FseTable::any(codes, field == kOffset ? 8 : 9, random_);
    append(section, table->description());
    return 2;
  }

  Data sequence_section(const Sequences& sequences) {
    const auto& [codes, extras] = sequences;
    const std::size_t count = codes[0].size();
    Data section;
    if (count >= 0x7F00) {
      append(section, 255 + (256 * (count - 0x7F00)), 3);
    } else {
      if (count >= 128 || random_() % 2 == 0) section.push_back(128 + (count / 256));
      section.push_back(count);
    }
    if (count == 0) return section;
    Data descriptions;
    std::uint32_t modes = 0;
    std::array<BitField, 3> states{};
    for (const Field field : {kLiterals, kOffset, kMatch}) {
      modes = 4 * (modes + choose_table(field, codes.at(field), descriptions));
      states.at(field) = tables_.at(field).value().last_state(codes.at(field).back());
    }
    BitWriter out;
    for (std::size_t i = count; i-- > 0;) {
      for (const Field field : {kOffset, kMatch, kLiterals}) {
        if (i + 1 < count)
          out.put(tables_.at(field).value().step_back(states.at(field), codes.at(field)[i]));
      }
      for (const Field field : {kLiterals, kMatch, kOffset}) out.put(extras.at(field)[i]);
    }
    for (const Field field : {kMatch, kOffset, kLiterals}) out.put(states.at(field));
    out.put({1, 1});
    section.push_back(modes);
    append(section, descriptions);
    append(section, out.bytes());
    return section;
  }

  std::mt19937& random_;
  /// The most that a block decodes to.
  std::size_t scale_ = kLargestBlock >> (2 * (random_() % 5));
  std::size_t size_ = 0;
  std::size_t most_literals_ = 0;
  std::size_t fewest_literals_ = 0;
  std::size_t longest_ = 0;
  /// The repeated offsets to choose from, where 0 stands for a new one.
  Numbers offsets_{0, 3};
  Numbers repeats_{1, 4, 8};
  std::optional<HuffmanTree> tree_;
  std::array<std::optional<FseTable>, 3> tables_;
};

}  // namespace

Sample craft_zstd(std::mt19937& random) {
  while (true) {
    Sample sample = ZstdWriter(random).write();
    // No block is then too long.
    if (sample.stream.size() < kLargestBlock) return sample;
  }
}

}  // namespace zj::test
