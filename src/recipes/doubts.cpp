#include "recipes/doubts.hpp"

#include <cmath>
#include <map>
#include <set>
#include <unordered_set>

#include "core/fail.hpp"
#include "data/scan.hpp"
#include "data/skipping.hpp"
#include "data/sources/names.hpp"
#include "io/numbers.hpp"
#include "io/text.hpp"
#include "recipes/option_values.hpp"
#include "recipes/origin.hpp"
#include "recipes/output.hpp"

namespace lockstep::recipes {
namespace {

using Names = std::vector<std::string>;
using data::Remarks;

bool look_like_quantities(const Names& classes, const std::string& label, const Array& labels) {
  constexpr std::size_t most_unquestioned = 20;
  std::vector<double> values;
  for (const std::string& name : classes) {
    const auto value = io::parse_number(name, name.find('.') == std::string::npos ? ',' : '.');
    if (!value) return false;
    values.push_back(*value);
  }
  if (values.size() < 3) return false;
  if (std::ranges::any_of(values, [](double x) { return x != std::floor(x); })) return true;
  if (values.size() <= most_unquestioned ||
      data::has_word(label, {"id", "class", "category", "species", "index", "idx"})) {
    return false;
  }
  // Classes are numbered from 0 without gaps, and have many examples each.
  const auto [low, high] = std::ranges::minmax(values);
  const bool are_dense = high - low < static_cast<double>(values.size());
  if (data::has_word(label, {"label", "labels", "target"})) {
    return !are_dense && labels.elements() < 10 * std::ssize(values);
  }
  if (!are_dense || low != 1) return !are_dense || low != 0;
  // Some classes count from 1. A score from 1 to 100 is rare at its ends.
  std::vector<std::int64_t> counts(classes.size());
  for (const std::int32_t each : labels.values<std::int32_t>()) ++counts[each];
  return 10 * std::ranges::min(counts) < std::ranges::max(counts);
}

Names tags_in(std::string_view label) {
  constexpr std::string_view separators = " ,;|+[]'\"";
  Names tags;
  for (std::size_t end = 0; end != std::string_view::npos; label.remove_prefix(end + 1)) {
    end = label.find_first_of(separators);
    if (end != 0 && !label.empty()) tags.emplace_back(label.substr(0, end));
  }
  return tags;
}

/// A class that is made of others, such as "rust scab" beside "rust" and "scab"; or an empty one.
std::string combined_class(const Names& classes) {
  std::set<std::string> single;
  std::map<std::string, int> uses;
  for (const std::string& name : classes) {
    const Names tags = tags_in(name);
    if (tags.size() == 1) single.insert(tags[0]);
    for (const std::string& tag : tags) ++uses[tag];
  }
  const auto is_single = [&](const std::string& tag) { return single.contains(tag); };
  const auto recurs = [&](const std::string& tag) { return uses[tag] > 1; };
  // Where no tag stands alone, there are still fewer of them than of their combinations.
  const bool are_few = uses.size() < classes.size() && classes.size() > 4;
  for (const std::string& name : classes) {
    const Names tags = tags_in(name);
    if (tags.size() > 1 && std::ranges::all_of(tags, recurs) &&
        (std::ranges::any_of(tags, is_single) || (are_few && tags.size() > 2))) {
      return name;
    }
  }
  return {};
}

void doubt_labels(const TrainingData& data, const std::string& head, const Names& classes,
                  Remarks& remarks) {
  if (data.layout == data::Layout::image_files || data.layout == data::Layout::idx ||
      data.schema.task != Task::classify)
    return;
  const std::string& label = data.heads.size() == 1 ? data.label_name : head;
  const auto is_negative = [](const std::string& name) { return name.starts_with('-'); };
  if (look_like_quantities(classes, label, data.train.column(head))) {
    remarks.warn(
        "\"{}\" looks like a quantity, but each of its {} values is learnt as a class. "
        "To learn the number, use {}.",
        label, classes.size(), OptionName("task", "regress"));
  } else if (const std::string combined = combined_class(classes); !combined.empty()) {
    remarks.warn(
        "\"{}\" looks like tags, but each combination, such as \"{}\", is learnt as a "
        "class. To learn each tag, use {}.",
        label, io::excerpt(combined), OptionName("task", "multi-label"));
  } else if (classes.size() > 2 && std::ranges::count(classes, "-1") > 0 &&
             std::ranges::count_if(classes, is_negative) == 1) {
    remarks.warn(
        "\"{}\" has -1 among its classes, which often marks examples that have no label. "
        "If it does here, remove those rows.",
        label);
  }
}

/// Of each example's input, and 0 for one that cannot be read.
std::vector<std::size_t> hashes_of(const data::Dataset& dataset, const std::string& feature) {
  const data::SharedExamples examples = state_of(dataset).open_pass(0);
  std::vector<std::size_t> hashes(examples->size());
  data::SkipLog unheard;
  data::scan(*examples, &unheard, [&](std::int64_t position) {
    const Array input = examples->get(position)[feature];
    hashes[position] = std::hash<std::string_view>()(
        input.dtype() == bytes
            ? input.values<std::string>()[0]
            : std::string_view(reinterpret_cast<const char*>(input.memory().data()),
                               input.memory().size()));
    return true;
  });
  return hashes;
}

void doubt_validation(const TrainingData& data, const Recipe& recipe, Remarks& remarks) {
  if (!data.val || (data.is_table() && !data.has_own_val)) return;
  const std::string feature = data.is_table() ? "features" : "image";
  const std::vector<std::size_t> trained = hashes_of(data.train, feature);
  const std::unordered_set<std::size_t> known(trained.begin(), trained.end());
  const std::vector<std::size_t> scored = hashes_of(*data.val, feature);
  const auto is_known = [&](std::size_t hash) { return hash != 0 && known.contains(hash); };
  const auto shared = std::ranges::count_if(scored, is_known);
  // Rows of a few small numbers coincide by chance, about as often as they do within training.
  const auto repeated = static_cast<double>(trained.size() - known.size());
  const double by_chance =
      data.is_table() ? 0.05 + 2 * repeated / static_cast<double>(trained.size()) : 0;
  if (static_cast<double>(shared) <= by_chance * static_cast<double>(scored.size())) return;
  remarks.warn(
      "{} of the {} validation {} {} also in the training data, such as {}, so the scores will be "
      "too good. {}",
      shared, scored.size(), recipe.unit(), shared == 1 ? "is" : "are",
      state_of(*data.val).open_pass(0)->describe(std::ranges::find_if(scored, is_known) -
                                                 scored.begin()),
      data.has_own_val ? fmt::format("Give other data, or use {}.", OptionName("val_split", "0.2"))
                       : "Remove the copies.");
}

void doubt_images(const TrainingData& data, const Recipe& recipe, Remarks& remarks) {
  if (recipe.kept_by_unasked_crop < 0.5) {
    remarks.warn(
        "Cropping to {} drops {:.0f}% of the average image. To keep all of it, use {} or "
        "{}, or a {} of its proportions.",
        value_text(recipe.format.size), 100 * (1 - recipe.kept_by_unasked_crop),
        OptionName("fit", "pad"), OptionName("fit", "stretch"), OptionName("size"));
  }
  const data::Dataset decoded = recipe.prepared(data.train);
  const std::int64_t count = std::min<std::int64_t>(decoded.examples(), 32);
  const Array first = decoded.example(0)["image"];
  for (std::int64_t i = count - 1; i > 0; --i) {
    if (decoded.example(i * decoded.examples() / count)["image"] != first) return;
  }
  remarks.warn(
      "All {} sampled images decode alike, so there is nothing to learn. See them with "
      "`lockstep data inspect --preview`, and try {}, {} or {}.",
      count, OptionName("alpha"), OptionName("pixel_range"), OptionName("fit"));
}

}  // namespace

void warn_of_doubts(const TrainingData& data, const Recipe& recipe) {
  Remarks remarks;
  for (const auto& [head, classes] : data.heads) {
    doubt_labels(data, head, classes, remarks);
  }
  if (!data.is_table()) doubt_images(data, recipe, remarks);
  doubt_validation(data, recipe, remarks);
  const Options& options = recipe.options;
  if (options.from && Origin(*options.from).may_have_seen(data, options)) {
    remarks.warn(
        "{} was split otherwise. If it has trained on the examples that this run validates on, the "
        "scores "
        "will be too good. Give both runs the same rows and labels, or one {}.",
        *options.from, OptionName("fold_column"));
  }
  for (const auto& [head, classes] : data.heads) {
    if (data.schema.task != Task::classify ||
        std::ranges::count(options.metric, "quadratic_kappa") == 0 ||
        std::ranges::all_of(classes, io::is_number))
      continue;
    remarks.warn("Kappa takes the grades in the order {}. For another, number them.",
                 quoted_list(classes));
  }
  report(remarks);
}

}  // namespace lockstep::recipes
