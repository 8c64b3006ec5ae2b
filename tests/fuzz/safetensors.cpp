#include "input_file.hpp"
#include "io/endian.hpp"
#include "lockstep/files.hpp"

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace lockstep;
  std::string input(fuzz::as_text(data, size));
  // A mutation seldom keeps the header's length right, so bare JSON is given one.
  if (input.starts_with("{\"")) {
    std::string length;
    io::append_little_endian<std::uint64_t>(length, input.rfind('}') + 1);
    input.insert(0, length);
  }
  fuzz::accepts([&] { (void)read_safetensors(fuzz::input_file(input)); });
  return 0;
}
