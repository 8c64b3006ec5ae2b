// Two images side by side, with lines between their matches.
#include <cmath>

#include "core/call_site.hpp"
#include "lockstep/retrieval.hpp"

namespace lockstep::retrieval {
namespace {

using Color = std::array<std::uint8_t, 3>;

/// Each image is scaled to fit this, whatever its own size.
constexpr Extent panel{480, 960};
constexpr std::int64_t gap = 16;
constexpr double dot_radius = 3;
/// Bright ones, in turn, so that lines that run side by side can be told apart.
constexpr std::array<Color, 4> colors = {
    {{0, 255, 128}, {255, 224, 0}, {0, 200, 255}, {255, 96, 224}}};

/// An image, as it stands in the picture.
struct Panel {
  Panel(const Array& image, std::int64_t left) : left(left), pixels(image::convert(image)) {
    const auto height = static_cast<double>(pixels.shape()[0]);
    const auto width = static_cast<double>(pixels.shape()[1]);
    zoom = std::min(panel.height / height, panel.width / width);
    const auto scaled = [&](double side) { return std::max(std::llround(side * zoom), 1LL); };
    pixels = image::convert(pixels, {{scaled(height), scaled(width)}, 3, image::Fit::stretch});
  }

  [[nodiscard]] std::int64_t right() const { return left + pixels.shape()[1]; }
  [[nodiscard]] Point place(Point p) const {
    return {static_cast<double>(left) + (p.x + 0.5) * zoom - 0.5, (p.y + 0.5) * zoom - 0.5};
  }

  std::int64_t left;
  Array pixels;
  double zoom;
};

class Canvas {
 public:
  Canvas(std::int64_t height, std::int64_t width) : pixels_(u8, {height, width, 3}) {
    std::ranges::fill(pixels_.mutable_values<std::uint8_t>(), 255);
  }

  void paste(const Panel& from) {
    for (std::int64_t y = 0; y < from.pixels.shape()[0]; ++y) {
      const Array row = from.pixels.row(y);
      std::ranges::copy(row.values<std::uint8_t>(), at(from.left, y));
    }
  }

  void dot(Point center, const Color& color) {
    const int reach = static_cast<int>(dot_radius);
    for (int dy = -reach; dy <= reach; ++dy) {
      for (int dx = -reach; dx <= reach; ++dx) {
        if (std::hypot(dx, dy) <= dot_radius) set({center.x + dx, center.y + dy}, color);
      }
    }
  }

  void line(Point from, Point to, const Color& color) {
    const std::int64_t steps = pixels_.shape()[0] + pixels_.shape()[1];
    for (std::int64_t step = 0; step <= steps; ++step) {
      const double share = static_cast<double>(step) / static_cast<double>(steps);
      set({std::lerp(from.x, to.x, share), std::lerp(from.y, to.y, share)}, color);
    }
  }

  [[nodiscard]] const Array& pixels() const { return pixels_; }

 private:
  std::uint8_t* at(std::int64_t x, std::int64_t y) {
    return &pixels_.mutable_values<std::uint8_t>()[3 * (y * pixels_.shape()[1] + x)];
  }

  void set(Point p, const Color& color) {
    const double x = std::round(p.x);
    const double y = std::round(p.y);
    if (x >= 0 && y >= 0 && x < pixels_.shape()[1] && y < pixels_.shape()[0]) {
      std::ranges::copy(color, at(static_cast<std::int64_t>(x), static_cast<std::int64_t>(y)));
    }
  }

  Array pixels_;
};

}  // namespace

Array draw_matches(const Array& first, const Array& second, const Verification& verification,
                   Location where) {
  const CallSite site(where);
  const Panel left(first, 0);
  const Panel right(second, left.right() + gap);
  Canvas canvas(std::max(left.pixels.shape()[0], right.pixels.shape()[0]), right.right());
  canvas.paste(left);
  canvas.paste(right);
  std::size_t drawn = 0;
  for (const Match& match : verification.inliers) {
    const Color& color = colors[drawn++ % colors.size()];
    canvas.line(left.place(match.first), right.place(match.second), color);
    canvas.dot(left.place(match.first), color);
    canvas.dot(right.place(match.second), color);
  }
  return canvas.pixels();
}

}  // namespace lockstep::retrieval
