// Descriptors and local features as safetensors. docs/formats.md lists the entries.
#include "lockstep/files.hpp"

#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "core/types.hpp"
#include "retrieval/features.hpp"

namespace lockstep::retrieval {
namespace {

namespace fs = std::filesystem;

constexpr std::int32_t format_version = 1;
constexpr const char* descriptors_format = "lockstep-descriptors";
constexpr const char* features_format = "lockstep-local-features";

Array from_text(const std::string& text) {
  return {{std::ssize(text)}, std::vector<std::uint8_t>(text.begin(), text.end())};
}

std::string to_text(const Array& stored) {
  const std::span<const std::uint8_t> text = stored.values<std::uint8_t>();
  return {text.begin(), text.end()};
}

void put_list(Arrays& entries, const std::string& name, const std::vector<std::string>& list) {
  std::string joined;
  std::vector<std::int64_t> ends;
  ends.reserve(list.size());
  for (const std::string& item : list) ends.push_back(std::ssize(joined += item));
  entries.set(name + "/text", from_text(joined));
  entries.set(name + "/ends", Array({std::ssize(ends)}, ends));
}

std::vector<std::string> get_list(const Arrays& entries, const std::string& name) {
  const std::string joined = to_text(entries[name + "/text"]);
  std::vector<std::string> list;
  std::int64_t begin = 0;
  for (const std::int64_t end : entries[name + "/ends"].values<std::int64_t>()) {
    if (end < begin || end > std::ssize(joined)) {
      fail(ErrorKind::bad_data, "its {} are damaged.", name, Hint("Copy the file again."));
    }
    list.push_back(joined.substr(begin, end - begin));
    begin = end;
  }
  return list;
}

void write_as(const char* format, const fs::path& file, Arrays entries) {
  entries.set("format", from_text(format));
  entries.set("version", Array::scalar(format_version));
  write_safetensors(file, entries);
}

void require_format(const char* format, const Arrays& entries) {
  if (!entries.contains("format") || entries["format"] != from_text(format)) {
    fail(ErrorKind::bad_data, "it is not in the format {}.", format,
         Hint("Give a file that was saved as that."));
  }
  if (entries["version"].item() != format_version) {
    fail(ErrorKind::bad_data, "it has format version {}, and this Lockstep reads version {}.",
         entries["version"].item(), format_version, Hint("Use a newer Lockstep."));
  }
}

void validate(const Descriptors& all) {
  const Shape& shape = all.vectors.shape();
  if (all.vectors.dtype() == f32 && shape.rank() == 2 && shape[0] == std::ssize(all.ids) &&
      (all.labels.empty() || all.labels.size() == all.ids.size())) {
    return;
  }
  fail("descriptors cannot have the vectors {}, {} ids and {} labels.",
       to_string(type_of(all.vectors)), all.ids.size(), all.labels.size(),
       Hint("Each row needs an id, and either each or none a label."));
}

}  // namespace

void Descriptors::save(const fs::path& file, Location where) const {
  const CallSite site(where);
  validate(*this);
  Arrays entries = {{"vectors", vectors}, {"model", from_text(model)}};
  put_list(entries, "ids", ids);
  put_list(entries, "labels", labels);
  write_as(descriptors_format, file, std::move(entries));
}

Descriptors Descriptors::load(const fs::path& file, Location where) {
  const CallSite site(where);
  const Arrays entries = read_safetensors(file);
  const ErrorSubject subject(file.string(), ErrorKind::bad_data);
  require_format(descriptors_format, entries);
  Descriptors all{entries["vectors"], get_list(entries, "ids"), get_list(entries, "labels"),
                  to_text(entries["model"])};
  validate(all);
  return all;
}

void LocalFeatures::save(const fs::path& file, Location where) const {
  const CallSite site(where);
  validate(*this);
  write_as(features_format, file,
           {{"positions", positions},
            {"strides", strides},
            {"scores", scores},
            {"descriptors", descriptors}});
}

LocalFeatures LocalFeatures::load(const fs::path& file, Location where) {
  const CallSite site(where);
  const Arrays entries = read_safetensors(file);
  const ErrorSubject subject(file.string(), ErrorKind::bad_data);
  require_format(features_format, entries);
  LocalFeatures features{entries["positions"], entries["strides"], entries["scores"],
                         entries["descriptors"]};
  validate(features);
  return features;
}

}  // namespace lockstep::retrieval
