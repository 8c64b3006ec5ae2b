#include "recipes/scan_settings.hpp"

#include "core/fail.hpp"
#include "recipes/flat_record.hpp"
#include "recipes/options.hpp"

namespace lockstep::recipes {
namespace {

std::string shown_name(const std::string& name) {
  if (name == data_setting) return "DATA of";
  if (name == digest_setting) return digest_name;
  if (name == val_digest_setting) return OptionName("val").text + " of all";
  if (name == val_setting) return OptionName("val").text + " of";
  return name.starts_with(option_prefix) ? OptionName(name.substr(option_prefix.size())).text
                                         : name;
}

}  // namespace

Named<std::string> scan_settings(const Options& given, const TrainingData& data) {
  Named<std::string> settings;
  for (const OptionRow& row : option_table()) {
    if (row.role != Role::recipe && row.role != Role::fixed_in_scan) continue;
    const std::string text = text_of(row, given);
    if (!text.empty()) settings.set(option_prefix + row.name, text);
  }
  settings.set(data_setting, data.identify(data.train));
  if (data.has_own_val) settings.set(val_setting, data.identify(*data.val));
  if (!data.digest.empty()) settings.set(digest_setting, data.digest);
  if (!data.val_digest.empty()) settings.set(val_digest_setting, data.val_digest);
  return settings;
}

Named<std::string> shown_scan_settings(const Named<std::string>& stored) {
  Named<std::string> shown;
  for (const auto& [stored_name, stored_value] : stored) {
    const auto [name, value] = upgrade_scan_setting(stored_name, stored_value);
    // A flag that was given as false is one that was not given.
    if (!value.empty()) shown.set(shown_name(name), value);
  }
  return shown;
}

}  // namespace lockstep::recipes
