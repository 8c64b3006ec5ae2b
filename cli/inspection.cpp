// Prints what `data inspect` has found.
#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "output.hpp"

namespace lockstep::cli {
namespace {

using Json = nlohmann::ordered_json;
using recipes::Inspection;

constexpr std::size_t most_listed_classes = 50;

const char* name_of(data::Layout layout) {
  switch (layout) {
    case data::Layout::tfrecords: return "tfrecords";
    case data::Layout::image_files: return "image_files";
    case data::Layout::image_list: return "image_list";
    case data::Layout::idx: return "idx";
    case data::Layout::table: break;
  }
  return "table";
}

Named<Inspection::Bounds> sides_of(const Inspection::Images& images) {
  return {{"height", images.height}, {"width", images.width}, {"channels", images.channels}};
}

Json as_json(const Inspection::Feature& feature) {
  Json json = {{"dtype", feature.dtype},
               {"shape", feature.shape ? Json(feature.shape->dims()) : Json()},
               {"records", feature.records}};
  if (!feature.shape) json["length"] = *feature.length;
  if (feature.values) json["values"] = *feature.values;
  if (feature.bytes) json["bytes"] = *feature.bytes;
  return json;
}

Json as_json(const Inspection::Images& images) {
  Json json = {{"sampled", images.sampled}, {"undecodable", images.undecodable}};
  if (images.undecodable > 0) json["error"] = images.error;
  for (const auto& [side, bounds] : sides_of(images)) {
    if (bounds) json[side] = *bounds;
  }
  return json;
}

Json as_json(const Inspection& found) {
  Json json = {
      {"layout", name_of(found.layout)}, {"records", found.records}, {"features", Json::object()}};
  for (const auto& feature : found.features) json["features"][feature.name] = as_json(feature);
  if (!found.columns.empty()) json["columns"] = found.columns;
  if (found.images) json["images"] = as_json(*found.images);
  if (!found.classes.empty()) {
    json["label"] = found.label;
    // All at once, since an ordered object searches all its keys for each new one.
    json["classes"] = Json::object_t(found.classes.begin(), found.classes.end());
  }
  if (!found.note.empty()) json["note"] = found.note;
  return json;
}

std::string as_text(const Inspection::Bounds& bounds) {
  const auto [low, high] = *bounds;
  return low == high ? std::to_string(low) : fmt::format("{} to {}", low, high);
}

void print_features(const Inspection& found) {
  std::size_t width = 0;
  for (const auto& feature : found.features) width = std::max(width, feature.name.size());
  fmt::print("features\n");
  for (const Inspection::Feature& feature : found.features) {
    std::string line = feature.dtype;
    line += feature.shape ? to_string(*feature.shape) : "[" + as_text(feature.length) + "]";
    if (feature.values) line += ", values " + as_text(feature.values);
    if (feature.bytes) line += ", " + as_text(feature.bytes) + " bytes";
    if (feature.records != found.records) line += fmt::format(", in {} records", feature.records);
    fmt::print("  {:{}}  {}\n", printable(feature.name), width, line);
  }
}

void print_images(const Inspection::Images& images) {
  fmt::print("images, from a sample of {}\n", images.sampled);
  for (const auto& [side, bounds] : sides_of(images)) {
    if (bounds) fmt::print("  {} {}\n", side, as_text(bounds));
  }
  if (images.undecodable > 0) {
    fmt::print("  {} cannot be decoded: {}\n", images.undecodable, images.error);
  }
}

void print_classes(const Inspection& found) {
  const auto [rarest, commonest] =
      std::ranges::minmax(found.classes, {}, [](const auto& entry) { return entry.second; });
  fmt::print("classes {}, in \"{}\", of {} records each\n", found.classes.size(),
             printable(found.label), as_text(std::pair(rarest.second, commonest.second)));
  const std::size_t listed = std::min(found.classes.size(), most_listed_classes);
  for (const auto& [name, count] : std::span(found.classes).first(listed)) {
    fmt::print("  {:>7} {:5.1f}%  {}\n", count,
               100 * static_cast<double>(count) / static_cast<double>(found.records),
               printable(name));
  }
  if (listed < found.classes.size()) fmt::print("  --json lists them all\n");
}

}  // namespace

void print_inspection(const Inspection& inspection, bool json) {
  if (json) return print_json(as_json(inspection));
  fmt::print("layout {}\nrecords {}\n", name_of(inspection.layout), inspection.records);
  print_features(inspection);
  if (!inspection.columns.empty()) fmt::print("columns\n");
  for (const std::string& name : inspection.columns) fmt::print("  {}\n", printable(name));
  if (inspection.images) print_images(*inspection.images);
  if (!inspection.classes.empty()) print_classes(inspection);
  if (!inspection.note.empty()) fmt::print("note: {}\n", inspection.note);
}

}  // namespace lockstep::cli
