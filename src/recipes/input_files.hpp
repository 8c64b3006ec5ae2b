#pragma once

#include "data/sources/probe.hpp"
#include "io/own_files.hpp"

namespace lockstep::recipes {

/// The files that a command reads, none of which it may remove or replace.
class InputFiles {
 public:
  void add(const std::filesystem::path& file) { files_.push_back(file); }
  void add(const io::Paths& files) { files_.insert(files_.end(), files.begin(), files.end()); }
  void add(const InputFiles& others);
  /// What a probe has found, and the images that were opened from it.
  void add(const std::vector<data::Found>& parts, const data::Dataset& examples);

  /// Fails, naming the option, if any of `files` is one of these under any name.
  void require_spared(const std::string& option, const io::Paths& files) const;

 private:
  io::Paths files_;
  /// Their examples are described by their paths.
  std::vector<data::Dataset> images_;
};

}  // namespace lockstep::recipes
