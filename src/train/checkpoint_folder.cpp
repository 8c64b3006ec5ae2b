#include "train/checkpoint_folder.hpp"

#include <charconv>
#include <map>
#include <ranges>

#include "core/crash_report.hpp"
#include "core/fail.hpp"
#include "core/log.hpp"
#include "core/types.hpp"
#include "io/digest.hpp"
#include "io/file.hpp"
#include "strategy/ranks.hpp"
#include "train/settings.hpp"
#include "train/snapshot.hpp"

namespace lockstep {
namespace {

namespace fs = std::filesystem;

constexpr int format_version = 1;

std::string file_name(std::int64_t number) { return fmt::format("{:06}.safetensors", number); }

constexpr std::string_view damaged_ending = ".damaged";

std::optional<std::int64_t> number_in(const std::string& name) {
  std::int64_t number = 0;
  std::from_chars(name.data(), name.data() + name.size(), number);
  return name == file_name(number) ? std::optional(number) : std::nullopt;
}

/// By number.
std::map<std::int64_t, fs::path> list_files(const fs::path& folder) {
  std::map<std::int64_t, fs::path> files;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    if (const auto number = number_in(entry.path().filename())) files[*number] = entry.path();
  }
  if (error) fail("cannot list {}: {}.", Subject(folder.string()), OsError(error));
  return files;
}

/// The entries of `fit` come first, and so outlast a cut.
bool is_own(const fs::path& file) {
  return io::has_entries(file, {"fit/first_epoch"}) ||
         io::has_entries(file, {"checksum", "version"});
}

/// It is checked before the version, so it can never be defined otherwise.
Array checksum_of(const Arrays& entries) {
  std::map<std::string_view, const Array*> sorted;
  for (const auto& [name, value] : entries) sorted[name] = &value;
  sorted.erase("checksum");
  io::Digest digest(io::Digest::Kind::sha256);
  for (const auto& [name, value] : sorted) {
    digest.add(fmt::format("{} {}\n", name, to_string(type_of(*value))));
    digest.add({reinterpret_cast<const char*>(value->memory().data()), value->memory().size()});
  }
  return from_text(digest.finish());
}

Arrays read_intact(const fs::path& file) {
  Arrays entries = read_safetensors(file);
  const Array* checksum = entries.find("checksum");
  if (checksum == nullptr || *checksum != checksum_of(entries)) {
    fail(ErrorKind::bad_data, "its checksum does not match.");
  }
  return entries;
}

Named<std::string> settings_in(const Arrays& entries) {
  Named<std::string> settings;
  for (const auto& [name, value] : entries_under(entries, "settings/")) {
    settings.set(name, to_text(value));
  }
  return settings;
}

}  // namespace

CheckpointFolder::CheckpointFolder(Strategy strategy, fs::path path, CheckpointOptions options)
    : strategy_(std::move(strategy)), path_(std::move(path)), options_(std::move(options)) {
  if (options_.keep < 1) fail("at least one checkpoint must be kept, not {}.", options_.keep);
  on_chief(strategy_, "lock", [&] { lock_.emplace(path_); });
}

void CheckpointFolder::write(const std::function<Arrays()>& entries) const {
  // A step that has failed must be heard of before its result is kept.
  strategy_.wait();
  const Phase phase("saving a checkpoint");
  on_chief(strategy_, "checkpoint", [&] {
    Arrays all = entries();
    all.set("version", Array::scalar(format_version));
    for (const auto& [name, value] : options_.settings)
      all.set("settings/" + name, from_text(value));
    all.set("checksum", checksum_of(all));
    std::map<std::int64_t, fs::path> older = list_files(path_);
    write_safetensors(path_ / file_name(older.empty() ? 1 : older.rbegin()->first + 1), all);
    std::erase_if(older, [](const auto& entry) { return !is_own(entry.second); });
    for (std::error_code ignored; std::ssize(older) >= options_.keep; older.erase(older.begin())) {
      fs::remove(older.begin()->second, ignored);
    }
  });
}

std::optional<CheckpointFolder::Contents> CheckpointFolder::read_on_chief() const {
  const std::map<std::int64_t, fs::path> files = list_files(path_);
  std::optional<Contents> found;
  std::vector<fs::path> damaged;
  for (auto file = files.rbegin(); file != files.rend() && !found; ++file) {
    try {
      found = {file->second, read_intact(file->second)};
    } catch (const Error& error) {
      log_warning("The checkpoint {} is damaged: {}", file->second.string(), error.problem());
      damaged.push_back(file->second);
    }
  }
  if (files.empty()) return std::nullopt;
  if (!found) {
    fail(ErrorKind::bad_data, "every checkpoint in {} is damaged.", Subject(path_.string()),
         Hint("Copy them again, or remove them to start anew."));
  }
  if (const double version = found->entries["version"].item(); version != format_version) {
    fail(ErrorKind::bad_data, "{} has format version {}, and this Lockstep reads version {}.",
         Subject(found->file), version, format_version, Hint("Use a newer Lockstep."));
  }
  require_same_settings("the run in " + path_.string(), settings_in(found->entries),
                        options_.settings);
  // So that they do not count among those that are kept.
  for (std::error_code ignored; const fs::path& file : damaged) {
    const fs::path aside = file.string().append(damaged_ending);
    if (is_own(file) && !io::is_taken(aside)) fs::rename(file, aside, ignored);
  }
  return found;
}

std::optional<CheckpointFolder::Contents> CheckpointFolder::read_latest() const {
  const Phase phase("reading a checkpoint");
  Contents contents{path_, {}};
  on_chief(strategy_, "restore", [&] { contents = read_on_chief().value_or(contents); });
  contents.entries = broadcast_from_chief(strategy_, contents.entries);
  if (contents.entries.empty()) return std::nullopt;
  return contents;
}

std::optional<CheckpointFolder::Glance> CheckpointFolder::glance(const fs::path& path) {
  const std::map<std::int64_t, fs::path> files = list_files(path);
  for (const auto& [number, file] : std::views::reverse(files)) {
    try {
      const Arrays entries = read_intact(file);
      const Array* first_epoch = entries.find("fit/first_epoch");
      return Glance{settings_in(entries),
                    first_epoch != nullptr ? static_cast<int>(first_epoch->item()) : 0,
                    entries_under(entries, "state/model/weights/").names()};
    } catch (const Error&) {
      // `read_latest` reports the damaged ones.
      continue;
    }
  }
  return std::nullopt;
}

io::Paths CheckpointFolder::own_files(const fs::path& path) {
  io::Paths files = io::entries_of(path);
  std::erase_if(files, [](const fs::path& file) {
    const fs::path name = file.extension() == damaged_ending ? file.stem() : file.filename();
    return !number_in(name) || !is_own(file);
  });
  return files;
}

io::Paths CheckpointFolder::namesakes(const fs::path& path) {
  io::Paths files = io::entries_of(path);
  std::erase_if(files,
                [](const fs::path& file) { return !number_in(file.filename()) || is_own(file); });
  return files;
}

}  // namespace lockstep
