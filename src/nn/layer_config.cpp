#include "lockstep/layer_config.hpp"

#include <fmt/format.h>

#include "core/call_site.hpp"
#include "core/fail.hpp"

namespace lockstep {
namespace {

using Numbers = std::vector<std::int64_t>;

/// A setting as an error shows it.
struct Describe {
  std::string operator()(std::monostate) const { return "empty"; }
  std::string operator()(bool flag) const { return fmt::to_string(flag); }
  std::string operator()(std::int64_t number) const { return fmt::to_string(number); }
  std::string operator()(double number) const { return fmt::format("{:#}", number); }
  std::string operator()(const std::string& text) const { return fmt::format("\"{}\"", text); }
  std::string operator()(const Layer&) const { return "a layer"; }
  std::string operator()(const LayerSetting::List& list) const {
    return fmt::format("a list of {}", list.size());
  }
};

}  // namespace

LayerSetting::LayerSetting(const LayerSetting& other) = default;
LayerSetting::LayerSetting(LayerSetting&& other) noexcept = default;
LayerSetting& LayerSetting::operator=(const LayerSetting& other) = default;
LayerSetting& LayerSetting::operator=(LayerSetting&& other) noexcept = default;
LayerSetting::~LayerSetting() = default;

LayerSetting::LayerSetting(const Shape& shape) : LayerSetting(shape.dims()) {}

LayerSetting::LayerSetting(Extent extent) : LayerSetting(Numbers{extent.height, extent.width}) {}

LayerSetting::LayerSetting(Padding padding)
    : LayerSetting(padding == same ? LayerSetting("same")
                                   : LayerSetting(Numbers{padding.top, padding.bottom, padding.left,
                                                          padding.right})) {}

Extent LayerSetting::as_extent(const Name& name) const {
  if (const auto* both = std::get_if<std::int64_t>(&value_)) return *both;
  const List* sides = std::get_if<List>(&value_);
  if (sides == nullptr || sides->size() != 2) refuse(name, "a size, or a height and a width");
  const auto sizes = as<Numbers>(name);
  return {sizes[0], sizes[1]};
}

Padding LayerSetting::as_padding(const Name& name) const {
  if (const auto* all = std::get_if<std::int64_t>(&value_)) return *all;
  if (const auto* text = std::get_if<std::string>(&value_); text && *text == "same") return same;
  const List* sides = std::get_if<List>(&value_);
  if (sides == nullptr || sides->size() != 4) refuse(name, "\"same\", one size or four");
  const auto sizes = as<Numbers>(name);
  return {sizes[0], sizes[1], sizes[2], sizes[3]};
}

void LayerSetting::refuse(const Name& name, const char* wanted) const {
  const CallSite site(name.where);
  fail(ErrorKind::wrong_type, "its setting \"{}\" must be {}, but is {}.", name.text, wanted,
       std::visit(Describe(), value_));
}

const LayerSetting& LayerConfig::required(const Name& name) const {
  if (const LayerSetting* setting = find(name.text)) return *setting;
  const CallSite site(name.where);
  fail("its setting \"{}\" is missing, and has no default.", name.text,
       Hint("Add it to the config, and to config() in a layer of your own. If that has gained it "
            "since "
            "the file was saved, give `take` a default."));
}

}  // namespace lockstep
