#include "run_folder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "output.hpp"

namespace lockstep::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::array run_files = {"config.json", "weights.safetensors", "history.csv",
                                  "report.html"};
constexpr const char* way_out = "Choose another --out, or pass --overwrite.";

bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

bool is_checkpoint(const std::string& name) {
  const std::size_t digits = name.find_first_not_of("0123456789");
  return digits >= 6 && digits != std::string::npos &&
         name.substr(digits).starts_with(".safetensors");
}

bool is_log(const std::string& name) { return name.starts_with("events.out.tfevents."); }

std::vector<fs::path> files_in(const fs::path& folder, bool (*is_wanted)(const std::string&)) {
  std::vector<fs::path> found;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    if (is_wanted(entry.path().filename())) found.push_back(entry.path());
  }
  return found;
}

/// The folder goes too, if nothing else is in it.
void remove_files_in(const fs::path& folder, bool (*is_wanted)(const std::string&)) {
  for (const fs::path& file : files_in(folder, is_wanted)) fs::remove(file);
  std::error_code ignored;
  if (fs::is_directory(fs::symlink_status(folder, ignored))) fs::remove(folder, ignored);
}

}  // namespace

std::string as_option(const std::string& key) { return key == "data" ? "DATA of" : "--" + key; }

RunFolder RunFolder::fold(int number) const {
  return RunFolder(path_ / fmt::format("fold-{}", number));
}

void RunFolder::lock() {
  if (lock_) return;
  prepare_folder(path_);
  lock_.emplace(path_);
}

bool RunFolder::is_finished() const { return is_there(path_ / "config.json"); }

bool RunFolder::can_resume() const {
  const auto is_sound = [](const fs::path& file) { return file.extension() == ".safetensors"; };
  return std::ranges::any_of(files_in(checkpoints(), is_checkpoint), is_sound);
}

void RunFolder::require_unused(bool has_folds) const {
  const auto holds = [&](const char* file) { return is_there(path_ / file); };
  const bool has_begun_folds = is_there(fold(1).path());
  if (std::ranges::any_of(run_files, holds) ||
      (has_begun_folds ? !has_folds : is_there(folds()) || is_there(out_of_fold()))) {
    throw Error(fmt::format("{} holds a run already.\n  {}", path_.string(), way_out));
  }
}

void RunFolder::require_finished_with(const Named<std::string>& metadata) const {
  Named<std::string> stored;
  try {
    stored = load(path_).metadata();
  } catch (const Error&) {
    require_unused();
  }
  if (!stored.contains("data")) require_unused();
  for (const Named<std::string>* side : {&metadata, &std::as_const(stored)}) {
    for (const std::string& key : side->names()) {
      const auto shown = [&](const Named<std::string>& options) {
        return options.contains(key) ? as_option(key) + " " + options[key] : "no " + as_option(key);
      };
      // The precision that is stored is the strategy's doing too.
      if (key == "precision" || shown(stored) == shown(metadata)) continue;
      throw Error(fmt::format("{} holds a run already, with {} and not {}.\n  {}", path_.string(),
                              shown(stored), shown(metadata), way_out));
    }
  }
}

void RunFolder::remove_run() const {
  // First, or a kill in between would leave them to be resumed.
  remove_checkpoints();
  for (const char* file : run_files) fs::remove(path_ / file);
  remove_files_in(logs(), is_log);
  fs::remove(folds());
  fs::remove(out_of_fold());
  int count = 0;
  while (is_there(fold(count + 1).path())) ++count;
  for (std::error_code ignored; count > 0; --count) {
    fold(count).remove_run();
    fs::remove(fold(count).path(), ignored);
  }
}

void RunFolder::remove_checkpoints() const { remove_files_in(checkpoints(), is_checkpoint); }

}  // namespace lockstep::cli
