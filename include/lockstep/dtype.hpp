#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

#pragma GCC visibility push(default)

namespace lockstep {

/// An element type. `i64` and `bytes` exist on the host alone: a step sees `i64` as `i32`, and
/// does not see `bytes`, whose elements are strings (ids, class names, encoded images).
/// `bf16` exists in compiled steps alone, where a strategy's precision puts it: an array, an input,
/// a variable or a cast cannot have it.
enum class DType : std::uint8_t { f32, i32, u32, u8, boolean, i64, bytes, bf16 };
using enum DType;

/// "f32", "i32", "bool" and so on.
std::string_view to_string(DType dtype);

/// The dtype whose elements are stored as `T`.
template <class T>
consteval DType dtype_of() {
  if constexpr (std::is_same_v<T, float>) {
    return f32;
  } else if constexpr (std::is_same_v<T, std::int32_t>) {
    return i32;
  } else if constexpr (std::is_same_v<T, std::uint32_t>) {
    return u32;
  } else if constexpr (std::is_same_v<T, std::uint8_t>) {
    return u8;
  } else if constexpr (std::is_same_v<T, bool>) {
    return boolean;
  } else if constexpr (std::is_same_v<T, std::int64_t>) {
    return i64;
  } else {
    static_assert(std::is_same_v<T, std::string>,
                  "elements are float, int32_t, uint32_t, uint8_t, bool, int64_t or std::string");
    return bytes;
  }
}

}  // namespace lockstep

#pragma GCC visibility pop
