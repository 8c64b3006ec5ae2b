#include "lockstep/initializers.hpp"

#include <cmath>
#include <numeric>

#include "core/call_site.hpp"
#include "nn/keras_names.hpp"
#include "nn/require.hpp"

namespace lockstep {
namespace {

/// The deviation of a standard normal distribution that is cut off at -2 and 2.
constexpr double truncated_deviation = 0.87962566103423978;

struct Fans {
  double in;
  double out;
};

/// A convolution's window counts on both sides.
Fans fans_of(const Shape& shape) {
  const auto size = static_cast<double>(shape.elements());
  if (shape.rank() < 2) return {size, size};
  return {size / static_cast<double>(shape[-1]), size / static_cast<double>(shape[-2])};
}

Array draw_uniform(const Shape& shape, Random& random, double limit) {
  const auto scale = static_cast<float>(limit * 0x1p-31);
  Array result(f32, shape);
  std::uint64_t bits = 0;
  bool spare = false;
  for (float& value : result.mutable_values()) {
    bits = spare ? bits >> 32 : random.bits();
    spare = !spare;
    value = static_cast<float>(static_cast<std::int32_t>(bits)) * scale;
  }
  return result;
}

/// Values beyond `reach` deviations are drawn again.
Array draw_normal(const Shape& shape, Random& random, double stddev, double reach) {
  Array result(f32, shape);
  for (float& value : result.mutable_values()) {
    double drawn = random.normal();
    while (std::abs(drawn) > reach) drawn = random.normal();
    value = static_cast<float>(drawn * stddev);
  }
  return result;
}

using Variance = double (*)(Fans);

double glorot(Fans fans) { return 2 / (fans.in + fans.out); }
double he(Fans fans) { return 2 / fans.in; }
double lecun(Fans fans) { return 1 / fans.in; }

Initializer scaled_uniform(Variance variance) {
  return [variance](const Shape& shape, Random& random) {
    return draw_uniform(shape, random, std::sqrt(3 * variance(fans_of(shape))));
  };
}

Initializer scaled_normal(Variance variance) {
  return [variance](const Shape& shape, Random& random) {
    return draw_normal(shape, random, std::sqrt(variance(fans_of(shape))) / truncated_deviation, 2);
  };
}

/// Gram and Schmidt's process on normal vectors, which makes every orientation equally likely.
std::vector<std::vector<double>> orthonormal_vectors(std::int64_t count, std::int64_t length,
                                                     Random& random) {
  const auto dot = [](const std::vector<double>& a, const std::vector<double>& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
  };
  std::vector<std::vector<double>> basis;
  while (std::ssize(basis) < count) {
    std::vector<double> next(length);
    for (double& value : next) value = random.normal();
    for (const std::vector<double>& earlier : basis) {
      const double overlap = dot(next, earlier);
      for (std::int64_t i = 0; i < length; ++i) next[i] -= overlap * earlier[i];
    }
    const double norm = std::sqrt(dot(next, next));
    for (double& value : next) value /= norm;
    basis.push_back(std::move(next));
  }
  return basis;
}

double checked_scale(double scale, Location where) {
  const CallSite site(where);
  require_not_negative("an initializer's spread", scale);
  return scale;
}

}  // namespace

Initializer filled_with(float value) {
  return [value](const Shape& shape, Random&) {
    Array result(f32, shape);
    std::ranges::fill(result.mutable_values(), value);
    return result;
  };
}

Initializer uniform_within(double limit, Location where) {
  return [limit = checked_scale(limit, where)](const Shape& shape, Random& random) {
    return draw_uniform(shape, random, limit);
  };
}

Initializer normal(double stddev, Location where) {
  return [stddev = checked_scale(stddev, where)](const Shape& shape, Random& random) {
    return draw_normal(shape, random, stddev, HUGE_VAL);
  };
}

Initializer truncated_normal(double stddev, Location where) {
  return [stddev = checked_scale(stddev, where)](const Shape& shape, Random& random) {
    return draw_normal(shape, random, stddev, 2);
  };
}

Initializer glorot_uniform() { return scaled_uniform(glorot); }
Initializer glorot_normal() { return scaled_normal(glorot); }
Initializer he_uniform() { return scaled_uniform(he); }
Initializer he_normal() { return scaled_normal(he); }
Initializer lecun_uniform() { return scaled_uniform(lecun); }
Initializer lecun_normal() { return scaled_normal(lecun); }

Initializer orthogonal(double gain) {
  return [gain](const Shape& shape, Random& random) {
    if (shape.rank() < 2) {
      fail("an orthogonal weight needs two axes or more, but is {}.", to_string(shape));
    }
    const std::int64_t columns = shape[-1];
    const std::int64_t rows = shape.elements() / columns;
    const auto basis =
        orthonormal_vectors(std::min(rows, columns), std::max(rows, columns), random);
    Array result(f32, shape);
    const std::span<float> values = result.mutable_values();
    for (std::int64_t row = 0; row < rows; ++row) {
      for (std::int64_t column = 0; column < columns; ++column) {
        const double value = rows < columns ? basis[row][column] : basis[column][row];
        values[row * columns + column] = static_cast<float>(gain * value);
      }
    }
    return result;
  };
}

Initializer initializer_named(const std::string& name, Location where) {
  const CallSite site(where);
  static const Named<Initializer> all = {{"zeros", zeros()},
                                         {"ones", ones()},
                                         {"random_uniform", uniform_within()},
                                         {"random_normal", normal()},
                                         {"truncated_normal", truncated_normal()},
                                         {"glorot_uniform", glorot_uniform()},
                                         {"glorot_normal", glorot_normal()},
                                         {"he_uniform", he_uniform()},
                                         {"he_normal", he_normal()},
                                         {"lecun_uniform", lecun_uniform()},
                                         {"lecun_normal", lecun_normal()},
                                         {"orthogonal", orthogonal()},
                                         {"uniform", uniform_within()},
                                         {"normal", normal()}};
  return find_by_name("initializer", name, all).second;
}

}  // namespace lockstep
