#include "core/fail.hpp"
#include "data/sources/image_sets.hpp"
#include "data/sources/labels.hpp"
#include "io/idx.hpp"

namespace lockstep::data {
namespace {

Labels read_labels(const std::filesystem::path& images, std::int64_t count,
                   const std::vector<std::string>& classes) {
  const std::filesystem::path file = io::idx_label_file(images);
  const Array labels = io::read_idx(file);
  if (labels.shape() != Shape{count}) {
    fail(ErrorKind::bad_data, "{} has {} images, but the labels in {} have the shape {}.",
         Subject(images.string()), with_commas(count), file.string(), to_string(labels.shape()),
         Hint("Use the label file that belongs to these images."));
  }
  const auto values = labels.values<std::uint8_t>();
  return number_labels(
      count, [&](std::int64_t i) { return std::to_string(values[i]); },
      [&](std::int64_t i) { return fmt::format("{}: image {}", images.string(), i); }, classes);
}

}  // namespace

ImageSet idx_images(const std::filesystem::path& file, const ImageOptions& options) {
  Array pixels = io::read_idx(file);
  if (pixels.shape().rank() < 3 || pixels.elements() == 0) {
    fail(ErrorKind::bad_data, "{} holds no images: its shape is {}.", Subject(file.string()),
         to_string(pixels.shape()), Hint("Name the image file, not the label file."));
  }
  const std::int64_t count = pixels.shape()[0];
  if (pixels.shape().rank() == 3) {
    pixels = pixels.reshape({count, pixels.shape()[1], pixels.shape()[2], 1});
  }
  Array ids(bytes, {count});
  std::int64_t position = 0;
  for (std::string& id : ids.mutable_values<std::string>()) id = std::to_string(position++);

  Arrays features{{"image", pixels}, {"id", ids}};
  Labels labels;
  if (options.labelled) {
    labels = read_labels(file, count, options.classes);
    features.set("label", labels.numbers);
  }
  const auto describe = [name = file.string()](std::int64_t i) {
    return fmt::format("{}: image {}", name, i);
  };
  return {from_source(in_memory(std::move(features), describe)), std::move(labels.classes),
          "label"};
}

}  // namespace lockstep::data
