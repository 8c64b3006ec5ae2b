// Line charts and scatter plots, as SVG.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "html/html.hpp"

namespace lockstep::html {
namespace {

/// More points than this get no marks of their own.
constexpr std::size_t most_marks = 40;
/// The edges of the plotted area.
constexpr double left = 54;
constexpr double right = 340;
constexpr double top = 10;
constexpr double bottom = 170;

/// An axis whose ticks are round numbers.
struct Scale {
  Scale(const std::vector<Line>& lines, std::vector<double> Line::* values, double least_tick,
        double from, double to)
      : from(from), to(to) {
    for (const Line& line : lines) {
      for (const double value : line.*values) {
        if (!std::isfinite(value)) continue;
        low = std::min(low, value);
        high = std::max(high, value);
      }
    }
    if (low > high) low = high = 0;
    const double rough = std::max({(high - low) / 5, 1e-3 * std::abs(high), least_tick});
    const double power = std::pow(10, std::floor(std::log10(rough)));
    tick = power * (rough > 5 * power ? 10 : rough > 2 * power ? 5 : rough > power ? 2 : 1);
    low = std::floor(low / tick) * tick;
    ticks = std::max(1, static_cast<int>(std::ceil((high - low) / tick - 1e-9)));
    high = low + ticks * tick;
  }

  [[nodiscard]] double place(double value) const {
    return from + (value - low) / (high - low) * (to - from);
  }

  double from;
  double to;
  double low = INFINITY;
  double high = -INFINITY;
  double tick = 1;
  int ticks = 1;
};

Scale vertical_scale(const std::vector<Line>& lines) {
  return {lines, &Line::y, 1e-12, bottom, top};
}

std::string tick_text(double value, const Scale& scale) {
  if (std::abs(value) < scale.tick / 2) return "0";
  return std::abs(value) >= 1e4 && std::abs(value) < 1e7 ? fmt::format("{:.4g}k", value / 1000)
                                                         : fmt::format("{:.4g}", value);
}

/// The ticks' places are those in the picture.
std::string axes(const std::vector<Tick>& ticks, const Scale& y, const std::string& x_label) {
  std::string svg;
  for (int i = 0; i <= y.ticks; ++i) {
    const double value = y.low + i * y.tick;
    svg += fmt::format(R"(<line x1="{0}" x2="{1}" y1="{2:.1f}" y2="{2:.1f}"/>)"
                       R"(<text x="{0}" y="{2:.1f}" dx="-6" dy="4" text-anchor="end">{3}</text>)",
                       left, right, y.place(value), tick_text(value, y));
  }
  for (const auto& [x, label] : ticks) {
    svg += fmt::format(R"(<text x="{:.1f}" y="{}" dy="18" text-anchor="middle">{}</text>)", x,
                       bottom, escaped(label));
  }
  return svg + fmt::format(R"(<text x="{}" y="{}" dy="34" text-anchor="middle">{}</text>)",
                           (left + right) / 2, bottom, escaped(x_label));
}

std::string mark(double across, double down, double value) {
  return fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="3"><title>{:.4g}</title></circle>)",
                     across, down, value);
}

std::string trace(const Line& line, const Scale& x, const Scale& y) {
  std::string points;
  std::string marks;
  for (std::size_t i = 0; i < line.x.size(); ++i) {
    if (!std::isfinite(line.y[i])) continue;
    const double across = x.place(line.x[i]);
    const double down = y.place(line.y[i]);
    points += fmt::format("{:.1f},{:.1f} ", across, down);
    if (line.x.size() <= most_marks) marks += mark(across, down, line.y[i]);
  }
  return fmt::format(R"(<polyline points="{}"/>{})", points, marks);
}

std::string legend_entry(std::size_t number, std::string_view sign, const std::string& name) {
  return fmt::format(R"( <small class="line{}">{} {}</small>)", number, sign, escaped(name));
}

std::string figure(const std::string& title, const std::string& legend, const std::string& svg) {
  return fmt::format(
      R"(<figure><h3>{0}{1}</h3><svg viewBox="0 0 360 210" role="img" aria-label="{0}">{2}</svg></figure>)"
      "\n",
      escaped(title), legend, svg);
}

}  // namespace

std::string chart(const std::string& title, const std::string& x_label,
                  const std::vector<Line>& lines) {
  const Scale x(lines, &Line::x, 1, left, right);
  const Scale y = vertical_scale(lines);
  std::vector<Tick> ticks;
  for (int i = 0; i <= x.ticks; ++i) {
    const double value = x.low + i * x.tick;
    ticks.push_back({x.place(value), fmt::format("{:g}", value)});
  }
  std::string svg = axes(ticks, y, x_label);
  std::string legend;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    svg += fmt::format(R"(<g class="line{}">{}</g>)", i, trace(lines[i], x, y));
    if (lines.size() > 1) legend += legend_entry(i, i == 0 ? "―" : "┅", lines[i].name);
  }
  return figure(title, legend, svg);
}

std::string parity_plot(const std::string& title, const std::vector<double>& actual,
                        const std::vector<double>& predicted) {
  const std::vector<Line> both = {{"", {}, actual}, {"", {}, predicted}};
  const Scale x(both, &Line::y, 1e-12, left, right);
  const Scale y = vertical_scale(both);
  std::vector<Tick> ticks;
  for (int i = 0; i <= x.ticks; ++i) {
    const double value = x.low + i * x.tick;
    ticks.push_back({x.place(value), tick_text(value, x)});
  }
  std::string marks;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (std::isfinite(predicted[i]))
      marks += mark(x.place(actual[i]), y.place(predicted[i]), predicted[i]);
  }
  return figure(
      title, legend_entry(0, "●", "predicted"),
      axes(ticks, y, "true") +
          fmt::format(
              R"(<g class="dots line0">{}</g><g class="line1"><polyline points="{},{} {},{}"/></g>)",
              marks, left, bottom, right, top));
}

std::string scatter(const std::string& title, const std::string& x_label,
                    const std::vector<Tick>& ticks, const std::vector<Line>& groups) {
  const Scale y = vertical_scale(groups);
  std::vector<Tick> placed = ticks;
  for (Tick& tick : placed) tick.x = std::lerp(left, right, tick.x);
  std::string dots;
  std::string legend;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    const auto& [name, xs, ys] = groups[i];
    std::string marks;
    for (std::size_t point = 0; point < xs.size(); ++point) {
      marks += mark(std::lerp(left, right, xs[point]), y.place(ys[point]), ys[point]);
    }
    // The first group lies on top.
    dots.insert(0, fmt::format(R"(<g class="dots line{}">{}</g>)", i, marks));
    if (!xs.empty()) legend += legend_entry(i, "●", name);
  }
  return figure(title, legend, axes(placed, y, x_label) + dots);
}

}  // namespace lockstep::html
