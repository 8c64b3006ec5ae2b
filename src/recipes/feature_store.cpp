#include "recipes/feature_store.hpp"

#include <regex>

#include "core/log.hpp"
#include "data/scan.hpp"
#include "io/digest.hpp"
#include "io/file.hpp"
#include "lockstep/files.hpp"
#include "recipes/model_parts.hpp"
#include "recipes/option_values.hpp"
#include "recipes/options.hpp"
#include "recipes/output.hpp"
#include "strategy/ranks.hpp"
#include "train/feeding.hpp"
#include "train/model_config.hpp"
#include "train/model_state.hpp"
#include "train/progress_bar.hpp"
#include "train/snapshot.hpp"

namespace lockstep::recipes {
namespace {

namespace fs = std::filesystem;

constexpr int format_version = 1;
constexpr std::int64_t batches_per_file = 32;
/// Training and validation, for two networks.
constexpr std::size_t most_recent = 4;
constexpr std::size_t key_digits = 16;

/// Not the option `batch`, so that rounding does not depend on which trial of a scan came first.
std::int64_t batch_size_for(Extent size) {
  constexpr std::int64_t most_pixels = 32L * 256 * 256;
  return std::clamp<std::int64_t>(most_pixels / (size.height * size.width), 1, 32);
}

void add_to(io::Digest& digest, const Array& array) {
  digest.add(to_string(type_of(array)));
  if (array.dtype() != bytes) {
    return digest.add(
        {reinterpret_cast<const char*>(array.memory().data()), array.memory().size()});
  }
  for (const std::string& text : array.values<std::string>()) digest.add(text);
}

std::string digest_of(const Array& array) {
  io::Digest digest(io::Digest::Kind::sha256);
  add_to(digest, array);
  return digest.finish();
}

/// Of every byte of every image, so that features on disk are never taken for other images'.
std::string digest_of_images(const data::Dataset& images) {
  const data::SharedExamples examples = state_of(images).open_pass(0);
  std::vector<std::string> each(examples->size());
  data::scan(*examples, nullptr, [&](std::int64_t position) {
    each[position] = digest_of(examples->get(position)["image"]);
    return true;
  });
  return digest_of(Array({examples->size()}, each));
}

/// One backbone's pass over one set of images. Each file holds the rows that follow those before.
class Extraction {
 public:
  Extraction(const Job& job, const data::Dataset& images, fs::path folder,
             const std::string& network)
      : body_(body_of(job.model)),
        batches_(job.recipe.prepared(images).batch(batch_size_for(job.recipe.format.size))),
        folder_(std::move(folder)),
        features_(f32, {images.examples(), state_of(body_).outputs[pooled_features].shape[1]}) {
    Arrays found;
    on_chief(body_.strategy(), "features", [&] {
      key_ = digest_of(from_text(network + digest_of_images(images))).substr(0, key_digits);
      // They stay apart, since a message between ranks has a limit.
      for (std::int64_t row = 0; row < features_.shape()[0];) {
        const std::optional<Array> rows = read_file_from(row);
        if (!rows) break;
        found.set(std::to_string(row), *rows);
        row += rows->shape()[0];
      }
    });
    for (const auto& [name, rows] : broadcast_from_chief(body_.strategy(), found)) append(rows);
    saved_ = done_;
  }

  Array run(bool verbose, const std::function<bool()>& should_suspend) && {
    if (done_ == features_.shape()[0]) return features_;
    std::optional<ProgressBar> bar;
    if (verbose && is_chief()) {
      log_info("Running the frozen backbone over {} images{}", features_.shape()[0],
               done_ > 0 ? fmt::format(", of which {} are done", done_) : "");
      bar.emplace(1, "images").start_epoch();
    }
    const std::int64_t batch_size = batches_.batch_size();
    const auto keep = [&](const Arrays& results) {
      const Array& rows = results[pooled_features];
      append(rows);
      const std::int64_t batches_done = (done_ + batch_size - 1) / batch_size;
      if (bar) bar->after_batch("features", batches_done, batches_.batches(), rows.shape()[0]);
      if (batches_done % batches_per_file == 0) save();
      if (!should_suspend()) return;
      throw Suspended(
          fmt::format("the frozen backbone was suspended after {} of {} images, and their features "
                      "are saved in {}.",
                      done_, features_.shape()[0], folder_.string()));
    };
    try {
      run_padded(predict_step(body_, {}), batches_,
                 {.first = done_ / batch_size, .after_each = keep});
    } catch (const Error&) {
      save();
      throw;
    }
    save();
    return features_;
  }

 private:
  [[nodiscard]] fs::path file_from(std::int64_t row) const {
    return folder_ / fmt::format("{}-{:09}.safetensors", key_, row);
  }

  void append(const Array& rows) {
    std::ranges::copy(rows.values(),
                      features_.mutable_values().begin() + done_ * features_.shape()[1]);
    done_ += rows.shape()[0];
  }

  /// A file that is damaged, or of another version, costs no more than the time to make it again.
  [[nodiscard]] std::optional<Array> read_file_from(std::int64_t row) const {
    const fs::path file = file_from(row);
    if (std::error_code ignored; !fs::exists(file, ignored)) return std::nullopt;
    try {
      const Arrays entries = read_safetensors(file);
      const Array& rows = entries["features"];
      if (entries["version"].item() == format_version &&
          to_text(entries["checksum"]) == digest_of(rows) && rows.shape().rank() == 2 &&
          rows.shape()[1] == features_.shape()[1] && rows.shape()[0] > 0 &&
          row + rows.shape()[0] <= features_.shape()[0]) {
        return rows;
      }
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::interrupted) throw;
    }
    log_warning("The features in {} cannot be used, and are made again.", file.string());
    return std::nullopt;
  }

  void save() {
    const std::int64_t first = std::exchange(saved_, done_);
    if (first == done_) return;
    on_chief(body_.strategy(), "save features", [&] {
      const Array rows = features_.rows(first, done_);
      io::make_folders(folder_);
      write_safetensors(file_from(first), {{"version", Array::scalar(format_version)},
                                           {"features", rows},
                                           {"checksum", from_text(digest_of(rows))}});
    });
  }

  Model body_;
  data::Dataset batches_;
  fs::path folder_;
  /// The chief's alone.
  std::string key_;
  Array features_;
  std::int64_t done_ = 0;
  std::int64_t saved_ = 0;
};

}  // namespace

Job::Kept FeatureStore::features_for(const Job& job, const std::string& backbone,
                                     const std::function<bool()>& should_suspend) {
  const Strategy strategy = job.model.strategy();
  const Options& options = job.recipe.options;
  const std::string network = fmt::format(
      "{} {} {} {} {} {} {}\n", backbone, value_text(*options.size), *options.fit, *options.alpha,
      options.pixel_range.value_or(""), *options.pool, static_cast<int>(strategy.precision()));
  const auto features_of = [&](const data::Dataset& all, std::string key) -> KeptFeatures {
    key += network + job.data.identify(all) + job.data.digest + job.data.val_digest;
    for (const OptionRow& row : option_table()) {
      if (row.group == data_group) key += '\n' + text_of(row, options);
    }
    const auto known = std::ranges::find(recent_, key, &decltype(recent_)::value_type::first);
    if (known != recent_.end()) return known->second;
    const data::Dataset images = among(all, good_examples(strategy, job.recipe.prepared(all)));
    Arrays table = {
        {pooled_features,
         Extraction(job, images, folder_, network).run(options.verbose, should_suspend)},
        {"id", images.column("id")}};
    for (const std::string& head : job.data.heads.names()) table.set(head, images.column(head));
    if (!job.data.schema.beside.empty()) table.set("features", images.column("features"));
    if (recent_.size() == most_recent) recent_.pop_front();
    return recent_.emplace_back(key, KeptFeatures(images, std::move(table))).second;
  };
  const std::scoped_lock lock(mutex_);
  Job::Kept kept{features_of(job.data.train, "train")};
  if (job.data.val) kept.val = features_of(*job.data.val, "val");
  return kept;
}

io::Paths FeatureStore::own_files() const {
  static const std::regex ours("[0-9a-f]{16}-[0-9]{9}\\.safetensors");
  io::Paths files = io::entries_of(folder_);
  std::erase_if(files, [](const fs::path& file) {
    return !std::regex_match(file.filename().string(), ours) ||
           !io::has_entries(file, {"version", "features"});
  });
  return files;
}

void FeatureStore::remove() const {
  io::remove_temporaries(folder_);
  io::remove_files(own_files());
  io::remove_if_empty(folder_);
}

std::string digest_of_backbone(const Model& classifier) {
  const Model body = body_of(classifier);
  io::Digest digest(io::Digest::Kind::sha256);
  digest.add(to_config(body));
  for (const auto& [path, weight] : body.weights()) add_to(digest, weight.value());
  return digest.finish().substr(0, key_digits);
}

}  // namespace lockstep::recipes
