#pragma once

// How the library's value types look from Python. _arrays.py brings users' arrays to this form.

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "interpreter.hpp"
#include "lockstep/array.hpp"

namespace lockstep::python {

using Texts = std::vector<std::string>;

/// NumPy's name for a dtype, and the inverse, which is empty for one that there is not.
const char* numpy_name(DType dtype);
std::optional<DType> dtype_named(std::string_view name);

/// Borrows a contiguous NumPy array's memory. Strings are a pair of a shape and a list of bytes.
std::optional<Array> array_from(nb::handle object);
/// Hands the memory over, or a copy of it if another Array shares it.
nb::object to_python(Array array);
/// An Array that no NumPy array can change.
Array own_copy(Array array);

}  // namespace lockstep::python

// NOLINTBEGIN(readability-identifier-naming)
namespace nanobind::detail {

/// Paths and class names need not be UTF-8, and travel as `os.fsdecode` has them.
template <>
struct type_caster<std::string> {
  NB_TYPE_CASTER(std::string, const_name("str"))

  bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    const object encoded =
        steal(PyUnicode_AsEncodedString(source.ptr(), "utf-8", "surrogateescape"));
    if (!encoded.is_valid()) {
      PyErr_Clear();
      return false;
    }
    value.assign(PyBytes_AsString(encoded.ptr()), PyBytes_Size(encoded.ptr()));
    return true;
  }
  static handle from_cpp(const std::string& text, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    return PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "surrogateescape");
  }
};

template <>
struct type_caster<lockstep::DType> {
  NB_TYPE_CASTER(lockstep::DType, const_name("str"))

  bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    std::string name;
    const auto found = try_cast(source, name) ? lockstep::python::dtype_named(name) : std::nullopt;
    value = found.value_or(lockstep::f32);
    return found.has_value();
  }
  static handle from_cpp(Value dtype, rv_policy /*policy*/, cleanup_list* /*cleanup*/) noexcept {
    return PyUnicode_FromString(lockstep::python::numpy_name(dtype));
  }
};

template <>
struct type_caster<lockstep::Shape> {
  NB_TYPE_CASTER(lockstep::Shape, io_name("collections.abc.Sequence[int]", "tuple[int, ...]"))

  bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    std::vector<std::int64_t> dims;
    if (!try_cast(source, dims)) return false;
    value = std::move(dims);
    return true;
  }
  static handle from_cpp(const Value& shape, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    return nanobind::tuple(nanobind::cast(shape.dims())).release();
  }
};

template <>
struct type_caster<lockstep::Extent> {
  NB_TYPE_CASTER(lockstep::Extent, const_name("tuple[int, int]"))

  bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    std::pair<std::int64_t, std::int64_t> sides;
    if (!try_cast(source, sides)) return false;
    value = {sides.first, sides.second};
    return true;
  }
};

template <>
struct type_caster<lockstep::Array> {
  NB_TYPE_CASTER(lockstep::Array, const_name("typing.Any"))

  bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    std::optional<Value> array = lockstep::python::array_from(source);
    if (array) value = std::move(*array);
    return array.has_value();
  }
  static handle from_cpp(Value array, rv_policy /*policy*/, cleanup_list* /*cleanup*/) noexcept {
    try {
      return lockstep::python::to_python(std::move(array)).release();
    } catch (const std::exception& error) {
      PyErr_SetString(PyExc_MemoryError, error.what());
      return {};
    }
  }
};

template <class Entry>
struct type_caster<lockstep::Named<Entry>> {
  NB_TYPE_CASTER(lockstep::Named<Entry>, io_name("collections.abc.Mapping", "dict") +
                                             const_name("[str, ") + make_caster<Entry>::Name +
                                             const_name("]"))

  bool from_python(handle source, std::uint32_t flags, cleanup_list* cleanup) noexcept {
    if (!PyDict_Check(source.ptr())) return false;
    for (const auto [key, item] : borrow<dict>(source)) {
      std::string name;
      make_caster<Entry> caster;
      if (item.is_none() || !try_cast(key, name) || !caster.from_python(item, flags, cleanup))
        return false;
      value.set(std::move(name), caster.operator cast_t<Entry>());
    }
    return true;
  }
  /// By value, so that the arrays of a temporary are handed over and not copied.
  // NOLINTNEXTLINE(performance-unnecessary-value-param)
  static handle from_cpp(Value named, rv_policy /*policy*/, cleanup_list* cleanup) noexcept {
    object result = steal(PyDict_New());
    if (!result.is_valid()) return {};
    for (const auto& [name, entry] : named) {
      const object key = steal(make_caster<std::string>::from_cpp(name, rv_policy::copy, cleanup));
      if (!key.is_valid()) return {};
      const object item = steal(make_caster<Entry>::from_cpp(std::move(const_cast<Entry&>(entry)),
                                                             rv_policy::move, cleanup));
      if (!item.is_valid() || PyDict_SetItem(result.ptr(), key.ptr(), item.ptr()) != 0) return {};
    }
    return result.release();
  }
};

/// Any thread may call, copy and drop the result. None is the empty function.
template <class Result, class... Arguments>
struct type_caster<std::function<Result(Arguments...)>> {
  NB_TYPE_CASTER(std::function<Result(Arguments...)>,
                 const_name("collections.abc.Callable[..., typing.Any]"))

  // NOLINTNEXTLINE(bugprone-exception-escape): it is the function that throws, when it is called.
  bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    if (source.is_none()) return true;
    if (PyCallable_Check(source.ptr()) == 0) return false;
    value = [function = lockstep::python::hold(source)](Arguments... arguments) -> Result {
      const lockstep::python::Locked locked;
      const object result = lockstep::python::call(
          function.get(), nanobind::make_tuple(std::forward<Arguments>(arguments)...));
      if constexpr (!std::is_void_v<Result>) return nanobind::cast<Result>(result);
    };
    return true;
  }
};

}  // namespace nanobind::detail
// NOLINTEND(readability-identifier-naming)
