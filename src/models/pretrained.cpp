#include "models/pretrained.hpp"

#include <algorithm>

#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "io/file.hpp"
#include "io/hub.hpp"
#include "io/json.hpp"

namespace lockstep::models {
namespace {

namespace fs = std::filesystem;

constexpr const char* hub_weights_file = "model.safetensors";
constexpr const char* hub_config_file = "config.json";
constexpr const char* other_sources =
    "Or give the path of a safetensors file as the weights, or \"none\" to start from random ones.";

bool is_repository_name(const std::string& name) {
  const std::string text = name.substr(0, name.find('@'));
  return std::ranges::count(text, '/') == 1 && !text.starts_with('/') && !text.starts_with('.') &&
         !text.ends_with('/') && !text.ends_with(".safetensors");
}

fs::path download(const std::string& repository, const char* file) {
  try {
    return io::hub_file(repository, file);
  } catch (const Error& failure) {
    if (failure.kind() == ErrorKind::interrupted) throw;
    fail_from(failure, "{}", failure.problem(),
              Hint("{}{}{}", failure.hint(), failure.hint().empty() ? "" : "\n  ", other_sources));
  }
}

WeightsConfig read_config(const fs::path& file) {
  const std::string text = io::read_file(file);
  const ErrorSubject subject(file.string(), ErrorKind::bad_data);
  try {
    const auto json = io::parse_json<nlohmann::json>(text);
    WeightsConfig config{json.at("architecture").get<std::string>()};
    // Older versions of timm wrote these settings beside the architecture.
    const nlohmann::json settings =
        json.contains("mean") ? json : json.value("pretrained_cfg", nlohmann::json::object());
    if (!settings.contains("mean") && !settings.contains("std")) return config;
    const auto per_channel = [&](const char* name) {
      const std::vector<double> values = settings.at(name);
      return values.size() == 1 ? std::vector(3, values[0]) : values;
    };
    config.scaling = {per_channel("mean"), per_channel("std")};
    config.scaling->validate();
    return config;
  } catch (const nlohmann::json::exception& error) {
    fail("it is not timm's description of a model ({}).", error.what(),
         Hint("Use weights that timm has saved, copy the file again, or move it away."));
  }
}

}  // namespace

Pretrained::Pretrained(const std::string& source, const std::string& example) : path_(source) {
  if (std::error_code error; fs::exists(path_, error)) {
    if (fs::is_directory(path_, error)) path_ /= hub_weights_file;
  } else if (is_repository_name(source)) {
    is_repository_ = true;
  } else {
    fail(ErrorKind::not_found, "the weights {} do not exist.", Subject(source),
         OptionName("weights"),
         Hint("Give a safetensors file, a repository such as {}, or \"none\".", example));
  }
}

fs::path Pretrained::file() const {
  return is_repository_ ? download(path_.string(), hub_weights_file) : path_;
}

std::string Pretrained::name() const {
  const std::string text = path_.string();
  return fs::path(is_repository_ ? text.substr(0, text.find('@')) : text).filename();
}

std::optional<WeightsConfig> Pretrained::config() const {
  if (is_repository_) return read_config(download(path_.string(), hub_config_file));
  const fs::path beside = path_.parent_path() / hub_config_file;
  if (std::error_code error; path_.filename() != hub_weights_file || !fs::exists(beside, error)) {
    return std::nullopt;
  }
  return read_config(beside);
}

}  // namespace lockstep::models
