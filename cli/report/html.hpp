#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lockstep/array.hpp"

// The parts of a page that needs no network and no script.
namespace lockstep::cli::html {

/// Text as it has to stand in an element or a quoted attribute.
std::string escaped(std::string_view text);

std::string page(const std::string& title, const std::string& body);

/// The first row is the header. The cells are text.
std::string table(const std::vector<std::vector<std::string>>& rows);

/// An image, held in the page itself.
std::string picture(const Array& pixels, const std::string& description);

struct Line {
  std::string name;
  std::vector<double> x;
  std::vector<double> y;
};

/// Points that are not finite are left out.
std::string chart(const std::string& title, const std::string& x_label,
                  const std::vector<Line>& lines);

}  // namespace lockstep::cli::html
