#include <fmt/core.h>

#include <algorithm>

#include "output.hpp"

namespace lockstep::cli {
namespace {

constexpr std::size_t most_rows = 30;

void print_table(const char* title, std::vector<ProfileRow> rows) {
  std::ranges::sort(rows, std::greater(), &ProfileRow::seconds);
  double total = 0;
  for (const ProfileRow& row : rows) total += row.seconds;
  note(fmt::format("\n{:>9} {:>6} {:>8} {:>6}  {}", "seconds", "share", "GFLOP/s", "GB/s", title));
  for (const ProfileRow& row : std::span(rows).first(std::min(rows.size(), most_rows))) {
    note(fmt::format("{:9.3f} {:5.1f}% {:8.1f} {:6.1f}  {}{}{}{}", row.seconds,
                     100 * row.seconds / total, row.flops / row.seconds / 1e9,
                     row.bytes / row.seconds / 1e9, row.layer, row.layer.empty() ? "" : ": ",
                     row.op, row.backward ? ", backward" : ""));
  }
  if (rows.size() > most_rows) note(fmt::format("and {} more", rows.size() - most_rows));
}

}  // namespace

void print_profile(const Strategy& strategy) {
  const std::vector<ProfileRow> rows = strategy.profile();
  if (rows.empty()) return;
  std::vector<ProfileRow> by_op;
  for (const ProfileRow& row : rows) {
    auto total = std::ranges::find_if(by_op, [&](const ProfileRow& other) {
      return other.op == row.op && other.backward == row.backward;
    });
    if (total == by_op.end()) total = by_op.insert(total, {.op = row.op, .backward = row.backward});
    total->seconds += row.seconds;
    total->flops += row.flops;
    total->bytes += row.bytes;
  }
  print_table("op", by_op);
  print_table("layer and op", rows);
}

}  // namespace lockstep::cli
