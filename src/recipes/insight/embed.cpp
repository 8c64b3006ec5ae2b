// The features of a run or a backbone for some data, and their files.
#include <fmt/format.h>

#include "core/call_site.hpp"
#include "io/csv_writer.hpp"
#include "io/npy.hpp"
#include "lockstep/delf.hpp"
#include "lockstep/models.hpp"
#include "lockstep/ops.hpp"
#include "recipes/insight/bottlenecks.hpp"
#include "recipes/options.hpp"
#include "recipes/output.hpp"
#include "recipes/run.hpp"
#include "recipes/run_data.hpp"
#include "strategy/ranks.hpp"
#include "train/feeding.hpp"
#include "train/model_state.hpp"

namespace lockstep::recipes {
namespace {

/// What the last product reads, or for a backbone or a model without one, its output.
Tensor features_of(const Run& run, const Tensors& batch) {
  const Model& model = run.model();
  const Tensor input = batch[model.input_names()[0]];
  if (models::Delf::is(model)) return models::Delf(model).outputs(input).global_descriptor;
  std::vector<Tensor> outputs;
  for (const auto& [name, output] : model(batch, Mode::inference)) outputs.push_back(output);
  for (const auto& [value, feeds_product] : find_bottlenecks(input, outputs)) {
    if (feeds_product && value.rank() == 2 && !run.folder().empty()) return value;
  }
  require_one_network(run, "embed");
  const Tensor last = cast(outputs[0], f32);
  return last.rank() == 4 ? mean(last, {1, 2}) : reshape(last, {last.shape()[0], -1});
}

Embeddings embed_by(const Run& run, const std::string& data, const EmbedOptions& options,
                    InputFiles inputs) {
  const Model& model = run.model();
  const Scope scope = model.strategy().scope();
  // Labels are not read, so a model without classes needs none.
  const Outputs outputs =
      is_run(model.metadata()) ? Outputs::of(model) : Outputs{Task::classify, {{"label", {}}}};
  const data::Dataset examples = open_for(run, outputs, data, options.data, {}, inputs).examples;
  const auto ids_file = std::filesystem::path(options.out).replace_extension(".ids.csv");
  if (!options.out.empty()) {
    for (const auto& file : {options.out, ids_file}) prepare_file("out", file, inputs);
  }
  const Function step = model.strategy().function([&](Tensors batch) -> Tensors {
    batch.erase(row_weights);
    return {{"features", features_of(run, batch)}};
  });
  const Arrays rows = collect_padded(
      step, as_batches(model, examples, options.batch, Mode::inference), {.keep = {"id"}});
  const std::span<const std::string> ids = rows["id"].values<std::string>();
  Embeddings all{{ids.begin(), ids.end()}, rows["features"]};
  on_chief(model.strategy(), "features", [&] {
    if (options.out.empty()) return;
    io::CsvWriter list(ids_file, {options.formula_guard});
    list.write({"id"});
    for (const std::string& id : ids) list.write({id});
    io::write_npy(options.out, all.features);
    list.commit(true);
    note(fmt::format("Wrote features of {} to {}, and their ids to {}",
                     to_string(type_of(all.features)), options.out.string(), ids_file.string()));
  });
  return all;
}

void check_usage(const EmbedOptions& options) {
  require_count("batch", options.batch);
  if (options.out.empty() || options.out.extension() == ".npy") return;
  fail(ErrorKind::usage, "{} takes a name that ends in .npy.", OptionName("out"));
}

}  // namespace

Embeddings Run::embed(const std::string& data, const EmbedOptions& options, Location where) const {
  const CallSite site(where);
  check_usage(options);
  if (options.size || options.weights) {
    fail(ErrorKind::usage, "a run has its own {} and {}.", OptionName("size"),
         OptionName("weights"),
         Hint("Leave them out, or give a backbone's name in the place of the run."));
  }
  InputFiles inputs;
  inputs.add(files_of(*this));
  return embed_by(*this, data, options, inputs);
}

Embeddings embed(const std::string& backbone, const std::string& data, const EmbedOptions& options,
                 Location where) {
  const CallSite site(where);
  check_usage(options);
  const std::vector<std::string> names = models::backbone_names();
  if (std::ranges::count(names, backbone) == 0) {
    fail(ErrorKind::usage, "\"{}\" is no run and no pretrained backbone.", backbone,
         Hint("Choose from {}.", fmt::join(names, ", ")));
  }
  const Options asked = validated(Options{.size = options.size, .weights = options.weights});
  const Architecture& architecture = find_architecture(backbone);
  const Extent size = asked.size.value_or(architecture.usual_size);
  const Symbol image = input("image", {size.height, size.width, 3}, u8);
  const Layer body = models::backbone(architecture.name,
                                      {.weights = asked.weights.value_or(""), .pooling = "auto"});
  return embed_by(make_run({}, Model(image, body(image))), data, options, {});
}

}  // namespace lockstep::recipes
