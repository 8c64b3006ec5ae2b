// Ranks an index's images for each query, and scores, writes and draws the result.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "lockstep/retrieval.hpp"
#include "output.hpp"
#include "sources.hpp"

namespace lockstep::cli {
namespace {

using retrieval::Descriptors;
using retrieval::Ranking;

/// What mAP@100 looks at, however few results are asked for.
constexpr std::int64_t scored_results = 100;
constexpr std::int64_t most_printed = 5;

bool is_saved_index(const std::string& path) { return path.ends_with(".safetensors"); }

void check_usage(const RetrieveCommand& command) {
  if (command.data.labels.size() > 1) throw UsageError("retrieve takes one --label.");
  if (is_saved_index(command.index) && (command.rerank || !command.picture.empty())) {
    throw UsageError("--rerank and --picture need the index's images, and not its descriptors.");
  }
  if (!command.save_index.empty() && !is_saved_index(command.save_index)) {
    throw UsageError("--save-index takes a name that ends in .safetensors.");
  }
  const std::string& picture = command.picture;
  if (!picture.empty() && !picture.ends_with(".png") && !picture.ends_with(".jpg")) {
    throw UsageError("--picture takes a name that ends in .png or .jpg.");
  }
}

/// With labels if it has any. They need not be among the run's classes.
data::ImageSet open_set(const Model& model, const DataOptions& given, const std::string& path) {
  DataOptions source = remembered_features(model, given);
  if (given.labels.empty()) {
    // Several heads are named after their labels, and the first one's is taken.
    const std::vector<std::string> heads = model.output_names();
    source.labels = {heads.size() > 1 ? heads[0] : given_or_remembered(model, "", "label")};
  }
  data::ImageOptions features = image_options(source);
  try {
    return data::images(path, features);
  } catch (const Error& error) {
    if (!given.labels.empty()) throw;
    features.labelled = false;
    data::ImageSet unlabelled = data::images(path, features);
    const std::string_view cause = error.message();
    note(fmt::format("There will be no mAP: {}", cause.substr(0, cause.find('\n'))));
    return unlabelled;
  }
}

data::ImageSet open_readable(const Model& model, const DataOptions& given,
                             const std::string& path) {
  data::ImageSet set = open_set(model, given, path);
  if (given.skip_bad_records) {
    set.dataset = checked(set.dataset, true);
    report_skipped(set.dataset);
  }
  return set;
}

/// A line at the start, and then one every 15 seconds.
retrieval::Progress progress_of(const std::string& task) {
  using Clock = std::chrono::steady_clock;
  return [task, next = Clock::time_point::min()](std::int64_t done, std::int64_t all) mutable {
    if (Clock::now() < next) return;
    next = Clock::now() + std::chrono::seconds(15);
    note(fmt::format("{}: {} of {} images", task, done, all));
  };
}

/// The ids that were found, and the scores.
class Results {
 public:
  Results(const Descriptors& index, const Descriptors& queries)
      : index_(index),
        queries_(queries),
        scores_{{"index", std::ssize(index.ids)}, {"queries", std::ssize(queries.ids)}} {}

  /// Takes the place of any earlier rankings. Their mAP is kept as `name`.
  void set(std::vector<Ranking> rankings, const std::string& name) {
    rankings_ = std::move(rankings);
    if (index_.labels.empty() || queries_.labels.empty()) return;
    const auto map = retrieval::mean_average_precision(rankings_, index_.labels, queries_.labels);
    if (map) {
      scores_.set(name, *map);
    } else {
      note("There is no mAP: no query's label occurs in the index.");
    }
  }

  [[nodiscard]] const std::vector<Ranking>& rankings() const { return rankings_; }

  void write(const std::string& file, std::int64_t top) const {
    std::vector<std::vector<std::string>> rows = {{"id", "images"}};
    for (std::size_t query = 0; query < rankings_.size(); ++query) {
      rows.push_back({queries_.ids[query], as_words(found_for(query, top))});
    }
    write_csv(file, rows);
    note(fmt::format("Wrote the matches of {} queries to {}", rankings_.size(), file));
  }

  /// With up to `top` matches for each query, or for 0 the scores alone.
  void print(bool json, std::int64_t top) const {
    if (top == 0) return print_results(scores_, json);
    if (json) return fmt::print("{}\n", as_json(top));
    for (std::size_t query = 0; query < rankings_.size(); ++query) {
      fmt::print("{}: {}\n", queries_.ids[query],
                 as_words(found_for(query, std::min(top, most_printed))));
    }
    print_results(scores_, false);
  }

 private:
  [[nodiscard]] std::vector<std::string> found_for(std::size_t query, std::int64_t top) const {
    std::vector<std::string> ids(std::min<std::size_t>(top, rankings_[query].size()));
    for (std::size_t i = 0; i < ids.size(); ++i) ids[i] = index_.ids[rankings_[query][i].position];
    return ids;
  }

  /// Spaces separate the ids, so one inside an id is escaped as in a URL.
  static std::string as_words(const std::vector<std::string>& ids) {
    std::string text;
    for (const std::string& id : ids) {
      if (&id != ids.data()) text += ' ';
      for (const char c : id) text += c == ' ' ? "%20" : c == '%' ? "%25" : std::string(1, c);
    }
    return text;
  }

  [[nodiscard]] std::string as_json(std::int64_t top) const {
    using Json = nlohmann::ordered_json;
    Json all = {{"index", index_.ids.size()}, {"queries", queries_.ids.size()}};
    for (const auto& [name, value] : scores_) all.emplace(name, value);
    for (std::size_t query = 0; query < rankings_.size(); ++query) {
      all["matches"].push_back({{"id", queries_.ids[query]}, {"images", found_for(query, top)}});
    }
    return all.dump(-1, ' ', false, Json::error_handler_t::replace);
  }

  const Descriptors& index_;
  const Descriptors& queries_;
  Scores scores_;
  std::vector<Ranking> rankings_;
};

/// Of the first query and the index's image at `position`.
Array draw(const retrieval::Extractor& extract, const data::ImageSet& queries,
           const data::ImageSet& index, std::int64_t position) {
  const Array first = queries.dataset.example(0)["image"];
  const Array second = index.dataset.example(position)["image"];
  const retrieval::Verification found = retrieval::verify(extract(first), extract(second));
  note(fmt::format("The first query and its best match have {} inliers", found.inliers.size()));
  return retrieval::draw_matches(first, second, found);
}

}  // namespace

void run(const RetrieveCommand& command) {
  check_usage(command);
  const Scope scope = make_strategy(command.running).scope();
  const bool is_chief = scope.strategy().is_chief();
  const Model model = load(command.run);
  std::optional<retrieval::Extractor> extractor;
  if (command.rerank || !command.picture.empty()) extractor.emplace(model);
  const data::ImageSet query_images = open_readable(model, command.data, command.queries);
  std::optional<data::ImageSet> index_images;
  if (!is_saved_index(command.index)) {
    index_images = open_readable(model, command.data, command.index);
  }
  for (const auto& [option, file] : Named<std::string>{{"--out", command.out},
                                                       {"--save-index", command.save_index},
                                                       {"--picture", command.picture}}) {
    // A saved index may be saved again where it is.
    const std::string index = option == "--save-index" && !index_images ? "" : command.index;
    if (!file.empty()) prepare_file(option, file, {command.queries, index});
  }

  const auto describe = [&](const data::ImageSet& images, const char* task) {
    return retrieval::describe(model, images, {command.batch, progress_of(task)});
  };
  const Descriptors index = index_images ? describe(*index_images, "Describing the index")
                                         : Descriptors::load(command.index);
  if (is_chief && !command.save_index.empty()) index.save(command.save_index);
  const Descriptors queries = describe(query_images, "Describing the queries");
  if (index.model != queries.model) {
    throw Error(
        fmt::format("{} was made with other weights than those of {}.\n"
                    "  Give the index's images, and --save-index to keep them anew.",
                    command.index, command.run));
  }

  Results results(index, queries);
  const std::int64_t count = std::max({scored_results, command.top, command.shortlist});
  results.set(retrieval::search(index.vectors, queries.vectors, {count, command.running.threads}),
              command.rerank ? "global_map" : "map");
  if (command.rerank) {
    results.set(
        retrieval::rerank(results.rankings(), *extractor, *index_images, query_images,
                          {.count = command.shortlist, .progress = progress_of("Re-ranking")}),
        "map");
  }
  if (is_chief && !command.out.empty()) results.write(command.out, command.top);
  if (!command.picture.empty()) {
    const Array picture =
        draw(*extractor, query_images, *index_images, results.rankings()[0][0].position);
    if (is_chief) image::write(command.picture, picture);
  }
  if (is_chief) results.print(command.json, command.out.empty() ? command.top : 0);
}

}  // namespace lockstep::cli
