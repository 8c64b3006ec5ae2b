#include "data/sources/records.hpp"

#include <cstring>
#include <utility>

#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "core/types.hpp"
#include "data/orders.hpp"
#include "data/skipping.hpp"
#include "io/example.hpp"
#include "io/tfrecord.hpp"

namespace lockstep::data {
namespace {

using OnDamage = io::RecordFile::OnDamage;

constexpr std::string_view as_examples = "Write each frame as a tf.train.Example.";

class Records final : public Examples {
 public:
  Records(const Paths& paths, OnDamage on_damage) {
    for (const auto& path : paths) {
      starts_.push_back(starts_.back() + files_.emplace_back(path, on_damage).size());
    }
  }

  std::int64_t size() const override { return starts_.back(); }

  std::string describe(std::int64_t position) const override {
    const auto [file, record] = locate(position);
    return file->describe(record);
  }

  Arrays get(std::int64_t position) const override {
    const auto [file, record] = locate(position);
    const std::string stored = file->read(record);
    std::optional<Arrays> example = io::parse_example(stored);
    if (!example && io::is_sequence_example(stored)) {
      fail(ErrorKind::bad_data, "{} is a tf.train.SequenceExample, which Lockstep does not read.",
           Subject(file->locate(record)), Hint("{}", as_examples));
    }
    if (!example) {
      fail(ErrorKind::bad_data, "{} is not a tf.train.Example with 1 to {} features.",
           Subject(file->locate(record)), with_commas(io::most_features),
           Hint("Write the records in that format."));
    }
    return std::move(*example);
  }

  void warn_of_sequences(Remarks& remarks) const {
    try {
      if (!io::is_sequence_example(files_[0].read(0))) return;
    } catch (const Error&) {
      // Whoever reads the record reports that.
      return;
    }
    remarks.warn("{} is a tf.train.SequenceExample, of which only the context is read. {}",
                 describe(0), as_examples);
  }

  /// The positions of the records whose framing is sound. The others go to the log.
  Positions sound_positions(SkipLog& log) const {
    Positions sound;
    for (std::int64_t position = 0; position < size(); ++position) {
      const auto [file, record] = locate(position);
      if (const auto fault = file->damage().find(record); fault != file->damage().end()) {
        log.note(describe(position), file->damage_error(record, fault->second));
      } else {
        sound.push_back(position);
      }
    }
    return sound;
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

SharedExamples open_records(const Paths& files, SkipLog* log, Remarks& remarks) {
  auto records = std::make_shared<Records>(files, log == nullptr ? OnDamage::fail : OnDamage::note);
  records->warn_of_sequences(remarks);
  if (log == nullptr) return records;
  const auto sound = std::make_shared<Positions>(records->sound_positions(*log));
  if (sound->empty()) {
    fail(ErrorKind::bad_data, "{}", log->causes().begin()->second,
         Hint("No record is left to go on with."));
  }
  return selected(records, sound);
}

Dataset tfrecords(const std::string& pattern, SourceOptions options, Location where) {
  const CallSite site(where);
  const Listing found = find(pattern);
  Paths files = record_files(found.files);
  // Opening a lone file says best what is wrong with it.
  if (files.empty() && found.files.size() == 1) files = found.files;
  if (files.empty()) {
    refuse_deeper_records(pattern, found);
    fail(ErrorKind::not_found, "there are no TFRecord files in {}.", Subject(pattern),
         Hint("Name the files, or the folder that holds them."));
  }
  const auto log = skip_log_if(options.skip_bad_records);
  Remarks remarks;
  warn_of_missing_shards(files, remarks);
  const SharedExamples records = open_records(files, log.get(), remarks);
  remarks.log();
  return from_source(records, log);
}

Array from_raw(const Array& feature, const std::string& name, DType dtype, const Shape& shape) {
  if (feature.dtype() != bytes && feature.elements() == shape.elements()) {
    return feature.cast(dtype).reshape(shape);
  }
  const Type wanted{dtype, shape};
  if (feature.dtype() != bytes || feature.elements() != 1) {
    fail(ErrorKind::bad_data, "\"{}\" is {}, which cannot become {}.", name,
         to_string(type_of(feature)), to_string(wanted),
         Hint("Give the shape that it was written with."));
  }
  const std::string& memory = feature.values<std::string>()[0];
  const std::size_t each = element_size(dtype);
  if (memory.size() % each != 0 || std::cmp_not_equal(memory.size() / each, shape.elements())) {
    fail(ErrorKind::bad_data, "\"{}\" holds {} bytes, which is not the size of {}.", name,
         with_commas(std::ssize(memory)), to_string(wanted),
         Hint("Give the dtype and shape that it was written with."));
  }
  // Any byte but 0 and 1 would make an invalid bool.
  Array array(dtype == boolean ? u8 : dtype, shape);
  std::memcpy(array.mutable_memory().data(), memory.data(), memory.size());
  return dtype == boolean ? array.cast(boolean) : array;
}

Transform decode_raw(std::string feature, DType dtype, Shape shape, Location where) {
  const CallSite site(where);
  if (dtype == bytes) fail("decode_raw() makes numbers, and cannot make bytes.");
  (void)shape.elements();  // a negative size is reported now
  return [feature = std::move(feature), dtype, shape = std::move(shape)](Arrays example) {
    example.set(feature, from_raw(example[feature], feature, dtype, shape));
    return example;
  };
}

}  // namespace lockstep::data
