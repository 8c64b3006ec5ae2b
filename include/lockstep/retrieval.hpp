#pragma once

#include <array>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lockstep/model.hpp"

#pragma GCC visibility push(default)

/// Finding the images that show the same thing as a query. Under MPI every rank makes the same
/// calls, and gets the same results.
namespace lockstep::retrieval {

/// Is told, now and then, how many images of how many are done.
using Progress = std::function<void(std::int64_t done, std::int64_t all)>;

// A vector for each image

/// What `describe` gives, in the order of the images.
struct Descriptors {
  /// `f32[images, width]`, each of length 1.
  Array vectors;
  std::vector<std::string> ids;
  /// As the data spells them; empty if it has none.
  std::vector<std::string> labels;
  /// A hash of the model's weights. Vectors can be compared only where this is the same.
  std::string model;

  /// As a safetensors file.
  void save(const std::filesystem::path& file, Location where = Location::current()) const;
  static Descriptors load(const std::filesystem::path& file, Location where = Location::current());
};

/// For `describe`.
struct DescribeOptions {
  std::int64_t batch_size = 32;
  Progress progress{};
};

/// Brings each image to the model's format, and takes DELF's global descriptor, an output named
/// "descriptor", or else what the first output's last Dense or cosine layer is fed.
Descriptors describe(const Model& model, const data::ImageSet& images,
                     const DescribeOptions& options = {}, Location where = Location::current());

// Searching

/// One result of a search.
struct Neighbor {
  /// In the index.
  std::int64_t position = 0;
  /// The dot product with the query, plus what `rerank` has added.
  float score = 0;
  bool operator==(const Neighbor&) const = default;
};

/// One query's results, the best first.
using Ranking = std::vector<Neighbor>;

/// For `search`.
struct SearchOptions {
  /// The most results for a query.
  std::int64_t count = 100;
  /// 0 is one for each core.
  int threads = 0;
};

/// For each row of `queries`, the rows of `index` with which it has the largest dot products. It is
/// exact, and ties go to the earlier row. Beyond the results it takes a few megabytes a thread.
std::vector<Ranking> search(const Array& index, const Array& queries, SearchOptions options = {},
                            Location where = Location::current());

/// mAP@100, where an image is relevant if it has the query's label. A query's precisions at its
/// hits are summed, and divided by the number of relevant images, or by 100 if there are more.
/// Queries that have none do not count, and if that is all of them there is no score.
std::optional<double> mean_average_precision(const std::vector<Ranking>& rankings,
                                             const std::vector<std::string>& index_labels,
                                             const std::vector<std::string>& query_labels,
                                             Location where = Location::current());

// Features of places in an image

/// A row for each feature, the strongest first. All are `f32`.
struct LocalFeatures {
  /// `[features, 2]`: x and y in the image as it was given, whose first pixel is centred on 0, 0.
  Array positions;
  /// `[features]`: the distance between the cells of its scale's map, in the same pixels.
  Array strides;
  /// `[features]`.
  Array scores;
  /// `[features, width]`, each of length 1.
  Array descriptors;

  /// As a safetensors file.
  void save(const std::filesystem::path& file, Location where = Location::current()) const;
  static LocalFeatures load(const std::filesystem::path& file,
                            Location where = Location::current());
};

/// For `Extractor`.
struct ExtractorOptions {
  /// At a scale of 1, an image gets about as many pixels as the model's input has.
  std::vector<double> scales = {0.707, 1, 1.414, 2};
  /// The most features for an image.
  std::int64_t count = 500;
  /// Each feature has a square of two strides a side. It is dropped if its intersection over union
  /// with a stronger one's is above this. Neighbours in one map have 1/3, and the usual scales up
  /// to about 1/2.
  double max_overlap = 0.6;
};

/// Takes local features from DELF, scored by its attention, or from any model's one backbone,
/// scored by their length. Images are stretched to the nearest of seven proportions, so that
/// whatever their sizes it compiles at most seven programs for a scale.
class Extractor {
 public:
  explicit Extractor(const Model& model, const ExtractorOptions& options = {},
                     Location where = Location::current());

  /// These take what `image::convert` takes. A list is shared among the strategy's replicas.
  LocalFeatures operator()(const Array& image, Location where = Location::current()) const;
  std::vector<LocalFeatures> operator()(const std::vector<Array>& images,
                                        Location where = Location::current()) const;

  /// The model's.
  [[nodiscard]] Strategy strategy() const;
  [[nodiscard]] image::Decoding decoding() const;

 private:
  struct [[gnu::visibility("hidden")]] State;
  std::shared_ptr<const State> state_;
};

// Checking a pair of images

/// A place in an image, as in `LocalFeatures::positions`.
struct Point {
  double x = 0;
  double y = 0;
};

/// One place, as each of two images shows it.
struct Match {
  Point first;
  Point second;
};

/// What `verify` has found.
struct Verification {
  /// From the first image to the second: x' = a[0] x + a[1] y + a[2], y' = a[3] x + a[4] y + a[5].
  std::array<double, 6> affine{};
  /// The matches that fit it. With none, no transformation was found.
  std::vector<Match> inliers;
};

/// For `verify`.
struct VerifyOptions {
  /// Two features match if each is the other's nearest, and their dot product is at least this.
  double min_similarity = 0.7;
  /// How far from its predicted place an inlier may lie, in its own strides.
  double tolerance = 1;
  /// RANSAC's samples.
  int iterations = 1000;
};

/// Matches two images' features, and finds by RANSAC the affine transformation that most of the
/// matches fit. It tries none that mirrors, or stretches one way three times as much as the other.
Verification verify(const LocalFeatures& first, const LocalFeatures& second,
                    const VerifyOptions& options = {}, Location where = Location::current());

/// The two images side by side, with a line for each inlier, for `image::write`.
Array draw_matches(const Array& first, const Array& second, const Verification& verification,
                   Location where = Location::current());

/// For `rerank`.
struct RerankOptions {
  /// How many of each query's first results are verified.
  std::int64_t count = 100;
  /// What each inlier adds to a result's score.
  double inlier_weight = 0.02;
  VerifyOptions verify{};
  Progress progress{};
};

/// Raises the scores of results by their inliers, and sorts them again. The sets are those that
/// were described. Only the queries' features stay in memory, and no image is extracted twice.
std::vector<Ranking> rerank(std::vector<Ranking> rankings, const Extractor& extractor,
                            const data::ImageSet& index, const data::ImageSet& queries,
                            const RerankOptions& options = {},
                            Location where = Location::current());

}  // namespace lockstep::retrieval

#pragma GCC visibility pop
