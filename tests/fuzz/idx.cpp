#include "io/idx.hpp"

#include "input_file.hpp"

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace lockstep;
  const auto& path = fuzz::input_file(fuzz::as_text(data, size));
  if (fuzz::accepts([&] { (void)io::read_idx(path); })) fuzz::require(io::is_idx_file(path));
  return 0;
}
