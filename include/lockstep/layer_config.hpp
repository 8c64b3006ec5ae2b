#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "lockstep/layer.hpp"
#include "lockstep/named.hpp"
#include "lockstep/window.hpp"

#pragma GCC visibility push(default)

namespace lockstep {

/// One value of a LayerConfig: nothing, a bool, a number, a text, a layer, or a list of those.
class LayerSetting {
 public:
  using List = std::vector<LayerSetting>;
  using Value = std::variant<std::monostate, bool, std::int64_t, double, std::string, Layer, List>;

  LayerSetting() = default;
  LayerSetting(bool flag) : value_(flag) {}
  template <std::integral T>
  LayerSetting(T number) : value_(static_cast<std::int64_t>(number)) {}
  LayerSetting(double number) : value_(number) {}
  LayerSetting(const char* text) : value_(std::string(text)) {}
  LayerSetting(std::string text) : value_(std::move(text)) {}
  /// The layer is saved with the one that holds it, and stays shared if it is used elsewhere too.
  LayerSetting(Layer layer) : value_(std::move(layer)) {}
  template <class T>
  LayerSetting(const std::vector<T>& list) : value_(List(list.begin(), list.end())) {}
  template <class T>
  LayerSetting(const std::optional<T>& maybe) {
    if (maybe) *this = LayerSetting(*maybe);
  }
  /// These become lists of numbers, but for the padding `same`, which becomes "same".
  LayerSetting(const Shape& shape);
  LayerSetting(Extent extent);
  LayerSetting(Padding padding);
  // Inlined, these make GCC 12 warn of alternatives that the variant does not hold.
  LayerSetting(const LayerSetting& other);
  LayerSetting(LayerSetting&& other) noexcept;
  LayerSetting& operator=(const LayerSetting& other);
  LayerSetting& operator=(LayerSetting&& other) noexcept;
  ~LayerSetting();

  [[nodiscard]] const Value& value() const { return value_; }

 private:
  friend class LayerConfig;

  template <class T>
  [[nodiscard]] T as(const Name& name) const {
    if constexpr (std::same_as<T, LayerSetting>) {
      return *this;
    } else if constexpr (std::same_as<T, bool>) {
      return held<bool>(name, "true or false");
    } else if constexpr (std::integral<T>) {
      const auto number = held<std::int64_t>(name, "a whole number");
      // The upper half of an unsigned 64-bit number, such as a seed, is stored as negative.
      if (sizeof(T) < sizeof number && !std::in_range<T>(number))
        refuse(name, "in the range of its type");
      return static_cast<T>(number);
    } else if constexpr (std::floating_point<T>) {
      const auto* whole = std::get_if<std::int64_t>(&value_);
      return whole ? static_cast<T>(*whole) : static_cast<T>(held<double>(name, "a number"));
    } else if constexpr (std::same_as<T, std::string>) {
      return held<std::string>(name, "a text");
    } else if constexpr (std::same_as<T, Layer>) {
      return held<Layer>(name, "a layer");
    } else if constexpr (std::same_as<T, Shape>) {
      return as<std::vector<std::int64_t>>(name);
    } else if constexpr (std::same_as<T, Extent>) {
      return as_extent(name);
    } else if constexpr (std::same_as<T, Padding>) {
      return as_padding(name);
    } else if constexpr (std::same_as<T, std::optional<typename T::value_type>>) {
      if (std::holds_alternative<std::monostate>(value_)) return std::nullopt;
      return as<typename T::value_type>(name);
    } else {
      T list;
      for (const LayerSetting& each : held<List>(name, "a list")) {
        list.push_back(each.as<typename T::value_type>(name));
      }
      return list;
    }
  }

  template <class T>
  [[nodiscard]] const T& held(const Name& name, const char* wanted) const {
    if (!std::holds_alternative<T>(value_)) refuse(name, wanted);
    return std::get<T>(value_);
  }

  [[nodiscard]] Extent as_extent(const Name& name) const;
  [[nodiscard]] Padding as_padding(const Name& name) const;
  [[noreturn]] void refuse(const Name& name, const char* wanted) const;

  Value value_;
};

/// A layer's settings by name, as from Keras's `get_config`: all that it takes to make the layer
/// again, but for its name and its weights. Write one as `{{"width", 64}, {"rate", 0.1}}`.
class LayerConfig : public Named<LayerSetting> {
 public:
  using Named<LayerSetting>::Named;

  /// Removes a setting, and returns it as any type that a LayerSetting is made from; an inner layer
  /// is taken as `Layer`. It is an error if the setting is missing, or of another type.
  template <class T>
  T take(const Name& name) {
    T value = required(name).as<T>(name);
    erase(name.text);
    return value;
  }
  /// The same for a setting that may be missing, as it is in files older than the setting.
  template <class T>
  T take(const Name& name, T otherwise) {
    return contains(name.text) ? take<T>(name) : std::move(otherwise);
  }
  std::string take(const Name& name, const char* otherwise) {
    return take(name, std::string(otherwise));
  }

 private:
  [[nodiscard]] const LayerSetting& required(const Name& name) const;
};

}  // namespace lockstep

#pragma GCC visibility pop
