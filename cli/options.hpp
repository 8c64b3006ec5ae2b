#pragma once

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <charconv>

#include "commands.hpp"

// The options that several commands share.
namespace lockstep::cli {

constexpr int most_counted = 1000000;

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
CLI::Option* add_count(CLI::App& app, const std::string& name, T& value, int least,
                       const std::string& help) {
  return app.add_option(name, value, help)
      ->transform(number_between(least, most_counted))
      ->type_name("N");
}

/// Takes any letter case, and `-` or `_` alike, and gives the spelling in `names`.
CLI::Validator one_of(const std::vector<std::string>& names);

/// What is wrong with the form of a strategy's name, if anything. It opens no device.
std::string check_strategy(const std::string& name);

/// What a DATA may be.
extern const char* const data_help;

/// DATA, and the options that name its features.
void add_features(CLI::App& app, DataOptions& data);
/// Those, and `--skip-bad-records`.
void add_data(CLI::App& app, DataOptions& data);
void add_augment(CLI::App& app, std::vector<std::string>& kinds);
void add_seed(CLI::App& app, std::uint64_t& seed, const std::string& help);
void add_running(CLI::App& app, RunningOptions& running);
void add_profile(CLI::App& app, RunningOptions& running);

/// The options of `train`. Returns what completes them, once they have been parsed.
std::function<void()> add_training(CLI::App& app, TrainCommand& command);
/// The same for `scan`, which has those and its own.
std::function<void()> add_scanning(CLI::App& app, ScanCommand& command);

}  // namespace lockstep::cli
