#include "recipes/record.hpp"

#include <cmath>

#include "core/fail.hpp"
#include "io/json.hpp"
#include "recipes/flat_record.hpp"
#include "recipes/options.hpp"
#include "train/saved_facts.hpp"

namespace lockstep::recipes {
namespace {

using Json = nlohmann::ordered_json;

constexpr int format_version = 1;

Json option_as_json(const OptionRow& row, const Items& items) {
  const bool is_literal = row.type == OptionInfo::Type::flag ||
                          row.type == OptionInfo::Type::integer ||
                          row.type == OptionInfo::Type::real;
  Json values = Json::array();
  for (const std::string& item : items)
    values.push_back(is_literal ? Json::parse(item) : Json(item));
  return row.is_list ? values : values[0];
}

std::string as_text(const Json& value) {
  return value.is_string() ? value.get<std::string>() : value.dump();
}

Options options_from(const Json& json) {
  Options options;
  for (const OptionRow& row : option_table()) {
    if (!json.contains(row.name)) continue;
    Items items;
    // A single value iterates as a list of one.
    for (const Json& value : json[row.name]) items.push_back(as_text(value));
    assign(row, options, items);
  }
  return options;
}

Record read_fields(const Json& json) {
  Record record{.options = options_from(json.at("options")),
                .data = json.at("data"),
                .has_val = json.at("has_val"),
                .fold = json.at("fold"),
                .precision = {json.at("precision").at("requested"),
                              json.at("precision").at("actual"), json.value("exact", "")},
                .backbone = json.value("backbone", ""),
                .is_sized = json.value("sized", false),
                .digest = json.value("digest", ""),
                .val_digest = json.value("val_digest", ""),
                .split = json.value("split", "")};
  for (const auto& [name, value] : json.at("scores").items()) {
    record.scores.set(
        name, value.is_string() ? std::stod(value.get<std::string>()) : value.get<double>());
  }
  return record;
}

Record decode(const std::string& text) {
  const auto refuse = [](const std::string& why) {
    return make_error(ErrorKind::bad_data, "the run's record is damaged ({}).", why,
                      Hint("Copy the file again."));
  };
  try {
    const Json json = io::parse_json(text);
    if (json.at("version") == format_version) return read_fields(json);
    fail(ErrorKind::bad_data,
         "the run's record has version {}, and this Lockstep reads version {}.",
         json.at("version").dump(), format_version, Hint("Use a newer Lockstep."));
  } catch (const Json::exception& error) {
    throw refuse(error.what());
  } catch (const std::logic_error&) {
    throw refuse("a score is not a number");
  } catch (const Error& error) {
    throw error.kind() == ErrorKind::usage ? refuse(error.problem()) : error;
  }
}

}  // namespace

bool is_average(const Record& record) {
  return record.options.final_model == false && cross_validates(record.options) && record.fold == 0;
}

std::string encode(const Record& record) {
  Json json = {{"version", format_version},
               {"options", Json::object()},
               {"data", record.data},
               {"has_val", record.has_val},
               {"fold", record.fold},
               {"precision",
                {{"requested", record.precision.requested}, {"actual", record.precision.actual}}},
               {"scores", Json::object()}};
  if (!record.precision.exact_on.empty()) json["exact"] = record.precision.exact_on;
  if (!record.backbone.empty()) json["backbone"] = record.backbone;
  if (!record.digest.empty()) json["digest"] = record.digest;
  if (!record.val_digest.empty()) json["val_digest"] = record.val_digest;
  if (!record.split.empty()) json["split"] = record.split;
  if (record.is_sized) json["sized"] = true;
  for (const OptionRow& row : option_table()) {
    const Items items = row.get(record.options);
    if (row.role == Role::recipe && !items.empty())
      json["options"][row.name] = option_as_json(row, items);
  }
  for (const auto& [name, value] : record.scores) {
    // JSON has no number for NaN or infinity.
    json["scores"][name] = std::isfinite(value) ? Json(value) : Json(fmt::format("{}", value));
  }
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Record record_in_metadata(const Named<std::string>& metadata) {
  const std::string* text = metadata.find(record_key);
  return text != nullptr ? decode(*text) : from_flat_metadata(metadata);
}

Record record_in_checkpoint(const Named<std::string>& settings) {
  const std::string* text = settings.find(record_key);
  return text != nullptr ? decode(*text) : from_flat_settings(settings);
}

Named<std::string> identity_of(const Record& record) {
  // As they would be stored, since JSON changes text that is not UTF-8.
  Options options = decode(encode(record)).options;
  fill_unset(options, usual_options());
  Named<std::string> identity = {{"DATA of", record.data}};
  for (const OptionRow& row : option_table()) {
    const std::string text = text_of(row, options);
    if (row.role == Role::recipe && !text.empty()) identity.set(OptionName(row.name).text, text);
  }
  if (record.has_val) identity.set(OptionName("val").text, "given");
  if (!record.digest.empty()) identity.set(digest_name, record.digest);
  if (!record.val_digest.empty()) identity.set(OptionName("val").text + " of", record.val_digest);
  if (record.fold > 0) identity.set("fold", std::to_string(record.fold));
  return identity;
}

}  // namespace lockstep::recipes
