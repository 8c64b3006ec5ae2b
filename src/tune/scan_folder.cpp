#include "tune/scan_folder.hpp"

#include <charconv>

#include "core/fail.hpp"
#include "html/html.hpp"
#include "io/file.hpp"
#include "io/json.hpp"
#include "train/checkpoint_folder.hpp"
#include "train/settings.hpp"
#include "tune/trial.hpp"

namespace lockstep::tune {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr int format_version = 1;
constexpr std::string_view scan_format = "lockstep-scan";
constexpr const char* scan_file = "scan.json";
constexpr const char* trials_folder = "trials";
constexpr const char* best_folder = "best";

bool is_own_table(const fs::path& file) {
  const std::string header = io::first_line_of(file);
  return header.starts_with("trial,") && header.ends_with(",round,threads,error");
}

Json parse_document(const fs::path& file) {
  const std::string text = io::read_file(file);
  const ErrorSubject subject(file.string());
  return io::parse_json(text);
}

template <class T>
Json as_object(const Named<T>& values) {
  Json json = Json::object();
  for (const auto& [name, value] : values) json[name] = value;
  return json;
}

template <class T>
Named<T> as_named(const Json& json) {
  Named<T> values;
  for (const auto& [name, value] : json.items()) values.set(name, value.template get<T>());
  return values;
}

std::string to_document(std::string_view format, const Json& fields) {
  Json json = {{"format", format}, {"version", format_version}};
  json.update(fields);
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

void read_document(const fs::path& file, std::string_view format, std::string_view remedy,
                   const std::function<void(const Json&)>& read) {
  try {
    const Json json = parse_document(file);
    if (json.at("format") != format) {
      fail(ErrorKind::already_exists, "{} is not a scan's own file.", Subject(file),
           Hint("Choose another folder."));
    }
    if (json.at("version") != format_version) {
      fail(ErrorKind::bad_data, "{} has format version {}, and this Lockstep reads version {}.",
           Subject(file), json.at("version").dump(), format_version, Hint("Use a newer Lockstep."));
    }
    read(json);
  } catch (const Json::exception& error) {
    fail(ErrorKind::bad_data, "{} is damaged ({}).", Subject(file), error.what(),
         Hint("{}", remedy));
  }
}

Named<std::string> read_settings(const fs::path& file) {
  Named<std::string> settings;
  read_document(file, scan_format, "Copy it again, or choose another folder.",
                [&](const Json& json) { settings = as_named<std::string>(json.at("settings")); });
  return settings;
}

Record read_record(const fs::path& file) {
  constexpr std::string_view remedy = "Remove its folder, and the trial runs again.";
  Record record;
  read_document(file, trial_format, remedy, [&](const Json& json) {
    record = {.parameters = as_named<std::string>(json.at("parameters")),
              .error = json.at("error"),
              .threads = json.at("threads"),
              .seconds = json.at("seconds")};
    for (const Json& scores : json.at("rounds")) record.rounds.push_back(as_named<double>(scores));
  });
  if (record.rounds.empty() && !record.has_failed()) {
    fail(ErrorKind::bad_data, "{} holds neither scores nor an error.", Subject(file),
         Hint("{}", remedy));
  }
  return record;
}

}  // namespace

ScanFolder::ScanFolder(fs::path path, std::int64_t trials, const Named<std::string>& settings,
                       const ScanHooks& hooks, bool overwrite)
    : path_(std::move(path)), lock_(path_), files_(hooks) {
  const std::string document = to_document(scan_format, {{"settings", as_object(settings)}});
  // As they would be stored, since JSON changes text that is not UTF-8.
  const auto now = hooks.view(as_named<std::string>(Json::parse(document)["settings"]));
  if (!io::is_taken(path_ / scan_file)) {
    require_unused();
  } else {
    const Named<std::string> then = hooks.view(read_settings(path_ / scan_file));
    const bool is_void = overwrite || (read_records() && has_only_failures() &&
                                       (then != now || std::ssize(records_) >= trials));
    if (!is_void) require_same_settings("the scan in " + path_.string(), then, now);
    require_room();
    if (is_void) clear(hooks);
  }
  io::write_file(path_ / scan_file, document);
}

std::map<std::int64_t, fs::path> ScanFolder::trial_folders() const {
  std::map<std::int64_t, fs::path> folders;
  for (const fs::path& entry : io::entries_of(path_ / trials_folder)) {
    const std::string name = entry.filename();
    std::int64_t number = 0;
    std::from_chars(name.data(), name.data() + name.size(), number);
    if (number >= 1 && name == trial(number).filename()) folders[number] = entry;
  }
  return folders;
}

void ScanFolder::require_unused() const {
  for (const fs::path& own : {table(), page(), path_ / best_folder, path_ / trials_folder}) {
    if (!io::is_taken(own)) continue;
    fail(ErrorKind::already_exists, "{} is there already, and is not from a scan.", Subject(own),
         Hint("Choose another folder."));
  }
}

void ScanFolder::require_room() const {
  if (io::is_taken(table()) && !is_own_table(table())) io::fail_in_the_way(table());
  if (io::is_taken(page()) && !html::starts_as_page(io::head_of(page())))
    io::fail_in_the_way(page());
  io::require_folder_or_nothing(path_ / trials_folder);
  auto folders = trial_folders();
  folders[0] = path_ / best_folder;
  for (const auto& [number, folder] : folders) {
    io::require_folder_or_nothing(folder);
    const fs::path record = folder / record_file;
    if (io::is_taken(record) && !io::has_format(record, trial_format)) io::fail_in_the_way(record);
  }
}

bool ScanFolder::has_only_failures() const {
  return std::ranges::all_of(records_, [](const auto& entry) { return entry.second.has_failed(); });
}

fs::path ScanFolder::trial(std::int64_t number) const {
  return path_ / trials_folder / fmt::format("{:04}", number);
}

bool ScanFolder::read_records() {
  bool are_all_recorded = true;
  for (const auto& [number, folder] : trial_folders()) {
    io::remove_temporaries(folder);
    if (io::is_taken(folder / record_file)) {
      records_[number] = read_record(folder / record_file);
    } else {
      are_all_recorded = false;
    }
  }
  return are_all_recorded;
}

io::Paths ScanFolder::files_of_best() const {
  io::Paths trials;
  for (const auto& [number, folder] : trial_folders()) trials.push_back(folder);
  return files_.in_copy(path_ / best_folder, trials);
}

void ScanFolder::clear(const ScanHooks& hooks) {
  records_.clear();
  io::Paths files = files_of_best();
  files.insert(files.end(), {table(), page()});
  for (const auto& [number, folder] : trial_folders()) {
    std::ranges::copy(files_.in_trial(folder), std::back_inserter(files));
  }
  if (hooks.before_clearing) hooks.before_clearing(files);
  io::remove_files(files);
  remove_empty_folders(path_ / best_folder);
  remove_empty_folders(path_ / trials_folder);
}

void ScanFolder::write(std::int64_t number, Record record) {
  Json rounds = Json::array();
  for (const Scores& scores : record.rounds) rounds.push_back(as_object(scores));
  io::make_folders(trial(number));
  io::write_file(trial(number) / record_file,
                 to_document(trial_format, {{"parameters", as_object(record.parameters)},
                                            {"rounds", rounds},
                                            {"error", record.error},
                                            {"threads", record.threads},
                                            {"seconds", record.seconds}}));
  records_[number] = std::move(record);
}

void ScanFolder::remove_checkpoints(std::int64_t number) const {
  std::vector<fs::path> found;
  std::error_code ignored;
  for (const auto& entry : fs::recursive_directory_iterator(trial(number), ignored)) {
    if (entry.path().filename() == checkpoints_folder) found.push_back(entry.path());
  }
  for (const fs::path& folder : found) {
    io::remove_files(CheckpointFolder::own_files(folder));
    for (const fs::path& inner : io::entries_of(folder)) {
      io::remove_files(CheckpointFolder::own_files(inner));
    }
    remove_empty_folders(folder);
  }
}

void ScanFolder::set_best(std::int64_t number) {
  if (number == best_) return;
  files_.copy(trial(number), path_ / best_folder, files_of_best());
  best_ = number;
}

std::optional<Named<std::string>> stored_settings(const fs::path& folder) {
  if (!io::is_taken(folder / scan_file)) return std::nullopt;
  return read_settings(folder / scan_file);
}

}  // namespace lockstep::tune
