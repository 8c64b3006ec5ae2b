#include <algorithm>

#include "io/file.hpp"
#include "io/own_files.hpp"
#include "lockstep/files.hpp"
#include "strategy/ranks.hpp"
#include "train/model_config.hpp"
#include "train/model_state.hpp"
#include "train/reloading.hpp"
#include "train/task_scoring.hpp"

namespace lockstep {
namespace {

namespace fs = std::filesystem;

constexpr const char* config_file = "config.json";
constexpr const char* weights_file = "weights.safetensors";

Arrays weight_values(const Model& model) {
  Arrays values;
  for (const auto& [path, variable] : model.weights()) values.set(path, variable.value());
  return values;
}

void write_once(const Model& model, const std::function<void()>& write) {
  const std::optional<Strategy>& strategy = model_state_of(model).strategy;
  if (!strategy) return write();
  on_chief(*strategy, "save", write);
}

void write_model(const Model& model, const fs::path& folder, SaveOptions options) {
  std::error_code error;
  if (!options.overwrite &&
      (fs::exists(folder / config_file, error) || fs::exists(folder / weights_file, error))) {
    fail(ErrorKind::already_exists, "{} holds a model already.", Subject(folder),
         Hint("Choose another folder, or pass {}.",
              in_language("{.overwrite = true}", "overwrite=True")));
  }
  if (io::is_taken(folder / config_file) && !is_model_config(folder / config_file)) {
    io::fail_in_the_way(folder / config_file);
  }
  const std::string config = to_config(model);
  warn_unless_it_reloads(model, config);
  const Arrays values = weight_values(model);
  io::make_folders(folder);
  write_safetensors(folder / weights_file, values);
  io::write_file(folder / config_file, config);
}

}  // namespace

void Model::save(const fs::path& folder, SaveOptions options, Location where) const {
  const CallSite site(where);
  if (folder.extension() == ".safetensors") {
    fail("save writes a folder, but {} is a file's name.", folder.string(),
         Hint("For one file, use save_weights."));
  }
  write_once(*this, [&] { write_model(*this, folder, options); });
}

void Model::save_weights(const fs::path& file, Location where) const {
  const CallSite site(where);
  write_once(*this, [&] { write_safetensors(file, weight_values(*this)); });
}

void Model::load_weights(const fs::path& path, Location where) const {
  const CallSite site(where);
  std::error_code error;
  const fs::path file = fs::is_directory(path, error) ? path / weights_file : path;
  const Arrays values = read_safetensors(file);
  const Named<Variable> own = weights();
  const auto is_in_file = [&](const auto& weight) { return values.contains(weight.first); };
  if (values.size() > own.size() && std::ranges::all_of(own, is_in_file)) {
    make_training_weights(*this);
  }
  const ErrorSubject subject(file.string());
  assign_weights(*this, values);
}

Model load(const fs::path& folder, Location where) {
  const CallSite site(where);
  const fs::path file = folder / config_file;
  if (std::error_code error; !fs::exists(file, error)) {
    if (fs::exists(folder / "best" / config_file, error)) {
      fail(ErrorKind::not_found, "there is no saved model in {} itself.", Subject(folder),
           Hint("Give {}.", (folder / "best").string()));
    }
    fail(ErrorKind::not_found, "there is no saved model in {}: it has no {}.", Subject(folder),
         config_file,
         Hint("Give a folder from `lockstep train` or {}.",
              in_language("Model::save", "model.save")));
  }
  const std::string config = io::read_file(file);
  std::optional<Model> model;
  try {
    model = from_config(config);
  } catch (const Error& error) {
    fail_from(error, "{}: {}", Subject(file), error.problem());
  }
  model->load_weights(folder);
  compile_as_trained(*model);
  return *model;
}

}  // namespace lockstep
