#include "data/sources/roles.hpp"

#include <cmath>

#include "core/fail.hpp"
#include "data/image/codecs.hpp"
#include "data/sources/image_sets.hpp"
#include "data/sources/names.hpp"
#include "io/text.hpp"

namespace lockstep::data {
namespace {

using Names = std::vector<std::string>;

bool is_string(const Array& feature) {
  return feature.dtype() == bytes && is_single_value(feature);
}

bool holds_image(const Array& feature) {
  return is_string(feature) && image::is_encoded(feature.values<std::string>()[0]);
}

/// What follows the last of some separators, in lower case: "height" for "image/Height".
std::string last_word(const std::string& name, const char* separators) {
  return io::lower_case(name.substr(name.find_last_of(separators) + 1));
}

/// How surely a feature is the id, from 0, which is not at all.
int id_rank(const std::string& name, const Array& feature) {
  const std::string word = last_word(name, "/");
  if (!is_single_value(feature) || name.find("class") != std::string::npos ||
      name.find("label") != std::string::npos) {
    return 0;
  }
  if (word == "id") return 4;
  if (is_one_of(word, {"image_id", "img_id", "example_id", "sample_id", "source_id"})) return 3;
  if (is_one_of(word, {"image_name", "filename", "file_name", "path", "image_path"})) return 2;
  return is_string(feature) && is_one_of(last_word(name, "/_"), {"id", "uid", "uuid"}) ? 1 : 0;
}

bool describes_the_file(const std::string& name) {
  return is_one_of(last_word(name, "/_"),
                   {"height", "width", "depth", "channels", "format", "colorspace", "sha256"});
}

/// Such as "image/object/bbox/label", which has a value for each box.
bool is_of_objects(const std::string& name) { return has_word(name, {"object", "objects"}); }

[[noreturn]] void fail_to_choose(const std::string& origin, const std::string& role,
                                 const Names& candidates) {
  fail(ErrorKind::ambiguous, "{} has several features that could be the {}: {}.", Subject(origin),
       role, quoted_list(candidates), Hint("Choose one with {}.", OptionName(role, "NAME")));
}

std::string find_image(const Arrays& record, const std::string& origin) {
  Names by_content;
  Names by_name;
  for (const auto& [name, feature] : record) {
    if (holds_image(feature)) by_content.push_back(name);
    const bool may_be_pixels =
        is_string(feature) || (feature.dtype() != bytes && feature.elements() > 1);
    if (may_be_pixels && is_one_of(last_word(name, "/"),
                                   {"image", "img", "encoded", "image_raw", "img_raw", "pixels"})) {
      by_name.push_back(name);
    }
  }
  // The name serves for bare pixels, and where this very image is broken.
  const Names& candidates = by_content.empty() ? by_name : by_content;
  if (candidates.size() > 1) fail_to_choose(origin, "image", candidates);
  if (candidates.empty()) {
    fail(ErrorKind::missing_feature, "{} holds no image file. Its features are {}.",
         Subject(origin), quoted_list(record.names()),
         Hint("Name the image's feature with {}.", OptionName("image", "NAME")));
  }
  return candidates.front();
}

std::string find_id(const Arrays& record, const std::string& origin, const Roles& taken) {
  Names candidates;
  int best = 1;
  for (const auto& [name, feature] : record) {
    const int rank = name == taken.image || name == taken.label ? 0 : id_rank(name, feature);
    if (rank > best) candidates.clear();
    if (rank >= best) candidates.push_back(name);
    best = std::max(best, rank);
  }
  if (candidates.size() > 1) fail_to_choose(origin, "id", candidates);
  return candidates.empty() ? "" : candidates.front();
}

std::string find_label(const Arrays& record, const std::string& origin, const Roles& taken) {
  Names candidates;
  Names conventional;
  Names of_other_types;
  for (const auto& [name, feature] : record) {
    if (name == taken.image || name == taken.id || holds_image(feature) ||
        id_rank(name, feature) > 0 || describes_the_file(name)) {
      continue;
    }
    const bool is_named = is_one_of(last_word(name, "/"), {"label", "class", "target"});
    if (is_single_value(feature)) {
      candidates.push_back(name);
      if (is_named) conventional.push_back(name);
    } else if (is_named && feature.dtype() != bytes && !is_of_objects(name)) {
      of_other_types.push_back(name);
    }
  }
  if (!std::ranges::all_of(conventional, is_of_objects)) std::erase_if(conventional, is_of_objects);
  if (conventional.size() == 1) return conventional.front();
  if (conventional.empty() && of_other_types.size() == 1) return of_other_types.front();
  if (candidates.size() > 1) fail_to_choose(origin, "label", candidates);
  if (candidates.empty()) {
    fail(ErrorKind::missing_feature, "{} has no label. Its features are {}.", Subject(origin),
         quoted_list(record.names()),
         Hint("Use labelled data, or name the label with {}.", OptionName("label", "NAME")));
  }
  return candidates.front();
}

}  // namespace

bool is_single_value(const Array& feature) {
  return feature.shape().rank() == 0 && (feature.dtype() == i64 || feature.dtype() == bytes);
}

bool exceeds_a_byte(const Array& feature) {
  return feature.dtype() == i64 &&
         std::ranges::any_of(feature.values<std::int64_t>(),
                             [](std::int64_t value) { return value < 0 || value > UINT8_MAX; });
}

std::optional<std::int64_t> class_number(const Array& feature) {
  if (feature.dtype() == bytes || feature.elements() == 0) return std::nullopt;
  if (feature.elements() == 1) {
    constexpr double largest = 1 << 24;
    const double value = feature.at(0);
    if (!(std::abs(value) <= largest) || value != std::floor(value)) return std::nullopt;
    return static_cast<std::int64_t>(value);
  }
  std::optional<std::int64_t> found;
  for (std::int64_t i = 0; i < feature.elements(); ++i) {
    if (feature.at(i) == 0) continue;
    if (found || feature.at(i) != 1) return std::nullopt;
    found = i;
  }
  return found;
}

Shape stated_shape(const Arrays& record, const Array& pixels) {
  std::int64_t height = 0;
  std::int64_t width = 0;
  for (const auto& [name, feature] : record) {
    if (feature.dtype() != i64 || !is_single_value(feature)) continue;
    const std::string word = last_word(name, "/_");
    if (word == "height") height = feature.values<std::int64_t>()[0];
    if (word == "width") width = feature.values<std::int64_t>()[0];
  }
  const std::int64_t size =
      is_string(pixels) ? std::ssize(pixels.values<std::string>()[0]) : pixels.elements();
  if (height < 1 || width < 1 || size % height != 0 || size / height % width != 0) return {};
  const std::int64_t channels = size / height / width;
  for (const auto& [name, feature] : record) {
    if (is_one_of(last_word(name, "/_"), {"channels", "depth"}) && feature.dtype() == i64 &&
        feature.elements() == 1 && feature.values<std::int64_t>()[0] != channels) {
      return {};
    }
  }
  return channels >= 1 && channels <= 4 ? Shape{height, width, channels} : Shape{};
}

Roles find_roles(Arrays record, const std::string& origin, const ImageOptions& options) {
  for (const std::string& name : options.ignore) {
    if (!record.contains(name) && is_training_set(options)) {
      fail(ErrorKind::unknown_name, "{} has no feature \"{}\" to ignore.", Subject(origin), name,
           Hint("Its features are {}.", quoted_list(record.names())));
    }
    record.erase(name);
  }
  Roles roles{options.image, options.id, options.label};
  if (!options.labels.empty()) roles.label = options.labels.begin()->first;
  if (roles.image.empty()) roles.image = find_image(record, origin);
  if (const Array* pixels = record.find(roles.image))
    roles.has_deep_pixels = exceeds_a_byte(*pixels);
  if (roles.id.empty()) roles.id = find_id(record, origin, roles);
  if (!options.labelled) {
    roles.label.clear();
  } else if (roles.label.empty()) {
    roles.label = find_label(record, origin, roles);
  }
  return roles;
}

}  // namespace lockstep::data
