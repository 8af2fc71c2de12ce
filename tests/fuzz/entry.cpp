// What libFuzzer calls. It ignores arguments that start with two dashes, so these come first:
//
//   --TARGET --prepare=DIRECTORY   writes the target's seeds and dictionary there, and exits
//   --TARGET [libFuzzer's own]     fuzzes it

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "base/text.hpp"
#include "target.hpp"

namespace zj::fuzz {
namespace {

Target chosen_target;

void write_file(const std::filesystem::path& path, std::string_view content) {
  std::ofstream file(path, std::ios::binary);
  file << content << std::flush;
  require(file.good(), "the file can be written: " + path.string());
}

void prepare(const Target& target, const std::filesystem::path& directory) {
  std::filesystem::create_directories(directory / "seeds");
  for (std::size_t number = 0; const Data& seed : target.seeds()) {
    const auto path = directory / "seeds" / std::to_string(number++);
    write_file(path, as_text(seed));
    require(target.run(seed), "the seed is valid: " + path.string());
  }
  std::string dictionary;
  for (const std::string& word : target.words()) {
    dictionary += '"';
    for (const unsigned char byte : word) dictionary += formatted("\\x{:02x}", unsigned{byte});
    dictionary += "\"\n";
  }
  write_file(directory / "dictionary", dictionary);
}

void choose_target(std::span<char*> arguments) {
  const std::array targets{metadata_target(), blosc_target(),     shard_target(),
                           frames_target(),   container_target(), zip_target()};
  const std::string_view flag = arguments.size() > 1 ? arguments[1] : "";
  const auto* found = std::ranges::find_if(
      targets, [&](const Target& target) { return flag == "--" + std::string(target.name); });
  require(found != targets.end(), "the first argument names a target");
  chosen_target = *found;
  constexpr std::string_view kPrepare = "--prepare=";
  if (arguments.size() > 2 && std::string_view(arguments[2]).starts_with(kPrepare)) {
    prepare(*found, arguments[2] + kPrepare.size());
    std::quick_exit(0);
  }
}

}  // namespace
}  // namespace zj::fuzz

// NOLINTBEGIN(readability-identifier-naming,readability-non-const-parameter): libFuzzer's

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  zj::fuzz::choose_target({*arguments, static_cast<std::size_t>(*count)});
  return 0;
}

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t room, unsigned seed) {
  if (const auto mutate = zj::fuzz::chosen_target.mutate; mutate != nullptr && seed % 4 != 0) {
    std::mt19937 random(seed);
    if (const auto changed = mutate({data, size}, random); changed && changed->size() <= room) {
      std::ranges::copy(*changed, data);
      return changed->size();
    }
  }
  return LLVMFuzzerMutate(data, size, room);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  zj::fuzz::chosen_target.run({data, size});
  return 0;
}

// NOLINTEND(readability-identifier-naming,readability-non-const-parameter)
