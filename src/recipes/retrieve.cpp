// Ranks an index's images for each query, and scores, writes and draws the result.
#include <algorithm>

#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "io/csv_writer.hpp"
#include "lockstep/retrieval.hpp"
#include "recipes/output.hpp"
#include "recipes/run.hpp"
#include "recipes/sample.hpp"
#include "recipes/sources.hpp"
#include "strategy/state.hpp"

namespace lockstep::recipes {
namespace {

using retrieval::Descriptors;
using retrieval::Ranking;

/// What mAP@100 looks at, however few results are asked for.
constexpr std::int64_t scored_results = 100;

bool is_saved_index(const std::string& path) { return path.ends_with(".safetensors"); }

void check_usage(const std::string& index, const RetrieveOptions& options) {
  require_count("batch", options.batch);
  require_count("top", options.top);
  require_count("shortlist", options.shortlist);
  if (!options.data.more.empty()) fail(ErrorKind::usage, "retrieve takes one path for each side.");
  if (options.data.label.size() > 1)
    fail(ErrorKind::usage, "retrieve takes one {}.", OptionName("label"));
  if (is_saved_index(index) && (options.rerank || !options.picture.empty())) {
    fail(ErrorKind::usage, "{} and {} need the index's images, and not its descriptors.",
         OptionName("rerank"), OptionName("picture"));
  }
  if (!options.save_index.empty() && !is_saved_index(options.save_index)) {
    fail(ErrorKind::usage, "{} takes a name that ends in .safetensors.", OptionName("save_index"));
  }
  if (!options.like.empty() && options.out.empty())
    fail(ErrorKind::usage, "{} needs {}.", OptionName("like"), OptionName("out"));
  const std::string picture = options.picture;
  if (!picture.empty() && !picture.ends_with(".png") && !picture.ends_with(".jpg")) {
    fail(ErrorKind::usage, "{} takes a name that ends in .png or .jpg.", OptionName("picture"));
  }
}

/// With labels if it has any. They need not be among the run's classes.
data::ImageSet open_set(const Run::State& run, const DataOptions& given, const std::string& path,
                        InputFiles& inputs) {
  DataOptions source = run.with_remembered_features(given);
  if (given.label.empty()) {
    // Several heads are named after their labels, and the first one's is taken.
    const std::vector<std::string> heads = run.model.output_names();
    source.label = heads.size() > 1 ? std::vector{heads[0]} : run.record.options.data.label;
  }
  source = without_targets(source, task_of(run.model));
  data::ImageOptions features = image_options(source);
  Probed found(path, source, data::Purpose::everything, features);
  const auto open = [&] {
    data::ImageSet set = found.images(features);
    report(found.remarks, false);
    inputs.add(found.inputs);
    return set;
  };
  try {
    return open();
  } catch (const Error& error) {
    if (!given.label.empty() || error.kind() == ErrorKind::interrupted) throw;
    features.labelled = false;
    data::ImageSet unlabelled = open();
    note(fmt::format("There will be no mAP: {}", error.problem()));
    return unlabelled;
  }
}

data::ImageSet open_readable(const Run::State& run, const DataOptions& given,
                             const std::string& path, InputFiles& inputs) {
  data::ImageSet set = open_set(run, given, path, inputs);
  if (given.skip_bad_records) {
    set.dataset = checked(set.dataset, true);
    report_skipped(set.dataset);
  }
  return set;
}

void prepare_files(const std::string& index, InputFiles inputs, const RetrieveOptions& options) {
  // A saved index may be saved again where it is.
  if (!options.save_index.empty()) prepare_file("save_index", options.save_index, inputs);
  inputs.add(io::Paths{index, options.like});
  if (!options.out.empty()) prepare_file("out", options.out, inputs);
  if (!options.picture.empty()) prepare_file("picture", options.picture, inputs);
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

/// Adds the rankings' mAP to the scores, where both sides have labels.
void add_map(Scores& scores, const std::string& name, const std::vector<Ranking>& rankings,
             const Descriptors& index, const Descriptors& queries) {
  if (index.labels.empty() || queries.labels.empty()) return;
  if (const auto map = retrieval::mean_average_precision(rankings, index.labels, queries.labels)) {
    scores.set(name, *map);
  } else {
    note("There is no mAP: no query's label occurs in the index.");
  }
}

std::vector<std::string> ids_in(const Ranking& ranking, const Descriptors& index,
                                std::int64_t top) {
  std::vector<std::string> ids(std::min<std::size_t>(top, ranking.size()));
  for (std::size_t i = 0; i < ids.size(); ++i) ids[i] = index.ids[ranking[i].position];
  return ids;
}

/// Spaces separate the ids, so one inside an id is escaped as in a URL.
std::string as_words(std::span<const std::string> ids) {
  std::string text;
  for (const std::string& id : ids) {
    if (&id != ids.data()) text += ' ';
    for (const char c : id) text += c == ' ' ? "%20" : c == '%' ? "%25" : std::string(1, c);
  }
  return text;
}

/// The sample's rows among the queries, all of which it must have.
IdMatch match_queries(const Sample& sample, const std::vector<std::string>& ids,
                      const std::string& path) {
  if (sample.header.size() != 2) {
    fail(ErrorKind::usage,
         "{} has the columns {}, and not one for the queries and one for their matches.",
         Subject(sample.name), quoted_list(sample.header), OptionName("like"));
  }
  IdMatch match = match_ids(sample.column(0), ids);
  sample.require_all(match, sample.column(0), ids, path);
  return match;
}

/// What is found is spelled as the sample spells the queries.
std::vector<io::CsvRow> filled_in(const Sample& sample, const Matches& matches,
                                  const std::string& path) {
  const IdMatch match = match_queries(sample, matches.queries, path);
  std::vector<io::CsvRow> rows = {sample.header};
  for (std::size_t row = 0; row < sample.rows.size(); ++row) {
    std::vector<std::string> found = matches.found[match.positions[row]];
    std::ranges::transform(found, found.begin(), match.spelling);
    rows.push_back({sample.rows[row][0], as_words(found)});
  }
  note(fmt::format("Taking the form of {}: the ids that are found for each query", sample.name));
  return rows;
}

/// Of the first query and the index's image at `position`.
Array draw(const retrieval::Extractor& extract, const data::ImageSet& queries,
           const data::ImageSet& index, std::int64_t position) {
  const image::Format format{.channels = 0, .decoding = extract.decoding()};
  const Array first = image::convert(queries.dataset.example(0)["image"], format);
  const Array second = image::convert(index.dataset.example(position)["image"], format);
  const retrieval::Verification found = retrieval::verify(extract(first), extract(second));
  note(fmt::format("The first query and its best match have {} inliers", found.inliers.size()));
  return retrieval::draw_matches(first, second, found);
}

}  // namespace

std::vector<std::vector<std::string>> Matches::table(std::int64_t most) const {
  std::vector<std::vector<std::string>> rows = {{"id", "images"}};
  for (std::size_t query = 0; query < queries.size(); ++query) {
    const std::span<const std::string> ids = found[query];
    rows.push_back({queries[query], as_words(ids.first(std::min<std::size_t>(most, ids.size())))});
  }
  return rows;
}

Matches Run::retrieve(const std::string& index, const std::string& queries,
                      const RetrieveOptions& options, Location where) const {
  const CallSite site(where);
  check_usage(index, options);
  require_one_network(*this, "retrieve");
  const Scope scope = model().strategy().scope();
  std::optional<retrieval::Extractor> extractor;
  if (options.rerank || !options.picture.empty()) extractor.emplace(model());
  InputFiles inputs;
  inputs.add(files_of(*this));
  const data::ImageSet query_images = open_readable(*state_, options.data, queries, inputs);
  std::optional<data::ImageSet> index_images;
  if (!is_saved_index(index)) index_images = open_readable(*state_, options.data, index, inputs);
  prepare_files(index, inputs, options);
  const std::optional<Sample> sample =
      options.like.empty() ? std::nullopt : std::optional(Sample(options.like));
  if (sample) {
    const Array ids = query_images.dataset.column("id");
    (void)match_queries(
        *sample, {ids.values<std::string>().begin(), ids.values<std::string>().end()}, queries);
  }

  const auto describe = [&](const data::ImageSet& images, const char* task) {
    return retrieval::describe(model(), images, {options.batch, progress_of(task)});
  };
  const Descriptors indexed =
      index_images ? describe(*index_images, "Describing the index") : Descriptors::load(index);
  if (is_chief() && !options.save_index.empty()) indexed.save(options.save_index);
  const Descriptors asked = describe(query_images, "Describing the queries");
  if (indexed.model != asked.model) {
    fail("{} was made with other weights than those of {}.", Subject(index), folder().string(),
         Hint("Give the index's images, and {} to keep them anew.", OptionName("save_index")));
  }

  Matches matches{
      asked.ids, {}, {{"index", std::ssize(indexed.ids)}, {"queries", std::ssize(asked.ids)}}};
  std::vector<Ranking> rankings =
      retrieval::search(indexed.vectors, asked.vectors,
                        {std::max({scored_results, options.top, options.shortlist}),
                         state_of(scope.strategy()).options.threads});
  if (options.rerank) {
    add_map(matches.scores, "global_map", rankings, indexed, asked);
    rankings =
        retrieval::rerank(std::move(rankings), *extractor, *index_images, query_images,
                          {.count = options.shortlist, .progress = progress_of("Re-ranking")});
  }
  add_map(matches.scores, "map", rankings, indexed, asked);
  for (const Ranking& ranking : rankings)
    matches.found.push_back(ids_in(ranking, indexed, options.top));

  if (is_chief() && !options.out.empty()) {
    io::CsvWriter file(options.out, {options.formula_guard});
    const std::vector<io::CsvRow> rows =
        sample ? filled_in(*sample, matches, queries) : matches.table(options.top);
    for (const io::CsvRow& row : rows) file.write(row);
    file.commit(true);
    note(fmt::format("Wrote the matches of {} queries to {}", rows.size() - 1,
                     options.out.string()));
  }
  if (!options.picture.empty()) {
    const Array picture = draw(*extractor, query_images, *index_images, rankings[0][0].position);
    if (is_chief()) image::write(options.picture, picture);
  }
  return matches;
}

}  // namespace lockstep::recipes
