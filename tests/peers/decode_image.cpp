// Lockstep's side of compare_images.py: decode_image FILE [SIZE] prints the image as a PPM file.
#include <iostream>
#include <string>

#include "lockstep/image.hpp"

namespace ls = lockstep;

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  try {
    const std::int64_t size = argc > 2 ? std::stoll(argv[2]) : 0;
    const ls::Array pixels = ls::image::read(argv[1], {.size = {size, size}});
    std::cout << "P6 " << pixels.shape()[1] << ' ' << pixels.shape()[0] << " 255\n";
    std::cout.write(reinterpret_cast<const char*>(pixels.memory().data()), pixels.elements());
  } catch (const ls::Error& error) {
    std::cerr << error.message() << '\n';
    return 1;
  }
}
