#include "recipes/run_data.hpp"

#include <fmt/format.h>

#include "core/fail.hpp"
#include "recipes/output.hpp"
#include "recipes/run.hpp"
#include "recipes/sources.hpp"
#include "train/model_state.hpp"

namespace lockstep::recipes {
namespace {

/// Features that `train` was told about stay chosen.
DataOptions features_for(const Run::State& run, const Outputs& outputs, const DataOptions& given,
                         bool labelled) {
  DataOptions features = run.with_remembered_features(given);
  const Heads& heads = outputs.heads;
  // Several heads are named after their labels, and an only head's is in the record.
  const auto is_head = [&](const std::string& name) { return heads.contains(name); };
  const std::size_t most_labels = outputs.task == Task::classify ? 1 : heads.begin()->second.size();
  if (heads.size() > 1 ? !std::ranges::all_of(given.label, is_head)
                       : given.label.size() > most_labels) {
    fail(ErrorKind::usage, "{} does not fit the run's heads: {}.", OptionName("label"),
         fmt::join(heads.names(), ", "), Hint("Leave it out."));
  }
  if (labelled && heads.size() > 1 && outputs.task != Task::classify) {
    fail(ErrorKind::usage,
         "a model of several outputs can be scored here only if they are classes.",
         Hint("Call Model::evaluate in a program."));
  }
  if (heads.size() > 1 || (!labelled && takes_images(run.model))) {
    features.label.clear();
  } else if (given.label.empty()) {
    features.label = run.record.options.data.label;
  }
  return features;
}

/// A model that a program saved may have its own name for its input.
data::Dataset as_input_of(const Model& model, const data::Dataset& examples,
                          const std::string& feature) {
  const std::string input = model.input_names()[0];
  if (input == feature) return examples;
  return examples.map([input, feature](Arrays example) {
    example.set(input, example[feature]);
    example.erase(feature);
    return example;
  });
}

/// Runs of release 0.1, and models that a program saved, do not.
bool fills_gaps(const Model& model) {
  bool found = false;
  for_each_layer(model, [&](const std::string& /*path*/, const Layer& layer) {
    found = found || (state_of(layer).kind == "normalization" &&
                      layer_config(layer).take("fill_gaps", false));
  });
  return found;
}

class Opener {
 public:
  Opener(const Run& run, const Outputs& outputs, const std::string& path, const DataOptions& given,
         const Wanted& wanted)
      : model_(run.model()),
        outputs_(outputs),
        path_(path),
        labelled_(wanted.labelled),
        id_column_(given.id ? "" : wanted.id_column),
        source_(features_for(state_of(run), outputs, given, wanted.labelled)) {}

  RunData open(const Heads& heads, InputFiles& inputs) const {
    DataOptions source = without_targets(source_, outputs_.task);
    data::ImageOptions features = image_options(source);
    features.labelled = labelled_;
    fix_classes(features, heads);
    Probed found(path_, source, labelled_ ? data::Purpose::scoring : data::Purpose::everything,
                 features);
    if (!id_column_.empty() && found.has_columns() &&
        found.probe.parts[0].sheet->has_column(id_column_))
      source.id = features.id = id_column_;
    found.schema = {
        .task = outputs_.task, .tag_separator = outputs_.scoring.tag_separator, .is_settled = true};
    if (outputs_.task != Task::classify) {
      found.schema.targets = source_.label;
      found.schema.units = heads.begin()->second;
    }
    const std::optional<image::Format> format = first_image_format(model_);
    if (format && model_.input_names().size() > 1) found.schema.beside = model_.columns();
    const bool is_table = !format || (found.is_table() && source.raw_shape);
    const data::Dataset stored =
        is_table ? open_table(found, source, heads) : found.images(features).dataset;
    report(found.remarks);
    inputs.add(found.inputs);
    return {format ? as_input_of(model_, stored.map(image::decode("image", *format)), "image")
                   : as_input_of(model_, stored, "features"),
            stored, is_table ? found.schema.numbers_its_rows : !found.has_columns()};
  }

 private:
  data::Dataset open_table(Probed& found, const DataOptions& source, const Heads& heads) const {
    if (!found.has_columns()) {
      fail(ErrorKind::bad_data, "the run takes no images, and {} is not a table of numbers.",
           Subject(path_), Hint("Give a CSV file with the columns that it was trained on."));
    }
    data::TableOptions options = table_options(source);
    options.columns = model_.columns();
    options.labelled = labelled_;
    options.gaps = (options.gaps || !labelled_) && fills_gaps(model_);
    if (labelled_ && outputs_.task == Task::classify) options.classes = heads.begin()->second;
    if (!labelled_)
      options.ignore.insert(options.ignore.end(), found.schema.targets.begin(),
                            found.schema.targets.end());
    if (takes_images(model_)) return found.pixels(options, *source.raw_shape).dataset;
    const data::TableSet set = found.table(options);
    if (options.columns.empty()) {
      found.remarks.warn(
          "The model has no names for its columns, and takes them by position: {}. "
          "To have them found by name, call set_columns before saving it.",
          quoted_list(set.columns));
    }
    return set.dataset;
  }

  const Model& model_;
  const Outputs& outputs_;
  const std::string& path_;
  bool labelled_;
  std::string id_column_;
  DataOptions source_;
};

}  // namespace

RunData open_for(const Run& run, const Outputs& outputs, const std::string& path,
                 const DataOptions& given, const Wanted& wanted, InputFiles& inputs) {
  const Opener opener(run, outputs, path, given, wanted);
  RunData opened = [&] {
    try {
      return opener.open(outputs.labels(), inputs);
    } catch (const Error& error) {
      // The data may spell the classes by the names that they were given.
      if (!wanted.labelled || outputs.scoring.labels.empty() || error.kind() != ErrorKind::bad_data)
        throw;
      return opener.open(outputs.heads, inputs);
    }
  }();
  if (given.skip_bad_records) {
    opened.examples = checked(opened.examples, false);
    report_skipped(opened.examples);
  }
  return opened;
}

}  // namespace lockstep::recipes
