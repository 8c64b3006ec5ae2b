#include "tune/trial_files.hpp"

#include <algorithm>
#include <ranges>

#include "core/fail.hpp"
#include "io/file.hpp"
#include "train/model_config.hpp"

namespace lockstep::tune {
namespace {

namespace fs = std::filesystem;

bool is_real_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(fs::symlink_status(path, ignored));
}

/// All but the record.
io::Paths files_below(const fs::path& folder) {
  io::Paths files;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder, ignored)) {
    if (!is_real_folder(entry.path()) && entry.path() != folder / record_file) {
      files.push_back(entry.path());
    }
  }
  return files;
}

bool have_same_contents(const fs::path& a, const fs::path& b) {
  std::error_code error;
  return fs::file_size(a, error) == fs::file_size(b, error) && !error &&
         io::read_file(a) == io::read_file(b);
}

io::Paths with_record(io::Paths files, const fs::path& folder) {
  if (io::has_format(folder / record_file, trial_format)) files.push_back(folder / record_file);
  return files;
}

void move(const fs::path& from, const fs::path& to) {
  std::error_code error;
  fs::rename(from, to, error);
  if (error) io::fail_to_write(to, error.value());
}

}  // namespace

io::Paths TrialFiles::in_trial(const fs::path& folder) const {
  if (!is_real_folder(folder)) return {};
  return with_record(files_of_trial_ ? files_of_trial_(folder) : files_below(folder), folder);
}

io::Paths TrialFiles::in_copy(const fs::path& copy, const io::Paths& trials) const {
  if (files_of_trial_ || !is_real_folder(copy)) return in_trial(copy);
  const auto source = std::ranges::find_if(trials, [&](const fs::path& trial) {
    return have_same_contents(copy / record_file, trial / record_file);
  });
  io::Paths files = files_below(copy);
  std::erase_if(files, [&](const fs::path& file) {
    if (source != trials.end())
      return !have_same_contents(file, *source / file.lexically_relative(copy));
    // The trial has been removed, so that it runs again.
    return !is_model_config(copy / "config.json") ||
           (file != copy / "config.json" && file != copy / "weights.safetensors");
  });
  return with_record(files, copy);
}

void TrialFiles::copy(const fs::path& trial, const fs::path& copy, const io::Paths& old) const {
  io::Paths names;
  for (const fs::path& file : in_trial(trial)) names.push_back(file.lexically_relative(trial));
  const auto is_there = [&](const fs::path& name) { return io::is_taken(copy / name); };
  if (have_same_contents(trial / record_file, copy / record_file) &&
      std::ranges::all_of(names, is_there)) {
    return;
  }
  // A copy and not a link, which shared drives and archives often cannot hold.
  const io::TemporaryFolder staging(copy.parent_path());
  for (const fs::path& name : names) {
    if (is_there(name) && std::ranges::count(old, copy / name) == 0)
      io::fail_in_the_way(copy / name);
    io::make_folders((staging.path() / name).parent_path());
    std::error_code error;
    fs::copy(trial / name, staging.path() / name, error);
    if (error) io::fail_to_write(copy / name, error.value());
  }
  io::remove_files(old);
  remove_empty_folders(copy);
  if (!io::is_taken(copy)) return move(staging.path(), copy);
  // The file that shows the others to be ours is removed last, and so comes first.
  for (const fs::path& name : std::views::reverse(names)) {
    io::make_folders((copy / name).parent_path());
    move(staging.path() / name, copy / name);
  }
}

void remove_empty_folders(const fs::path& folder) {
  if (!is_real_folder(folder)) return;
  io::remove_temporaries(folder);
  for (const fs::path& inner : io::entries_of(folder)) remove_empty_folders(inner);
  io::remove_if_empty(folder);
}

}  // namespace lockstep::tune
