#include "recipes/origin.hpp"

#include "core/fail.hpp"
#include "io/file.hpp"
#include "models/backbone_table.hpp"
#include "nn/built_in.hpp"
#include "recipes/flat_kernels.hpp"
#include "recipes/options.hpp"
#include "recipes/predictions.hpp"
#include "recipes/run_folder.hpp"
#include "train/model_config.hpp"
#include "train/task_scoring.hpp"

namespace lockstep::recipes {

Origin::Origin(std::filesystem::path folder) : folder_(std::move(folder)) {
  const std::filesystem::path config = RunFolder(folder_).config();
  // `load` says what a folder lacks.
  const Named<std::string> metadata = is_model_config(config)
                                          ? metadata_in_config(io::read_file(config))
                                          : load(folder_).metadata();
  record_ = record_in_metadata(metadata);
  if (record_.data.empty() || !record_.options.model) {
    fail(ErrorKind::usage, "{} takes a run, but {} holds a model that a program saved.",
         OptionName("from"), Subject(folder_), Hint("Give a folder that train wrote."));
  }
}

void Origin::settle(Options& options, const TrainingData& data) const {
  const Options& then = record_.options;
  if (data.is_table() != !then.size) {
    fail(ErrorKind::usage, "{} was trained on {}, and {} is not that.", Subject(folder_),
         then.size ? "images" : "a table", data.path, OptionName("from"), Hint("Leave it out."));
  }
  for (const std::string name :
       {"size", "model", "backbone", "pool", "head", "hidden", "activation", "fit"}) {
    const OptionRow& row = find_option(name);
    if (row.get(options).empty() && (name != "head" || task_in(options) == task_in(then)))
      assign(row, options, row.get(then));
  }
  if (!data.pixels.empty() && !options.data.raw_shape) options.data.raw_shape = then.data.raw_shape;
  if (data.is_table() && data.columns != then.columns) {
    fail(ErrorKind::usage, "{} learnt from {}, and its weights fit no other columns or order.",
         Subject(folder_), quoted_list(then.columns),
         Hint("Leave out {} or {}.", OptionName("columns"), OptionName("from")));
  }
  const Architecture& architecture = find_architecture(*then.model);
  const bool pools_itself = architecture.has_backbone && architecture.compile == nullptr &&
                            !models::find_backbone(*then.model).own_pooling.empty();
  for (const std::string name : {"model", "backbone", "hidden", "pool"}) {
    const OptionRow& row = find_option(name);
    if (row.get(then).empty() || row.get(options) == row.get(then) ||
        (name == "pool" && !pools_itself))
      continue;
    fail(ErrorKind::usage, "{} does not fit the weights of {}, which has {}.",
         OptionName(name, text_of(row, options)), Subject(folder_),
         OptionName(name, text_of(row, then)), Hint("Leave it out."));
  }
}

bool Origin::has_the_folds_of(const TrainingData& data) const {
  return cross_validates(record_.options) && record_.fold == 0 && !data.folds.empty() &&
         record_.split == data.split_digest;
}

bool Origin::has_one_backbone() const {
  return !record_.backbone.empty() && record_.options.freeze_epochs == record_.options.epochs;
}

bool Origin::may_have_seen(const TrainingData& data, const Options& options) const {
  if (data.split_digest.empty() || has_the_folds_of(data)) return false;
  return record_.split != data.split_digest || cross_validates(options) ||
         (record_.fold > 0 ? record_.fold != data.fold
                           : record_.options.only_fold != options.only_fold);
}

Model Origin::model_for(const TrainingData& data) const {
  const RunFolder run(folder_);
  if (data.fold > 0 && has_the_folds_of(data)) return load(run.fold(data.fold).path());
  return load(is_average(record_) ? run.fold(1).path() : folder_);
}

std::optional<Layer> Origin::body_like(const Model& model) {
  const Named<Layer>& layers = state_of(model).children;
  // The layer itself knows how its pixels are scaled and padded.
  if (const Layer* backbone = layers.find(backbone_layer)) return *backbone;
  const Layer* small = layers.find("small_cnn");
  if (small == nullptr) return std::nullopt;
  const auto is_stage = [](const auto& child) { return state_of(child.second).kind == "conv2d"; };
  return layer_from_config(
      "small_cnn", {{"stages", std::ranges::count_if(state_of(*small).children, is_stage)}});
}

std::vector<std::string> Origin::copy_weights(const Model& from, const Model& to,
                                              const Options& options) const {
  const Outputs then = Outputs::of(from);
  const Outputs now = Outputs::of(to);
  const bool is_fed_alike =
      then.task == now.task && options.head == record_.options.head.value_or("dense") &&
      (from.input_names().size() + to.input_names().size() == 2 || from.columns() == to.columns());
  std::vector<std::string> new_heads;
  // Targets of one name may be on another scale, which the new data decides.
  std::vector<std::string> new_layers = {units_layer};
  for (const auto& [head, classes] : now.heads) {
    const bool is_there =
        then.heads.contains(head) && (then.heads.size() == 1) == (now.heads.size() == 1);
    if (is_fed_alike && is_there &&
        (then.heads[head] == classes || then.labels()[head] == now.labels()[head]))
      continue;
    new_heads.push_back(head);
    // An only head has layers before and after it, and DELF has one for its attention.
    new_layers.push_back(
        now.heads.size() == 1 || !is_fed_alike ? "head" : head_layer(head, now.heads.size()) + "/");
    new_layers.emplace_back("attention_head/");
  }
  const Named<Variable> old = from.weights();
  for (const auto& [path, weight] : to.weights()) {
    const Variable* source = old.find(path);
    const auto holds_it = [&path = path](const std::string& layer) {
      return path.starts_with(layer);
    };
    if (source == nullptr || source->is(weight) || std::ranges::any_of(new_layers, holds_it))
      continue;
    const std::optional<Array> value =
        source->shape() == weight.shape()
            ? source->value()
            : respread_kernel(source->value(), from, weight.shape(), to);
    if (!value) {
      fail(ErrorKind::usage, "\"{}\" is {} in {}, but would be {} here.", path,
           to_string(source->shape()), Subject(folder_), to_string(weight.shape()),
           Hint("Give it the {} that it had.", OptionName("columns")));
    }
    weight.set_value(*value);
  }
  return new_heads;
}

}  // namespace lockstep::recipes
