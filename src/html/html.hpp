#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lockstep/named.hpp"

// The parts of a page that needs no network and no script.
namespace lockstep::html {

/// Text as it has to stand in an element or a quoted attribute.
std::string escaped(std::string_view text);

std::string page(const std::string& title, const std::string& body);
/// Whether a file that starts so is from `page`.
bool starts_as_page(std::string_view head);

/// The first row is the header. The cells are text.
std::string table(const std::vector<std::vector<std::string>>& rows);

/// A row of large figures, each under its name.
std::string headline(const Named<std::string>& figures);

/// "4.2 s", "3.5 min" or "2.1 h".
std::string as_time(double seconds);

/// A JPEG file, held in the page itself.
std::string picture(std::string_view jpeg, const std::string& description);

struct Line {
  std::string name;
  std::vector<double> x;
  std::vector<double> y;
};

/// Points that are not finite are left out.
std::string chart(const std::string& title, const std::string& x_label,
                  const std::vector<Line>& lines);

/// Predicted values against true ones, on equal axes and beside the line where they agree.
std::string parity_plot(const std::string& title, const std::vector<double>& actual,
                        const std::vector<double>& predicted);

struct Tick {
  double x;
  std::string label;
};

/// Up to three groups of points that are not joined. `x` goes from 0 to 1.
std::string scatter(const std::string& title, const std::string& x_label,
                    const std::vector<Tick>& ticks, const std::vector<Line>& groups);

}  // namespace lockstep::html
