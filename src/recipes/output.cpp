#include "recipes/output.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "core/fail.hpp"
#include "core/log.hpp"
#include "strategy/state.hpp"

namespace lockstep::recipes {

namespace fs = std::filesystem;

bool is_chief() {
  const std::optional<Strategy> strategy = strategy_in_scope();
  return !strategy || strategy->is_chief();
}

void note(const std::string& line) {
  if (is_chief()) log_info("{}", printable(line));
}

void report(const data::Remarks& remarks, bool verbose) {
  if (is_chief()) remarks.log(verbose ? LogLevel::info : LogLevel::warning);
}

void report_skipped(const data::Dataset& dataset) {
  constexpr std::size_t most_listed = 10;
  const std::vector<std::string> causes = dataset.skipped();
  if (causes.empty() || !is_chief()) return;
  std::string text =
      fmt::format("Skipped {} bad record{}:", causes.size(), causes.size() == 1 ? "" : "s");
  for (std::size_t i = 0; i < std::min(causes.size(), most_listed); ++i) text += "\n  " + causes[i];
  if (causes.size() > most_listed) text += "\n  `lockstep data verify` lists them all.";
  log_warning("{}", text);
}

void prepare_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (!error && access(folder.c_str(), W_OK) != 0) error.assign(errno, std::generic_category());
  if (error) {
    fail("cannot write in the folder {}: {}.", Subject(folder), OsError(error),
         Hint("Choose another place for {}.", OptionName("out")));
  }
}

void prepare_file(const std::string& option, const fs::path& file, const InputFiles& inputs) {
  inputs.require_spared(option, {file});
  std::error_code ignored;
  if (file == "-" || !file.has_filename() || fs::is_directory(file, ignored)) {
    fail(ErrorKind::usage, "{} takes the name of a file, but got \"{}\".", OptionName(option),
         Subject(file));
  }
  if (is_chief()) prepare_folder(fs::absolute(file).parent_path());
}

}  // namespace lockstep::recipes
