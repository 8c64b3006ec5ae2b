#include "options.hpp"

#include <fmt/format.h>

#include "hints.hpp"

namespace lockstep::cli {
namespace {

using recipes::OptionInfo;
using Words = std::vector<std::string>;

std::string help_for(const OptionInfo& info) {
  std::string text = info.help;
  if (!info.when_unset.empty()) text += " [" + info.when_unset + "]";
  if (!info.choices.empty()) text += fmt::format(" {{{}}}", fmt::join(info.choices, ", "));
  return text;
}

CLI::Option* add_flag_for(CLI::App& app, recipes::Options& options, const OptionInfo& info,
                          const std::string& flag) {
  const auto set = [&options, name = info.name, flag](const Words& values) {
    try {
      recipes::set_option(options, name, values);
    } catch (const Error& error) {
      if (flag == as_flag(name)) throw CLI::ValidationError(error.message());
      throw CLI::ValidationError(fmt::format("{} takes the values of {}", flag, error.message()));
    }
  };
  const auto set_one = [set](const std::string& value) { set({value}); };
  CLI::Option* option = info.is_list
                            ? app.add_option_function<Words>(flag, set, help_for(info))
                            : app.add_option_function<std::string>(flag, set_one, help_for(info));
  if (info.is_list) option->delimiter(',')->allow_extra_args(false);
  // By itself a flag stands for "true". A config file may give it other text.
  if (info.type == OptionInfo::Type::flag) option->expected(0)->take_last();
  return option->type_name(info.placeholder);
}

}  // namespace

const char* const data_help =
    "TFRecords (a file, a glob or a folder), a folder of images, a CSV file, or an IDX image file";

std::string as_flag(std::string name, const std::string& value) {
  std::ranges::replace(name, '_', '-');
  // A flag takes no word after it.
  return "--" + name + (value.empty() ? "" : value == "false" ? "=" : " ") + value;
}

void add_option(CLI::App& app, recipes::Options& options, const std::string& name,
                const Wording& wording) {
  static const std::vector<OptionInfo> table = recipes::list_options();
  OptionInfo info = table.at(std::ranges::find(table, name, &OptionInfo::name) - table.begin());
  if (!wording.help.empty()) info.help = wording.help;
  if (!wording.when_unset.empty()) info.when_unset = wording.when_unset;
  add_flag_for(app, options, info, wording.flag.empty() ? as_flag(name) : wording.flag);
}

void add_data(CLI::App& app, std::string& path, recipes::Options& options) {
  const auto take = [&app, &path, &options](const Words& words) {
    path = words[0];
    options.data.more.assign(words.begin() + 1, words.end());
    // A stray word is wrong usage, and no missing file.
    Words strays;
    std::ranges::copy_if(options.data.more, std::back_inserter(strays),
                         [](const std::string& word) {
                           std::error_code ignored;
                           return word.find_first_of("*?[{/") == std::string::npos &&
                                  !std::filesystem::exists(word, ignored);
                         });
    // Each goes back behind the unknown flag whose value it was.
    std::size_t at = 0;
    for (const std::string& flag : app.remaining()) {
      strays.insert(strays.begin() + static_cast<std::ptrdiff_t>(at), flag);
      at = std::min(at + (flag.find('=') == std::string::npos ? 2 : 1), strays.size());
    }
    if (!strays.empty()) throw CLI::ValidationError(explain_extras(strays));
  };
  app.add_option_function<Words>("DATA", take, std::string(data_help) + "; several are joined")
      ->required();
}

void add_features(CLI::App& app, recipes::Options& options) {
  for (const char* name : {"image", "label", "id", "ignore", "images", "raw_shape"})
    add_option(app, options, name);
  app.get_option("--label")->description("The label's feature or column");
}

void add_reading(CLI::App& app, recipes::Options& options) {
  add_features(app, options);
  add_option(app, options, "skip_bad_records");
}

void add_running(CLI::App& app, recipes::Options& options) {
  for (const char* name : {"strategy", "threads", "precision", "exact", "deterministic",
                           "visible_devices", "memory_fraction", "preallocate"})
    add_option(app, options, name);
}

void add_training(CLI::App& app, recipes::Options& options) {
  for (const OptionInfo& info : recipes::list_options()) {
    add_flag_for(app, options, info, as_flag(info.name))->group(info.group);
  }
  app.add_option("--config", "Options as lines of NAME = VALUE; the command line wins")
      ->type_name("FILE");
}

void apply_config(CLI::App& app) {
  const CLI::Option* config = app.get_option("--config");
  if (config->empty()) return;
  for (const auto& [place, name, value] : recipes::read_config(config->as<std::string>())) {
    CLI::Option* option = app.get_option_no_throw(as_flag(name));
    try {
      if (option == nullptr || option == config || option == app.get_help_ptr()) {
        throw CLI::ValidationError("there is no option " + as_flag(name));
      }
      if (option->empty()) option->add_result(value)->run_callback();
    } catch (const CLI::ParseError& error) {
      throw CLI::ValidationError(place, error.what());
    }
  }
}

void refuse_empty_values(CLI::App& command) {
  for (CLI::Option* option : command.get_options()) {
    option->check(
        [](const std::string& text) { return text.empty() ? "the value is empty." : ""; });
  }
  for (CLI::App* inner : command.get_subcommands({})) refuse_empty_values(*inner);
}

CLI::Validator one_of(const Words& names) {
  return CLI::IsMember(names, [](std::string name) {
    std::ranges::replace(name, '_', '-');
    return CLI::ignore_case(CLI::ignore_space(name));
  });
}

void add_json(CLI::App& app, bool& json) { app.add_flag("--json", json, "Print one JSON object"); }

void add_formula_guard(CLI::App& app, bool& guard) {
  app.add_flag("--formula-guard", guard,
               "Put a ' before cells that a spreadsheet would run; =false leaves them [true]");
}

}  // namespace lockstep::cli
