#include "target.hpp"

#include <algorithm>
#include <cstdlib>
#include <iostream>

#include "base/text.hpp"

namespace zj::fuzz {

void require(bool holds, std::string_view invariant, std::source_location where) {
  if (holds) return;
  std::cerr << where.file_name() << ':' << where.line() << ": this must hold: " << invariant
            << '\n';
  std::abort();
}

void require_code(const Error& error, std::initializer_list<ErrorCode> codes) {
  const std::string message = error.what();
  require(std::ranges::count(codes, error.code()) > 0, "another code for the error " + message);
  require(!message.empty() && is_utf8(message), "UTF-8 in the message " + message);
}

Data sample_values(std::size_t size) {
  std::minstd_rand random(size);
  Data values(size);
  for (std::size_t i = 0; i < size; ++i) values[i] = i % 4 == 0 ? random() % 4 : i / 64 % 100;
  return values;
}

void append_number(Data& data, std::uint64_t number, std::size_t size) {
  data.resize(data.size() + size);
  store_le(&data[data.size() - size], number, size);
}

std::vector<std::string> number_words(std::size_t size,
                                      std::initializer_list<std::uint64_t> numbers) {
  std::vector<std::string> words;
  for (const std::uint64_t number : numbers) {
    Data bytes;
    append_number(bytes, number, size);
    words.emplace_back(as_text(bytes));
  }
  return words;
}

}  // namespace zj::fuzz
