#include "train/saved_facts.hpp"

#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "io/json.hpp"

namespace lockstep {

bool is_run(const Named<std::string>& metadata) {
  // A run of release 0.1 has no record, and is told by the fingerprint of its data.
  const std::string* data = metadata.find("data");
  return metadata.contains(record_key) ||
         (data != nullptr && data->find(" (sample ") != std::string::npos);
}

std::vector<std::string> decode_columns(const std::string& text) {
  try {
    return io::parse_json(text).get<std::vector<std::string>>();
  } catch (const nlohmann::json::exception&) {
    fail(ErrorKind::bad_data, "the \"{}\" in the model's metadata are not a list of names.",
         columns_key, Hint("Copy its config.json again."));
  }
}

std::vector<Metric> run_metrics() { return {Accuracy(), MacroF1()}; }

void compile_as_trained(const Model& model) {
  if (!is_run(model.metadata())) return;
  Loss loss = CrossEntropy();
  try {
    if (const std::string* name = model.metadata().find(loss_key)) loss = Loss(*name);
  } catch (const Error&) {
    // A program has trained the run further, and noted a loss of its own there.
    return;
  }
  model.compile({.loss = loss, .metrics = run_metrics()});
}

std::vector<std::string> Model::columns(Location where) const {
  const CallSite site(where);
  const std::string* text = metadata().find(columns_key);
  return text != nullptr ? decode_columns(*text) : std::vector<std::string>();
}

void Model::set_columns(const std::vector<std::string>& names) const {
  metadata().set(columns_key, nlohmann::json(names).dump(-1, ' ', false,
                                                         nlohmann::json::error_handler_t::replace));
}

}  // namespace lockstep
