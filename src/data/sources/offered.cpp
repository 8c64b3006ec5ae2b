#include "data/sources/offered.hpp"

#include <map>
#include <mutex>

#include "core/fail.hpp"
#include "core/handles.hpp"
#include "data/examples.hpp"

namespace lockstep::data {
namespace {

std::mutex offering;
std::map<std::string, const Found*> on_offer;

}  // namespace

Offered::Offered(const std::string& what, std::string text) {
  // The line before the header states the separator, and the first row counts as line 1.
  found_.sheet =
      std::make_shared<const io::CsvFile>("<" + what + ">", "sep=,\n" + std::move(text), -1);
  found_.layout = Layout::table;
  take_a_name(what);
}

Offered::Offered(const std::string& what, const Dataset& records) {
  found_.records = state_of(records).open_pass(0);
  found_.layout = Layout::tfrecords;
  take_a_name(what);
}

Offered::~Offered() {
  const std::scoped_lock lock(offering);
  on_offer.erase(name());
}

void Offered::take_a_name(const std::string& what) {
  const std::scoped_lock lock(offering);
  found_.path = "<" + what + ">";
  for (int n = 2; on_offer.contains(name()); ++n) found_.path = fmt::format("<{} {}>", what, n);
  on_offer[name()] = &found_;
}

std::optional<Found> Offered::find(const std::string& name) {
  const std::scoped_lock lock(offering);
  const auto known = on_offer.find(name);
  return known != on_offer.end() ? std::optional(*known->second) : std::nullopt;
}

}  // namespace lockstep::data
