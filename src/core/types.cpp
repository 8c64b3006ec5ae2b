#include "core/types.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/fail.hpp"

namespace lockstep {

static_assert(std::ranges::all_of(dtype_traits, [](const DTypeTraits& row) {
  return &row == &traits_of(row.dtype);
}));

std::string_view to_string(DType dtype) { return traits_of(dtype).name; }

DType parse_dtype(std::string_view name) {
  const auto row = std::ranges::find(dtype_traits, name, &DTypeTraits::name);
  if (row == dtype_traits.end()) fail(ErrorKind::unknown_name, "\"{}\" is not a dtype.", name);
  return row->dtype;
}

void require_user_dtype(std::string_view what, DType dtype) {
  if (!traits_of(dtype).is_compiled_only) return;
  fail(ErrorKind::wrong_type, "{} cannot be {}, which only compiled steps hold.", what,
       to_string(dtype),
       Hint("Use f32, and ask for {} as the strategy's precision.", to_string(dtype)));
}

std::size_t element_size(DType dtype) {
  if (const std::size_t size = traits_of(dtype).size; size > 0) return size;
  fail(ErrorKind::wrong_type, "this needs numbers, but got an array of strings.",
       Hint("Decode or convert the feature first."));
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
    fail(ErrorKind::out_of_memory, "there is not enough memory for {} bytes.",
         with_commas(static_cast<long long>(size)), Hint("Use a smaller batch or smaller images."));
  }
  return {memory, std::free};
}

}  // namespace lockstep
