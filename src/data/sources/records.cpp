#include "data/sources/records.hpp"

#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "io/example.hpp"
#include "io/tfrecord.hpp"

namespace lockstep::data {
namespace {

class Records final : public Examples {
 public:
  explicit Records(const Paths& paths) {
    for (const auto& path : paths)
      starts_.push_back(starts_.back() + files_.emplace_back(path).size());
  }

  std::int64_t size() const override { return starts_.back(); }

  std::string describe(std::int64_t position) const override {
    const auto [file, record] = locate(position);
    return file->describe(record);
  }

  Arrays get(std::int64_t position) const override {
    const auto [file, record] = locate(position);
    std::optional<Arrays> example = io::parse_example(file->read(record));
    if (!example) {
      fail("{} is not a tf.train.Example with features.\n  Write the records in that format.",
           file->locate(record));
    }
    return std::move(*example);
  }

 private:
  std::pair<const io::RecordFile*, std::int64_t> locate(std::int64_t position) const {
    const auto file = std::ranges::upper_bound(starts_, position) - starts_.begin() - 1;
    return {&files_[file], position - starts_[file]};
  }

  std::vector<io::RecordFile> files_;
  std::vector<std::int64_t> starts_{0};  ///< each file's first position, then the total
};

}  // namespace

SharedExamples open_records(const Paths& files) { return std::make_shared<Records>(files); }

Dataset tfrecords(const std::string& pattern, Location where) {
  const CallSite site(where);
  const Listing found = find(pattern);
  Paths files = record_files(found.files);
  // Opening a lone file says best what is wrong with it.
  if (files.empty() && found.files.size() == 1) files = found.files;
  if (files.empty()) {
    fail("there are no TFRecord files in {}.\n  Name the files, or the folder that holds them.",
         pattern);
  }
  return from_source(open_records(files));
}

}  // namespace lockstep::data
