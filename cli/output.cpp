#include "output.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>

#include "commands.hpp"

namespace lockstep::cli {
namespace {

bool is_chief = true;

}  // namespace

void keep_quiet() { is_chief = false; }

void note(const std::string& line) {
  if (is_chief) fmt::print(stderr, "{}\n", line);
}

void print_results(const Scores& results, bool json) {
  if (!is_chief) return;
  constexpr std::string_view counts[] = {"examples", "records",     "bad",   "shards", "skipped",
                                         "replicas", "collectives", "index", "queries"};
  std::string text;
  for (const auto& [name, value] : results) {
    if (json) {
      text += fmt::format("{}\"{}\": {}", text.empty() ? "" : ", ", name,
                          std::isfinite(value) ? fmt::format("{}", value) : "null");
    } else {
      const bool is_count = std::ranges::count(counts, name) > 0;
      text += fmt::format("{} {:.{}f}\n", name, value, is_count ? 0 : 4);
    }
  }
  fmt::print("{}", json ? "{" + text + "}\n" : text);
}

void prepare_folder(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (!error && access(folder.c_str(), W_OK) != 0) error.assign(errno, std::generic_category());
  if (error) {
    throw Error(fmt::format("cannot write in the folder {}: {}.\n  Choose another place for --out.",
                            folder.string(), error.message()));
  }
}

void prepare_file(const std::string& option, const std::string& file,
                  const std::vector<std::filesystem::path>& inputs) {
  std::error_code ignored;
  for (const std::filesystem::path& input : inputs) {
    if (!std::filesystem::is_regular_file(input, ignored) ||
        !std::filesystem::equivalent(file, input, ignored))
      continue;
    throw UsageError(
        fmt::format("{} would replace {}, which this command reads.\n  Choose another file.",
                    option, input.string()));
  }
  if (file == "-" || file.ends_with('/') || std::filesystem::is_directory(file, ignored)) {
    throw UsageError(fmt::format("{} takes the name of a file, but got \"{}\".", option, file));
  }
  if (is_chief) prepare_folder(std::filesystem::absolute(file).parent_path());
}

}  // namespace lockstep::cli
