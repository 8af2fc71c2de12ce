#include "codec/program.hpp"

#include <algorithm>
#include <ranges>

namespace zj {

std::uint64_t DecodeProgram::unpacked_size(std::uint64_t size) const {
  for (const ChunkPass& pass : std::views::reverse(passes)) {
    size = size / pass.out_size * pass.in_size;
  }
  return size;
}

std::uint64_t DecodeProgram::work_size(std::uint64_t size) const {
  std::uint64_t total = size;
  for (const ChunkPass& pass : std::views::reverse(passes)) {
    size = size / pass.out_size * pass.in_size;
    total += size;
  }
  return total;
}

bool DecodeProgram::is_sequential() const {
  return std::ranges::any_of(
      passes, [](const ChunkPass& pass) { return pass.scan && is_float(pass.scan->to); });
}

ChunkPass& DecodeProgram::open_pass(std::uint32_t size) {
  if (passes.empty() || passes.back().scan || passes.back().planes ||
      passes.back().out_size != size) {
    passes.push_back({.in_size = size, .out_size = size});
  }
  return passes.back();
}

void DecodeProgram::add_shuffle(std::uint32_t size) {
  if (passes.empty()) open_pass(shuffle);
  passes.push_back({.in_size = size, .out_size = size, .shuffled = true});
}

void DecodeProgram::add_step(const FilterStep& step) {
  ChunkPass& pass = open_pass(number_size(step.from));
  pass.out_size = number_size(step.to);
  if (step.op == FilterOp::accumulate) {
    pass.scan = step;
  } else {
    append_step(pass.filters, step);
  }
}

void DecodeProgram::add_planes(const RowPlanes& planes) {
  passes.push_back({.in_size = 1, .out_size = 1, .planes = planes});
}

void DecodeProgram::add_transposition(const Transposition& transposition) {
  const std::uint32_t size = transposition.element_size;
  if (open_pass(size).transposition) passes.push_back({.in_size = size, .out_size = size});
  passes.back().transposition = transposition;
}

std::uint64_t EncodePass::result_size(std::uint64_t size) const {
  if (steps.empty()) return size;
  return size / number_size(steps.front().from) * number_size(steps.back().to);
}

void EncodeProgram::add_steps(const FilterSteps& steps) {
  if (steps.empty()) return;
  bool open = !passes.empty() && !passes.back().steps.empty() &&
              number_size(passes.back().steps.back().to) == number_size(steps.front().from);
  for (const FilterStep& step : steps) {
    if (!open || step.op == FilterOp::difference) passes.emplace_back();
    passes.back().steps.push_back(step);
    open = true;
  }
}

}  // namespace zj
