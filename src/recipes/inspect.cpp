// Surveys what DATA holds.
#include <algorithm>
#include <map>
#include <mutex>

#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "data/image/convert.hpp"
#include "recipes/options.hpp"
#include "recipes/output.hpp"
#include "recipes/preview.hpp"
#include "recipes/sources.hpp"

namespace lockstep::recipes {
namespace {

constexpr std::int64_t sampled_images = 64;

void widen(Inspection::Bounds& bounds, std::int64_t value) {
  if (!bounds) bounds = {value, value};
  bounds = {std::min(bounds->first, value), std::max(bounds->second, value)};
}

/// Gathers what one feature is like, over the examples that have it.
class FeatureSurvey {
 public:
  void add(const Array& array) {
    if (feature_.records++ == 0) feature_.shape = array.shape();
    if (feature_.shape != array.shape()) feature_.shape.reset();
    // An empty list may have been stored without a kind.
    if (array.elements() > 0 || dtypes_.empty())
      dtypes_[to_string(array.dtype())] += array.elements();
    widen(feature_.length, array.elements());
    if (array.dtype() == i64) {
      for (const std::int64_t value : array.values<std::int64_t>()) widen(feature_.values, value);
    }
    if (array.dtype() == bytes) {
      for (const std::string& text : array.values<std::string>())
        widen(feature_.bytes, std::ssize(text));
    }
  }

  [[nodiscard]] Inspection::Feature result(const std::string& name) const {
    Inspection::Feature feature = feature_;
    feature.name = name;
    for (const auto& [dtype, elements] : dtypes_) {
      if (elements == 0 && feature.length->second > 0) continue;
      feature.dtype += (feature.dtype.empty() ? "" : " or ") + std::string(dtype);
    }
    return feature;
  }

 private:
  Inspection::Feature feature_;
  std::map<std::string_view, std::int64_t> dtypes_;
};

/// Reads every example, and counts those that could be read.
void survey_features(const data::Dataset& dataset, Inspection& found) {
  std::mutex mutex;
  std::map<std::string, FeatureSurvey> surveys;
  const data::Dataset readable = dataset.filter([&](const Arrays& example) {
    const std::lock_guard lock(mutex);
    for (const auto& [name, array] : example) surveys[name].add(array);
    return true;
  });
  found.records = readable.examples();
  for (const auto& [name, survey] : surveys) found.features.push_back(survey.result(name));
}

/// Decodes some images from all over the set.
Inspection::Images survey_images(const data::Dataset& images) {
  const data::Dataset sample = images.shuffle().take(sampled_images);
  Inspection::Images found{.sampled = sample.examples()};
  for (std::int64_t i = 0; i < sample.examples(); ++i) {
    try {
      const Shape shape = image::convert(sample.example(i)["image"],
                                         {.channels = 0, .decoding = image::any_decoding})
                              .shape();
      widen(found.height, shape[0]);
      widen(found.width, shape[1]);
      widen(found.channels, shape[2]);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::interrupted) throw;
      if (found.undecodable++ == 0) found.error = error.problem();
    }
  }
  return found;
}

void count_classes(const Source& source, Inspection& found) {
  found.label = source.label_name;
  for (const std::string& name : source.classes) found.classes.emplace_back(name, 0);
  const Array labels = source.dataset->column("label");
  for (const std::int32_t label : labels.values<std::int32_t>()) ++found.classes[label].second;
}

}  // namespace

Inspection inspect(const std::string& data, const InspectOptions& options, Location where) {
  const CallSite site(where);
  const Source source(data, validated(options.data), data::Purpose::training);
  if (!options.preview.empty() && !source.has_images) {
    fail(ErrorKind::missing_feature, "{} needs images, and {} has none to show.",
         OptionName("preview"), Subject(data));
  }
  Inspection found{.layout = source.layout, .columns = source.columns};
  // Records are described as they are stored, and the other layouts as a program gets them.
  survey_features(source.records ? source.records() : *source.dataset, found);
  if (source.has_images) found.images = survey_images(*source.dataset);
  if (!source.classes.empty()) count_classes(source, found);
  if (source.lack) found.note = source.lack->message();
  if (!options.preview.empty()) {
    prepare_file("preview", options.preview, source.inputs);
    write_preview(data, *source.dataset, options);
  }
  report_skipped(*source.dataset);
  return found;
}

}  // namespace lockstep::recipes
