#include "train/saved_facts.hpp"

#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "io/json.hpp"

namespace lockstep {
namespace {

constexpr const char* scoring_key = "lockstep.scoring";
constexpr int scoring_version = 1;

}  // namespace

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

Scoring Scoring::of(const Model& model) {
  const std::string* text = model.metadata().find(scoring_key);
  if (text == nullptr) return {};
  try {
    const auto json = io::parse_json(*text);
    if (json.at("version") != scoring_version) {
      fail(ErrorKind::bad_data,
           "the model's \"{}\" has version {}, and this Lockstep reads version {}.", scoring_key,
           json.at("version").dump(), scoring_version, Hint("Use a newer Lockstep."));
    }
    Scoring scoring;
    json.at("metrics").get_to(scoring.metrics);
    json.at("head_weights").get_to(scoring.head_weights);
    json.at("thresholds").get_to(scoring.thresholds);
    json.at("tag_separator").get_to(scoring.tag_separator);
    json.at("labels").get_to(scoring.labels);
    json.at("grades").get_to(scoring.grades);
    const auto fits = [&](std::size_t count) {
      return count == 0 || count == model.classes(model.output_names()[0]).size();
    };
    const std::vector<int>& grades = scoring.grades;
    const bool has_range = grades.empty() || (grades.size() == 2 && grades[0] < grades[1] &&
                                              grades[1] - std::int64_t{grades[0]} <= most_grades);
    if (fits(scoring.thresholds.size()) && fits(scoring.labels.size()) && has_range) return scoring;
    fail(ErrorKind::bad_data, "the model's \"{}\" is for another number of classes.", scoring_key,
         Hint("Copy its config.json again."));
  } catch (const nlohmann::json::exception& error) {
    fail(ErrorKind::bad_data, "the model's \"{}\" is damaged ({}).", scoring_key, error.what(),
         Hint("Copy its config.json again."));
  }
}

void Scoring::store_in(const Model& model) const {
  if (*this == Scoring()) return model.metadata().erase(scoring_key);
  const nlohmann::ordered_json json = {{"version", scoring_version},
                                       {"metrics", metrics},
                                       {"head_weights", head_weights},
                                       {"thresholds", thresholds},
                                       {"tag_separator", tag_separator},
                                       {"labels", labels},
                                       {"grades", grades}};
  model.metadata().set(scoring_key,
                       json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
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
