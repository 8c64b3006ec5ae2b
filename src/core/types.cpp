#include "core/types.hpp"

#include <array>
#include <cstdlib>

#include "core/fail.hpp"

namespace lockstep {
namespace {

constexpr std::array<std::string_view, 7> dtype_names = {"f32",  "i32", "u32",  "u8",
                                                         "bool", "i64", "bytes"};

}  // namespace

std::string_view to_string(DType dtype) { return dtype_names.at(static_cast<std::size_t>(dtype)); }

DType parse_dtype(std::string_view name) {
  for (std::size_t i = 0; i < dtype_names.size(); ++i) {
    if (dtype_names[i] == name) return static_cast<DType>(i);
  }
  fail("\"{}\" is not a dtype.", name);
}

std::size_t element_size(DType dtype) {
  switch (dtype) {
    case u8:
    case boolean: return 1;
    case f32:
    case i32:
    case u32: return 4;
    case i64: return 8;
    case bytes: break;
  }
  fail("this needs numbers, but got an array of strings.\n  Decode or convert the feature first.");
}

std::size_t Type::byte_size() const {
  return static_cast<std::size_t>(shape.elements()) * element_size(dtype);
}

std::string to_string(const Type& type) {
  return std::string(to_string(type.dtype)) + to_string(type.shape);
}

std::shared_ptr<void> allocate(std::size_t size) {
  // Asked for no more than its own alignment, the C library takes its fast path.
  const std::size_t alignment = size < 1024 ? alignof(std::max_align_t) : 64;
  void* memory = nullptr;
  if (posix_memalign(&memory, alignment, std::max<std::size_t>(size, 1)) != 0) {
    fail("there is not enough memory for {} bytes.\n  Use a smaller batch or smaller images.",
         with_commas(static_cast<long long>(size)));
  }
  return {memory, std::free};
}

}  // namespace lockstep
