#pragma once

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <charconv>

#include "lockstep/recipes.hpp"

// Flags. Those of the recipe come from the library's table of options.
namespace lockstep::cli {

/// "--freeze-epochs", or with a value "--freeze-epochs 2".
std::string as_flag(std::string name, const std::string& value = {});

/// Where a command words one of the recipe's options in its own way. What is empty is the table's.
struct Wording {
  std::string flag{};
  std::string help{};
  std::string when_unset{};
};

/// Adds the flag of one of the recipe's options.
void add_option(CLI::App& app, recipes::Options& options, const std::string& name,
                const Wording& wording = {});

/// What a DATA may be.
extern const char* const data_help;
/// The first DATA goes into `path`, and the others into the options.
void add_data(CLI::App& app, std::string& path, recipes::Options& options);

/// The options that name DATA's features.
void add_features(CLI::App& app, recipes::Options& options);
/// Those, and `--skip-bad-records`.
void add_reading(CLI::App& app, recipes::Options& options);
void add_running(CLI::App& app, recipes::Options& options);

/// Every option of the recipe, and `--config`, which `apply_config` reads after parsing.
void add_training(CLI::App& app, recipes::Options& options);
/// Gives each flag that the command line left out the value that the config file has for it.
void apply_config(CLI::App& app);

/// An empty value is mostly a shell variable that was not set. It must not pass for the default.
void refuse_empty_values(CLI::App& command);

// For the flags that one command has to itself.

/// Takes decimal numbers alone. By itself CLI11 reads 010 as 8, and lets NaN and overflow pass.
template <class T>
CLI::Validator number_between(T least, T most) {
  const auto normalize = [=](std::string& text) -> std::string {
    T value{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc() || end != text.data() + text.size() ||
        !(value >= least && value <= most)) {
      return fmt::format("expected a {}number from {} to {}, but got \"{}\".",
                         std::is_integral_v<T> ? "whole " : "", least, most, text);
    }
    text = fmt::format("{}", value);
    return {};
  };
  return {normalize, ""};
}

template <class T>
CLI::Option* add_count(CLI::App& app, const std::string& name, T& value, const std::string& help) {
  constexpr int most_counted = 1000000;
  return app.add_option(name, value, help)
      ->transform(number_between(1, most_counted))
      ->type_name("N");
}

/// Takes any letter case, and `-` or `_` alike, and gives the spelling in `names`.
CLI::Validator one_of(const std::vector<std::string>& names);

void add_json(CLI::App& app, bool& json);
void add_formula_guard(CLI::App& app, bool& guard);

}  // namespace lockstep::cli
