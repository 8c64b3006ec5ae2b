#include "io/compressed.hpp"

#include <zlib.h>

#include <cstdlib>

#include "core/fail.hpp"
#include "core/threefry.hpp"
#include "io/file.hpp"

namespace lockstep::io {
namespace {

namespace fs = std::filesystem;

class Inflater {
 public:
  explicit Inflater(const fs::path& path) : file_(path) {
    constexpr int either_header = 32;
    if (inflateInit2(&stream_, MAX_WBITS + either_header) != Z_OK) {
      fail(ErrorKind::out_of_memory, "zlib could not start.");
    }
  }
  ~Inflater() { inflateEnd(&stream_); }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;

  /// Fills less than all of `into` only at the end, or at damage.
  std::size_t read(std::span<char> into) {
    stream_.next_out = reinterpret_cast<Bytef*>(into.data());
    stream_.avail_out = into.size();
    while (stream_.avail_out > 0 && (status_ == Z_OK || status_ == Z_STREAM_END)) {
      if (stream_.avail_in == 0) {
        stream_.next_in = reinterpret_cast<Bytef*>(input_.data());
        stream_.avail_in = file_.read_next(input_);
      }
      if (status_ == Z_STREAM_END) {
        if (stream_.avail_in == 0) break;
        inflateReset(&stream_);
      }
      status_ = inflate(&stream_, Z_NO_FLUSH);
    }
    return into.size() - stream_.avail_out;
  }

  [[nodiscard]] bool ended_well() const { return status_ == Z_STREAM_END; }

 private:
  InputFile file_;
  std::string input_ = std::string(1 << 16, '\0');
  z_stream stream_{};
  int status_ = Z_OK;
};

fs::path cache_folder() {
  for (const auto& [variable, below] : {std::pair("LOCKSTEP_CACHE", "unpacked"),
                                        {"XDG_CACHE_HOME", "lockstep/unpacked"},
                                        {"HOME", ".cache/lockstep/unpacked"}}) {
    const char* value = std::getenv(variable);
    if (value != nullptr && *value != '\0') return fs::absolute(value) / below;
  }
  fail(ErrorKind::unavailable, "there is no folder for unpacked files, as HOME is not set.",
       Hint("Set LOCKSTEP_CACHE to one."));
}

/// Differs once the file has changed. Its last bytes hold the checksum of all that it inflates to.
std::string version_of(const fs::path& path) {
  const InputFile file(path);
  std::string tail(16, '\0');
  tail.resize(file.read_at(std::max<std::int64_t>(file.size() - std::ssize(tail), 0), tail));
  const auto changed = fs::last_write_time(path).time_since_epoch().count();
  return fmt::format("{:016x}", stable_hash(fmt::format("{} {} {}", file.size(), changed, tail)));
}

void remove_other_versions(const fs::path& folder, const std::string& version) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    // A hidden file is one that another process is still writing.
    const std::string name = entry.path().filename().string();
    if (!name.starts_with('.') && !name.starts_with(version)) fs::remove(entry.path(), ignored);
  }
}

}  // namespace

std::string inflate_head(const fs::path& path, std::size_t count) {
  std::string head(count, '\0');
  head.resize(Inflater(path).read(head));
  return head;
}

Unpacked unpack(const fs::path& path) {
  const std::string version = version_of(path);
  const fs::path folder =
      cache_folder() / fmt::format("{:016x}", stable_hash(fs::canonical(path).string()));
  const Unpacked whole{folder / version, true};
  const Unpacked part{folder / (version + ".damaged"), false};
  std::error_code code;
  for (const Unpacked& known : {whole, part}) {
    if (fs::exists(known.path, code)) return known;
  }
  fs::create_directories(folder, code);
  if (code) {
    fail("cannot unpack {} into {}: {}.", Subject(path.string()), folder.string(), OsError(code),
         Hint("Set LOCKSTEP_CACHE to a folder that you may write to."));
  }
  remove_other_versions(folder, version);

  Inflater inflater(path);
  OutputFile copy(whole.path);
  std::string piece(1 << 18, '\0');
  while (const std::size_t size = inflater.read(piece)) copy.append({piece.data(), size});
  const Unpacked& made = inflater.ended_well() ? whole : part;
  copy.commit_as(made.path);
  return made;
}

}  // namespace lockstep::io
