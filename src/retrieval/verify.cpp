// Mutual nearest neighbours, and affine RANSAC on them.
#include <cmath>

#include "core/call_site.hpp"
#include "nn/require.hpp"
#include "retrieval/features.hpp"
#include "retrieval/search.hpp"

namespace lockstep::retrieval {
namespace {

using Affine = std::array<double, 6>;

/// One axis may be scaled by up to this many times the other's factor.
constexpr double most_stretch = 3;
/// An inlier's two strides must have the transformation's ratio, to within this factor.
constexpr double most_scale_error = 2;
constexpr int most_refinements = 8;

struct Pair {
  Match match;
  /// In the second image, and that over the stride in the first.
  double stride;
  double zoom;
};
using Pairs = std::vector<Pair>;

Pairs mutual_neighbors(const LocalFeatures& first, const LocalFeatures& second, double least) {
  const std::int64_t rows = first.scores.elements();
  const std::int64_t columns = second.scores.elements();
  if (rows == 0 || columns == 0) return {};
  std::vector<float> products(rows * columns);
  dot_products(first.descriptors, second.descriptors, products);
  std::vector<Neighbor> of_row(rows, {-1, -INFINITY});
  std::vector<Neighbor> of_column(columns, {-1, -INFINITY});
  for (std::int64_t row = 0; row < rows; ++row) {
    for (std::int64_t column = 0; column < columns; ++column) {
      const float score = products[row * columns + column];
      if (score > of_row[row].score) of_row[row] = {column, score};
      if (score > of_column[column].score) of_column[column] = {row, score};
    }
  }
  const auto point = [](const LocalFeatures& features, std::int64_t i) {
    return Point{features.positions.values()[2 * i], features.positions.values()[2 * i + 1]};
  };
  Pairs pairs;
  for (std::int64_t row = 0; row < rows; ++row) {
    const auto [column, score] = of_row[row];
    if (score < least || of_column[column].position != row) continue;
    const double stride = second.strides.values()[column];
    pairs.push_back(
        {{point(first, row), point(second, column)}, stride, stride / first.strides.values()[row]});
  }
  return pairs;
}

double determinant(const Affine& a) { return a[0] * a[4] - a[1] * a[3]; }

/// The squares of a 2x2 matrix's entries sum to s^2 + t^2, and its determinant is s t, where s and
/// t are its singular values.
bool is_plausible(const Affine& a) {
  const double squares = a[0] * a[0] + a[1] * a[1] + a[3] * a[3] + a[4] * a[4];
  return squares < (most_stretch + 1 / most_stretch) * determinant(a);
}

/// Least squares, with errors counted in strides. Nothing for points on one line, or for a result
/// that is not plausible.
std::optional<Affine> fit(std::span<const Pair> pairs) {
  const auto mean_of = [&](const auto& value) {
    double total = 0;
    double weights = 0;
    for (const Pair& pair : pairs) {
      const double weight = 1 / (pair.stride * pair.stride);
      total += weight * value(pair.match.first, pair.match.second);
      weights += weight;
    }
    return total / weights;
  };
  const double x = mean_of([](Point p, Point) { return p.x; });
  const double y = mean_of([](Point p, Point) { return p.y; });
  const double xx = mean_of([&](Point p, Point) { return (p.x - x) * (p.x - x); });
  const double xy = mean_of([&](Point p, Point) { return (p.x - x) * (p.y - y); });
  const double yy = mean_of([&](Point p, Point) { return (p.y - y) * (p.y - y); });
  const double spread = xx * yy - xy * xy;
  if (!(spread > 1e-6 * (xx + yy) * (xx + yy))) return std::nullopt;

  Affine affine;
  double* row = affine.data();
  for (const auto axis : {&Point::x, &Point::y}) {
    const double with_x = mean_of([&](Point p, Point q) { return (p.x - x) * q.*axis; });
    const double with_y = mean_of([&](Point p, Point q) { return (p.y - y) * q.*axis; });
    row[0] = (with_x * yy - with_y * xy) / spread;
    row[1] = (with_y * xx - with_x * xy) / spread;
    row[2] = mean_of([&](Point, Point q) { return q.*axis; }) - row[0] * x - row[1] * y;
    row += 3;
  }
  return is_plausible(affine) ? std::optional(affine) : std::nullopt;
}

void collect_inliers(const Affine& a, const Pairs& pairs, double tolerance, Pairs& inliers) {
  const double zoom = std::sqrt(determinant(a));
  inliers.clear();
  for (const Pair& pair : pairs) {
    const auto& [p, q] = pair.match;
    const double dx = a[0] * p.x + a[1] * p.y + a[2] - q.x;
    const double dy = a[3] * p.x + a[4] * p.y + a[5] - q.y;
    const double reach = tolerance * pair.stride;
    if (dx * dx + dy * dy <= reach * reach && pair.zoom <= zoom * most_scale_error &&
        zoom <= pair.zoom * most_scale_error) {
      inliers.push_back(pair);
    }
  }
}

Verification ransac(const Pairs& pairs, const VerifyOptions& options) {
  if (pairs.size() < 3) return {};
  Random random(0);
  const auto draw = [&] { return pairs[random.below(std::ssize(pairs))]; };
  Pairs best;
  Pairs inliers;
  for (int i = 0; i < options.iterations; ++i) {
    const std::optional<Affine> guess = fit(std::array{draw(), draw(), draw()});
    if (!guess) continue;
    collect_inliers(*guess, pairs, options.tolerance, inliers);
    if (inliers.size() > best.size()) best.swap(inliers);
  }
  // Three points on a coarse grid give only a rough guess. All its inliers give a better one.
  Verification result;
  for (int round = 0; round < most_refinements; ++round) {
    const std::optional<Affine> refined = fit(best);
    if (!refined) break;
    collect_inliers(*refined, pairs, options.tolerance, best);
    if (best.size() < 3 || *refined == result.affine) break;
    result = {*refined, {}};
    for (const Pair& pair : best) result.inliers.push_back(pair.match);
  }
  return result;
}

}  // namespace

Verification verify(const LocalFeatures& first, const LocalFeatures& second,
                    const VerifyOptions& options, Location where) {
  const CallSite site(where);
  validate(first);
  validate(second);
  require_comparable(first.descriptors, second.descriptors);
  require_share("the least similarity", options.min_similarity);
  require_positive("the tolerance", options.tolerance);
  require_positive("the number of iterations", options.iterations);
  return ransac(mutual_neighbors(first, second, options.min_similarity), options);
}

}  // namespace lockstep::retrieval
