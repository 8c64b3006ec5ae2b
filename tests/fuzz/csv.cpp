#include <algorithm>
#include <cmath>

#include "input_file.hpp"
#include "io/csv_writer.hpp"
#include "lockstep/files.hpp"
#include "lockstep/table.hpp"

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace lockstep;
  const auto& path = fuzz::input_file(fuzz::as_text(data, size));
  for (const bool exact : {false, true}) {
    fuzz::accepts([&] {
      const auto rows = exact ? io::read_csv_exact(path) : read_csv(path);
      for (const auto& row : rows) fuzz::require(row.size() == rows.front().size());
    });
  }
  fuzz::accepts([&] {
    const data::TableSet set = data::table(
        path,
        {.labelled = size % 3 > 0, .skip_bad_records = size % 2 > 0, .regression = size % 3 > 1});
    const Array features = set.dataset.batch(set.dataset.examples()).pass(0)[0].read()["features"];
    fuzz::require(features.shape()[1] == std::ssize(set.columns));
    fuzz::require(std::ranges::all_of(features.values(), [](float x) { return std::isfinite(x); }));
  });
  return 0;
}
