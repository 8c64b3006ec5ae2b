#include "recipes/run_folder.hpp"

#include <algorithm>
#include <array>

#include "core/fail.hpp"
#include "recipes/feature_store.hpp"
#include "recipes/output.hpp"
#include "recipes/run.hpp"

namespace lockstep::recipes {
namespace {

namespace fs = std::filesystem;

constexpr std::array run_files = {"config.json", "weights.safetensors", "history.csv",
                                  "report.html"};

Hint way_out() {
  return Hint("Choose another {}, or pass {}.", OptionName("out"), OptionName("overwrite"));
}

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

RunFolder RunFolder::fold(int number) const {
  return RunFolder(path_ / fmt::format("fold-{}", number));
}

void RunFolder::lock() {
  if (lock_) return;
  prepare_folder(path_);
  lock_.emplace(path_);
}

bool RunFolder::is_finished() const { return is_there(config()); }

bool RunFolder::can_resume() const {
  const auto is_sound = [](const fs::path& file) { return file.extension() == ".safetensors"; };
  return std::ranges::any_of(files_in(checkpoints(), is_checkpoint), is_sound);
}

std::optional<CheckpointFolder::Glance> RunFolder::latest_checkpoint() const {
  return can_resume() ? CheckpointFolder::glance(checkpoints()) : std::nullopt;
}

std::optional<Record> RunFolder::record_so_far() const {
  for (const RunFolder& each : {RunFolder(path_), fold(1)}) {
    if (each.is_finished()) {
      try {
        const Run run(each.path());
        return state_of(run).record;
      } catch (const Error&) {
        // `open_finished` reports it.
        return std::nullopt;
      }
    }
    const auto latest = each.latest_checkpoint();
    if (latest && !latest->settings.empty()) return record_in_checkpoint(latest->settings);
  }
  return std::nullopt;
}

void RunFolder::require_unused(bool has_folds) const {
  const auto holds = [&](const char* file) { return is_there(path_ / file); };
  const bool has_begun_folds = is_there(fold(1).path());
  if (std::ranges::any_of(run_files, holds) ||
      (has_begun_folds ? !has_folds : is_there(folds()) || is_there(out_of_fold()))) {
    fail(ErrorKind::already_exists, "{} holds a run already.", Subject(path_), way_out());
  }
}

Run RunFolder::open_finished(const Record& wanted) const {
  std::optional<Run> run;
  try {
    run.emplace(path_);
  } catch (const Error& error) {
    fail(ErrorKind::already_exists, "{} holds a run already, which cannot be opened: {}",
         Subject(path_), error.problem(), way_out());
  }
  const Record& record = state_of(*run).record;
  if (record.data.empty()) require_unused();
  const Named<std::string> then = identity_of(record);
  const Named<std::string> now = identity_of(wanted);
  for (const Named<std::string>* side : {&now, &then}) {
    for (const std::string& name : side->names()) {
      const auto shown = [&](const Named<std::string>& identity) {
        return identity.contains(name) ? name + " " + identity[name] : "no " + name;
      };
      if (shown(then) == shown(now)) continue;
      fail(ErrorKind::already_exists, "{} holds a run already, with {} and not {}.", Subject(path_),
           shown(then), shown(now), way_out());
    }
  }
  return *run;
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

void RunFolder::remove_checkpoints() const {
  remove_files_in(checkpoints(), is_checkpoint);
  FeatureStore(features()).remove();
}

Rows read_rows(const fs::path& file) {
  Rows rows = read_csv_exact(file);
  const auto is_whole = [&](const auto& row) { return row.size() == rows[0].size(); };
  if (rows.size() < 2 || !std::ranges::all_of(rows, is_whole)) {
    fail(ErrorKind::bad_data, "{} is cut short.", Subject(file), Hint("Copy it again."));
  }
  return rows;
}

bool is_score(const std::string& column) {
  return column != "epoch" && column != "learning_rate" && column != "seconds" &&
         column != "input_seconds";
}

}  // namespace lockstep::recipes
