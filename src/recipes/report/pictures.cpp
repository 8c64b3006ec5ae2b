#include "recipes/report/pictures.hpp"

#include "html/html.hpp"
#include "recipes/insight/heat_maps.hpp"
#include "strategy/state.hpp"

namespace lockstep::recipes {
namespace {

constexpr std::int64_t thumbnail_width = 128;

Array thumbnail_of(const Array& pixels) {
  const std::int64_t height =
      std::clamp<std::int64_t>(thumbnail_width * pixels.shape()[0] / pixels.shape()[1], 1, 256);
  return image::convert(pixels, {.size = {height, thumbnail_width}});
}

}  // namespace

std::string Pictures::of(std::int64_t position, const std::string& id,
                         const std::optional<Claim>& claim) {
  const Arrays example = examples_.example(position);
  if (!example.contains("image")) return {};
  const Array thumbnail = thumbnail_of(example["image"]);
  const auto as_html = [](const Array& pixels, const std::string& text) {
    return html::picture(image::encode_jpeg(pixels, 85), text);
  };
  if (!claim) return as_html(thumbnail, id);
  return "<div class=\"pair\">" + as_html(thumbnail, id) +
         as_html(with_heat_map(thumbnail, heat_map(example, *claim)), "its heat map") + "</div>";
}

Array Pictures::heat_map(const Arrays& example, const Claim& claim) {
  if (pause_) pause_();
  if (!step_ || loaded_ != std::pair(claim.fold, claim.head)) {
    step_.reset();
    const std::optional<Strategy> trainer = strategy_in_scope();
    const Strategy here("cpu", {.threads = trainer ? state_of(*trainer).options.threads : 0});
    const Scope scope = here.scope();
    const Model model = load(claim.fold > 0 ? folder_.fold(claim.fold).path() : folder_.path());
    step_ = here.function(std::bind_front(explained, model, model.output_names()[claim.head]));
    loaded_ = {claim.fold, claim.head};
  }
  Arrays batch = {{"unit", Array({1}, std::vector{claim.unit})}};
  for (const char* input : {"image", "features"}) {
    if (const Array* value = example.find(input))
      batch.set(input, value->reshape(value->shape().batched(1)));
  }
  return (*step_)(batch)["heat_map"].row(0);
}

}  // namespace lockstep::recipes
