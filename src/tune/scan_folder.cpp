#include "tune/scan_folder.hpp"

#include <charconv>
#include <nlohmann/json.hpp>

#include "core/fail.hpp"
#include "io/file.hpp"
#include "train/settings.hpp"
#include "tune/trial.hpp"

namespace lockstep::tune {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr int format_version = 1;
constexpr std::string_view scan_format = "lockstep-scan";
constexpr std::string_view trial_format = "lockstep-trial";
constexpr const char* scan_file = "scan.json";
constexpr const char* record_file = "trial.json";
constexpr const char* trials_folder = "trials";
constexpr const char* best_folder = "best";
constexpr const char* unfinished_copy = ".best";

bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

void remove_tree(const fs::path& path) {
  std::error_code error;
  fs::remove_all(path, error);
  if (error) fail("cannot remove {}: {}.", Subject(path), OsError(error));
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
    const Json json = Json::parse(io::read_file(file));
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
                       const SettingsView& view, bool overwrite)
    : path_(std::move(path)), lock_(path_) {
  const std::string document = to_document(scan_format, {{"settings", as_object(settings)}});
  // As they would be stored, since JSON changes text that is not UTF-8.
  const auto now = view(as_named<std::string>(Json::parse(document)["settings"]));
  if (!is_there(path_ / scan_file)) {
    require_unused();
  } else if (const Named<std::string> then = view(read_settings(path_ / scan_file));
             overwrite || (read_records() && has_only_failures() &&
                           (then != now || std::ssize(records_) >= trials))) {
    clear();
  } else {
    require_same_settings("the scan in " + path_.string(), then, now);
  }
  io::write_file(path_ / scan_file, document);
}

std::vector<fs::path> ScanFolder::contents() const {
  return {table(), page(), path_ / best_folder, path_ / trials_folder};
}

void ScanFolder::require_unused() const {
  for (const fs::path& own : contents()) {
    if (!is_there(own)) continue;
    fail(ErrorKind::already_exists, "{} is there already, and is not from a scan.", Subject(own),
         Hint("Choose another folder."));
  }
}

bool ScanFolder::has_only_failures() const {
  return std::ranges::all_of(records_, [](const auto& entry) { return entry.second.has_failed(); });
}

fs::path ScanFolder::trial(std::int64_t number) const {
  return path_ / trials_folder / fmt::format("{:04}", number);
}

bool ScanFolder::read_records() {
  if (!is_there(path_ / trials_folder)) return true;
  bool are_all_recorded = true;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(path_ / trials_folder, error)) {
    const std::string name = entry.path().filename();
    std::int64_t number = 0;
    std::from_chars(name.data(), name.data() + name.size(), number);
    if (number < 1 || name != trial(number).filename()) continue;
    io::remove_temporaries(entry.path());
    if (is_there(entry.path() / record_file)) {
      records_[number] = read_record(entry.path() / record_file);
    } else {
      are_all_recorded = false;
    }
  }
  if (error) fail("cannot list the trials in {}: {}.", Subject(path_), OsError(error));
  return are_all_recorded;
}

void ScanFolder::clear() {
  records_.clear();
  for (const fs::path& own : contents()) remove_tree(own);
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
  for (const fs::path& folder : found) remove_tree(folder);
}

void ScanFolder::set_best(std::int64_t number) {
  if (number == best_) return;
  // A copy and not a link, which shared drives and archives often cannot hold.
  const fs::path copy = path_ / unfinished_copy;
  remove_tree(copy);
  std::error_code error;
  fs::copy(trial(number), copy, fs::copy_options::recursive, error);
  if (error) io::fail_to_write(copy, error.value());
  remove_tree(path_ / best_folder);
  fs::rename(copy, path_ / best_folder, error);
  if (error) io::fail_to_write(path_ / best_folder, error.value());
  best_ = number;
}

}  // namespace lockstep::tune
