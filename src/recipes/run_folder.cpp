#include "recipes/run_folder.hpp"

#include <algorithm>
#include <regex>

#include "core/fail.hpp"
#include "html/html.hpp"
#include "io/csv_writer.hpp"
#include "io/file.hpp"
#include "recipes/feature_store.hpp"
#include "recipes/option_values.hpp"
#include "recipes/output.hpp"
#include "recipes/run.hpp"
#include "train/model_config.hpp"

namespace lockstep::recipes {
namespace {

namespace fs = std::filesystem;

Hint way_out() {
  return Hint("Choose another {}, or pass {}.", OptionName("out"), OptionName("overwrite"));
}

bool has_header(const fs::path& file, std::string_view start, std::string_view end) {
  const std::string header = io::first_line_of(file);
  return header.starts_with(start) && header.ends_with(end);
}

/// TensorFlow's and PyTorch's have the host's name where ours have the microseconds.
bool is_own_log(const fs::path& file) {
  static const std::regex ours(R"(events\.out\.tfevents\.\d+\.\d{6}\.\d+)");
  return std::regex_match(file.filename().string(), ours) &&
         io::head_of(file).find("brain.Event:2") != std::string::npos;
}

void append(io::Paths& files, const io::Paths& more) {
  files.insert(files.end(), more.begin(), more.end());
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

bool RunFolder::has_own_config() const { return is_model_config(config()); }

bool RunFolder::is_finished() const {
  return has_own_config() && (io::is_taken(report()) || !can_resume());
}

bool RunFolder::can_resume() const {
  return std::ranges::any_of(CheckpointFolder::own_files(checkpoints()), [](const fs::path& file) {
    return file.extension() == ".safetensors";
  });
}

std::optional<CheckpointFolder::Glance> RunFolder::latest_checkpoint() const {
  return can_resume() ? CheckpointFolder::glance(checkpoints()) : std::nullopt;
}

std::optional<Record> RunFolder::own_record() const {
  if (has_own_config()) {
    try {
      return record_in_metadata(metadata_in_config(io::read_file(config())));
    } catch (const Error&) {
      // `open_finished` reports it.
      return std::nullopt;
    }
  }
  const auto latest = latest_checkpoint();
  if (!latest || latest->settings.empty()) return std::nullopt;
  return record_in_checkpoint(latest->settings);
}

std::optional<Record> RunFolder::record_so_far() const {
  const std::optional<Record> record = own_record();
  return record || has_own_config() ? record : fold(1).own_record();
}

bool RunFolder::has_own_weights() const {
  // Other libraries put dots between the parts of a weight's name.
  if (!io::has_entries(weights(), {}) ||
      io::head_of(weights(), 1 << 20).find("/kernel\":") == std::string::npos) {
    return false;
  }
  if (has_own_config()) return true;
  // A kill may have come between the two files.
  if (fold(1).has_own_config() &&
      io::head_of(weights(), 1 << 20).find("\"fold-1/head") != std::string::npos)
    return true;
  const auto latest = latest_checkpoint();
  return latest && !latest->weights.empty() && io::has_entries(weights(), latest->weights);
}

std::vector<RunFolder> RunFolder::own_folds() const {
  std::vector<RunFolder> found;
  for (const fs::path& entry : io::entries_of(path_)) {
    const std::string name = entry.filename();
    const int number = name.starts_with("fold-") ? as_number<int>(name.substr(5)).value_or(0) : 0;
    if (std::error_code ignored; number < 1 || fs::is_symlink(entry, ignored)) continue;
    const RunFolder each(entry);
    const std::optional<Record> record = each.own_record();
    if (!record || record->fold == number) found.push_back(each);
  }
  return found;
}

io::Paths RunFolder::own_tables() const {
  io::Paths files;
  // A stranger may well have the same header for these, so the rest has to bear it out.
  const bool has_folds = has_header(folds(), "fold,val_loss,", "") &&
                         io::head_of(folds(), 1 << 20).find("\nmean,") != std::string::npos;
  if (has_header(out_of_fold(), "id,", ",fold") && (has_folds || fold(1).has_own_config())) {
    files.push_back(out_of_fold());
  }
  if (has_header(suspect_labels(), "id,head,label,suggestion,probability", ""))
    files.push_back(suspect_labels());
  if (has_folds) files.push_back(folds());
  if (html::starts_as_page(io::head_of(report()))) files.push_back(report());
  if (has_header(history(), "epoch,loss,", ",learning_rate,seconds,input_seconds")) {
    files.push_back(history());
  }
  return files;
}

io::Paths RunFolder::own_files() const {
  // What shows another file to be ours comes after it. Checkpoints come early, or a kill would
  // leave them to be resumed.
  io::Paths files;
  if (has_own_weights()) files.push_back(weights());
  append(files, CheckpointFolder::own_files(checkpoints()));
  const io::Paths tables = own_tables();
  if (!files.empty() || !tables.empty() || has_own_config()) {
    std::ranges::copy_if(io::entries_of(logs()), std::back_inserter(files), is_own_log);
  }
  append(files, FeatureStore(features()).own_files());
  append(files, tables);
  for (const RunFolder& each : own_folds()) append(files, each.own_files());
  if (has_own_config()) files.push_back(config());
  return files;
}

void RunFolder::require_room(int fold_count) const {
  for (const fs::path& folder : {checkpoints(), logs(), features()}) {
    io::require_folder_or_nothing(folder);
  }
  io::Paths ours = own_tables();
  if (has_own_config()) ours.push_back(config());
  if (io::is_taken(weights()) && has_own_weights()) ours.push_back(weights());
  io::Paths needed = {config(), weights(), history(), report()};
  if (fold_count > 0) append(needed, {folds(), out_of_fold(), suspect_labels()});
  for (const fs::path& file : needed) {
    if (io::is_taken(file) && std::ranges::count(ours, file) == 0) io::fail_in_the_way(file);
  }
  if (fold_count == 0) return;
  const std::vector<RunFolder> known = own_folds();
  for (int number = 1; number <= fold_count; ++number) {
    const fs::path folder = fold(number).path();
    if (!io::is_taken(folder)) continue;
    io::require_folder_or_nothing(folder);
    if (std::ranges::count(known, folder, &RunFolder::path) == 0) io::fail_in_the_way(folder);
    fold(number).require_room(0);
  }
}

void RunFolder::require_unused(bool has_folds) const {
  const std::vector<RunFolder> begun = own_folds();
  const bool has_begun_folds =
      std::ranges::any_of(begun, [](const RunFolder& each) { return !each.own_files().empty(); });
  io::Paths tables = own_tables();
  if (has_begun_folds)
    std::erase_if(tables, [&](const auto& file) {
      return file == folds() || file == out_of_fold() || file == suspect_labels();
    });
  if (has_own_config() || !tables.empty() || (has_begun_folds && !has_folds)) {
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

void RunFolder::require_no_stray_checkpoint() const {
  const io::Paths strays = CheckpointFolder::namesakes(checkpoints());
  if (!strays.empty()) io::fail_in_the_way(strays[0]);
}

void RunFolder::remove_run() const {
  std::vector<RunFolder> all = own_folds();
  io::remove_files(own_files());
  all.emplace_back(path_);
  for (const RunFolder& each : all) {
    each.remove_checkpoints();
    io::remove_if_empty(each.logs());
    if (each.path_ != path_) io::remove_if_empty(each.path_);
  }
}

void RunFolder::remove_checkpoints() const {
  io::remove_files(CheckpointFolder::own_files(checkpoints()));
  io::remove_temporaries(checkpoints());
  io::remove_if_empty(checkpoints());
  FeatureStore(features()).remove();
}

Rows read_rows(const fs::path& file) {
  Rows rows = io::read_csv_exact(file);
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
