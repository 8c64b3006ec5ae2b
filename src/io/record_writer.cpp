#include <optional>
#include <utility>

#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "io/example.hpp"
#include "io/file.hpp"
#include "io/tfrecord.hpp"
#include "lockstep/files.hpp"

namespace lockstep {

struct RecordWriter::State {
  explicit State(const std::filesystem::path& path)
      : name(path.string()), file(std::in_place, path) {}

  /// After a failed write the file would have a hole, so it is given up.
  void flush() {
    try {
      file->append(std::exchange(pending, {}));
    } catch (const Error&) {
      file.reset();
      throw;
    }
  }

  void require_open() const {
    if (!file) fail(ErrorKind::invalid_state, "{} is no longer open for writing.", Subject(name));
  }

  std::string name;
  std::optional<io::OutputFile> file;
  std::string pending;
  bool has_records = false;
};

RecordWriter::RecordWriter(const std::filesystem::path& path, Location where) {
  const CallSite site(where);
  state_ = std::make_shared<State>(path);
}

void RecordWriter::write(const Arrays& example, Location where) {
  const CallSite site(where);
  state_->require_open();
  if (example.empty() || example.size() > io::most_features) {
    fail("a record needs 1 to {} features, but this one has {}.", with_commas(io::most_features),
         example.size());
  }
  state_->pending += io::frame_record(io::serialize_example(example));
  state_->has_records = true;
  if (state_->pending.size() >= 1 << 16) state_->flush();
}

void RecordWriter::close(Location where) {
  const CallSite site(where);
  state_->require_open();
  if (!state_->has_records) {
    fail("{} would have no records, and could not be told from a failed copy.",
         Subject(state_->name));
  }
  state_->flush();
  state_->file->commit();
  state_->file.reset();
}

}  // namespace lockstep
