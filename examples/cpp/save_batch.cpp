// Reads some indices of an array's first dimension as one normalised batch, and stores that as a
// new array. The values stay on the GPU if there is one.
//
//   save_batch ARRAY OUTPUT MEAN DEVIATION INDEX...
#include <array>
#include <cstdint>
#include <exception>
#include <iostream>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <zarrjet.hpp>

namespace {

std::int32_t best_device() {
  try {
    return zarrjet::current_device();
  } catch (const zarrjet::Error& error) {
    std::cerr << "using the CPU: " << error.what() << '\n';
    return zarrjet::kCpu;
  }
}

zarrjet::View stack_of(const zarrjet::Node& array, std::span<const std::string> indices) {
  std::vector<zarrjet::View> samples;
  for (const std::string& index : indices) {
    samples.push_back(array.select({zarrjet::selector::index(std::stoll(index))}));
  }
  return zarrjet::stack(samples);
}

std::string spec_for(const zarrjet::View& view) {
  std::string shape;
  for (const std::int64_t length : view.shape()) {
    shape += (shape.empty() ? "" : ", ") + std::to_string(length);
  }
  return R"({"dtype": "float32", "compressors": "blosc-lz4", "shape": [)" + shape + "]}";
}

void save_batch(std::span<const std::string> arguments) {
  const std::array mean{std::stod(arguments[2])};
  const std::array deviation{std::stod(arguments[3])};
  const zarrjet::View batch = stack_of(zarrjet::open(arguments[0]), arguments.subspan(4))
                                  .astype(ZJ_KIND_FLOAT, sizeof(float))
                                  .normalize(mean, deviation);

  const std::int32_t device = best_device();
  const zarrjet::Context context({.device = device});
  std::optional<zarrjet::Buffer> on_gpu;
  std::vector<std::byte> on_host(device == zarrjet::kCpu ? batch.byte_size() : 0);
  void* values =
      device == zarrjet::kCpu ? on_host.data() : on_gpu.emplace(device, batch.byte_size()).data();

  const zarrjet::Request reading = context.read_async(batch, {.data = values, .device = device});
  const zarrjet::Node output = zarrjet::create(arguments[1], spec_for(batch));  // meanwhile
  reading.result();
  context.write(output.select(), {.data = values, .device = device});
  std::cout << "wrote " << context.stats().at("bytes_written") << " bytes\n";
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 6) {
    std::cerr << "usage: save_batch ARRAY OUTPUT MEAN DEVIATION INDEX...\n";
    return 2;
  }
  try {
    save_batch(std::vector<std::string>(argv + 1, argv + argc));
  } catch (const std::exception& error) {
    std::cerr << "save_batch: " << error.what() << '\n';
    return 1;
  }
}
