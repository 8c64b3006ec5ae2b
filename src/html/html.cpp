#include "html/html.hpp"

#include <fmt/core.h>

namespace lockstep::html {
namespace {

/// It also tells our pages from others, and so has to stay as it is.
constexpr std::string_view opening = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
)";

constexpr std::string_view style = R"(
:root { color-scheme: light dark; --ink: #1c2128; --soft: #59636e; --rule: #d8dee4; --paper: #fff;
        --line0: #0b62c4; --line1: #c4530b; }
@media (prefers-color-scheme: dark) {
  :root { --ink: #e6edf3; --soft: #9aa4af; --rule: #343b44; --paper: #11151a;
          --line0: #5aa6ff; --line1: #ffa05c; }
}
body { font: 15px/1.45 system-ui, sans-serif; color: var(--ink); background: var(--paper);
       max-width: 72rem; margin: 0 auto; padding: 1rem; }
h1, h2, p, figcaption, dd { overflow-wrap: anywhere; }
h2 { margin-top: 2rem; border-bottom: 1px solid var(--rule); }
h3 { font-size: 1rem; margin: 1.2rem 0 .4rem; }
p, dt, figcaption { color: var(--soft); }
figure { margin: 0; }
dl { display: flex; flex-wrap: wrap; gap: .6rem 2rem; }
dd { margin: 0; font-size: 1.5rem; }
.charts { display: grid; gap: 0 2rem; grid-template-columns: repeat(auto-fill, minmax(min(19rem, 100%), 1fr)); }
.columns { display: flex; flex-wrap: wrap; gap: 0 2rem; }
.columns > div { max-width: 100%; }
svg { width: 100%; font-size: 12px; fill: var(--soft); }
svg line { stroke: var(--rule); }
.line0 { color: var(--line0); }
.line1 { color: var(--line1); }
.line2 { color: var(--soft); }
polyline { fill: none; stroke: currentColor; stroke-width: 2; }
.line1 polyline { stroke-dasharray: 6 3; }
circle { fill: currentColor; }
.dots circle { fill-opacity: .7; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .2rem .6rem; text-align: right; border-bottom: 1px solid var(--rule); white-space: nowrap; }
tr > :first-child { text-align: left; max-width: 14rem; overflow: hidden; text-overflow: ellipsis; }
@media (max-width: 30rem) { th, td { padding: .2rem .3rem; font-size: .9rem; } }
.matrix td { text-align: center; min-width: 1.4rem; padding: .2rem .3rem; }
.matrix th[scope=col] { writing-mode: vertical-rl; max-height: 9rem; overflow: hidden; text-overflow: ellipsis; padding: .4rem .2rem; }
.gallery { display: grid; gap: 1rem; grid-template-columns: repeat(auto-fill, minmax(7.5rem, 1fr)); font-size: .85rem; }
.gallery img { width: 100%; border-radius: 4px; }
.gallery.pairs { grid-template-columns: repeat(auto-fill, minmax(14rem, 1fr)); }
.pair { display: grid; gap: 2px; grid-template-columns: 1fr 1fr; }
.gallery b { color: var(--ink); }
)";

std::string base64(std::string_view data) {
  constexpr std::string_view digits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (std::size_t start = 0; start < data.size(); start += 3) {
    const std::string_view three = data.substr(start, 3);
    unsigned bits = 0;
    for (std::size_t i = 0; i < three.size(); ++i)
      bits |= static_cast<unsigned char>(three[i]) << (16 - 8 * i);
    for (std::size_t i = 0; i < 4; ++i)
      text += i <= three.size() ? digits[bits >> (18 - 6 * i) & 63] : '=';
  }
  return text;
}

}  // namespace

std::string escaped(std::string_view text) {
  std::string result;
  for (const char c : text) {
    const bool is_markup = std::string_view("&<>\"'").find(c) != std::string_view::npos;
    result += is_markup ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return result;
}

std::string page(const std::string& title, const std::string& body) {
  return fmt::format(R"({3}<title>{0}</title>
<style>{1}</style>
<h1>{0}</h1>
{2}
</html>
)",
                     escaped(title), style, body, opening);
}

bool starts_as_page(std::string_view head) { return head.starts_with(opening); }

std::string table(const std::vector<std::vector<std::string>>& rows) {
  std::string text = "<div class=\"scroll\"><table>\n";
  for (const std::vector<std::string>& row : rows) {
    text += "<tr>";
    for (const std::string& cell : row) {
      text += fmt::format("<{0}>{1}</{0}>", &row == rows.data() ? "th" : "td", escaped(cell));
    }
    text += "</tr>\n";
  }
  return text + "</table></div>\n";
}

std::string headline(const Named<std::string>& figures) {
  std::string text = "<dl>";
  for (const auto& [name, value] : figures) {
    text += fmt::format("<div><dt>{}</dt><dd>{}</dd></div>", escaped(name), escaped(value));
  }
  return text + "</dl>\n";
}

std::string as_time(double seconds) {
  if (seconds < 120) return fmt::format("{:.1f} s", seconds);
  return seconds < 7200 ? fmt::format("{:.1f} min", seconds / 60)
                        : fmt::format("{:.1f} h", seconds / 3600);
}

std::string picture(std::string_view jpeg, const std::string& description) {
  return fmt::format(R"(<img alt="{}" src="data:image/jpeg;base64,{}">)", escaped(description),
                     base64(jpeg));
}

}  // namespace lockstep::html
